"""The choices of when the list is used, and a description of the resulting risk set."""

from engine.api.responses.preparation import TimingSummary
from engine.config.prediction_point import TermPhase
from engine.config.rules import HistoryRule, HorizonRule
from engine.config.study import COLUMN_TIMES, AvailabilityTime, StudyConfig
from engine.config.titles import AVAILABILITY_TITLES
from engine.core.messages import Message, _, join_sentences
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.prepared_data import PreparedData

_PER_TERM_TITLES = {
    AvailabilityTime.DURING_TERM: _("During the term, before its grades"),
    AvailabilityTime.TERM_END: _("When the term's grades are in"),
}
_COHORT_TITLES = {
    AvailabilityTime.ENTRY: _("At entry"),
    AvailabilityTime.TERM_END: _("When the first grades are in"),
    AvailabilityTime.FIRST_TERM: _("During the second term"),
    AvailabilityTime.SECOND_TERM: _("During the third term"),
    AvailabilityTime.LATER: _("Later"),
}


def get_time_options(config: StudyConfig) -> dict[AvailabilityTime, Message]:
    """Return the values of `used_at` that differ for this study, earliest first."""
    rule = config.outcome
    if config.is_per_term:
        return _PER_TERM_TITLES
    if not isinstance(rule, HistoryRule | HorizonRule):
        return {time: AVAILABILITY_TITLES[time] for time in COLUMN_TIMES}
    return {
        time: title
        for time, title in _COHORT_TITLES.items()
        if time is AvailabilityTime.TERM_END or time.completed_term_count < rule.horizon
    }


def get_selected_time(prepared_data: PreparedData) -> AvailabilityTime:
    """Return the key of `get_time_options` that stands for the study's prediction point."""
    if prepared_data.point and prepared_data.point.phase is TermPhase.END:
        return AvailabilityTime.TERM_END
    return prepared_data.check_report.prediction_time


def build_timing_summary(prepared_data: PreparedData) -> TimingSummary:
    config = prepared_data.resolved_config
    options, selected_time = get_time_options(config), get_selected_time(prepared_data)
    point = prepared_data.point
    if point and point.phase is TermPhase.END and (point.term_number or 1) > 1:
        title = _("When the grades of term {number} are in", number=point.term_number or 1)
        options = options | {selected_time: title}
    has_days = any(aggregation.day for aggregation in config.details)
    return TimingSummary(
        options,
        selected_time,
        accepts_day=has_days or config.prediction_day is not None,
        risk_set_text=describe_risk_set(prepared_data),
    )


def describe_risk_set(prepared_data: PreparedData) -> Message | None:
    """Return who is in and out, with exact counts; `None` if nobody can be out."""
    outcome = prepared_data.outcome
    if outcome.risk_set is None or outcome.risk_set.definition is None:
        return None
    model_count = int((outcome.model_labels != UNKNOWN).sum())
    counts = _(
        "Rows that the model learns from: {rows}. Out: {out}. Students to list today: {current}.",
        rows=model_count,
        out=int((outcome.labels != UNKNOWN).sum()) - model_count,
        current=int(outcome.current_student_mask.sum()),
    )
    return join_sentences(outcome.risk_set.definition, counts)
