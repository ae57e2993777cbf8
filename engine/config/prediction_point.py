"""The prediction point: when in a student's studies the scores are used."""

from enum import StrEnum

from engine.config.base import ConfigModel
from engine.config.study import AvailabilityTime, StudyConfig, get_time_after_terms
from engine.core.messages import Message, _

PREDICTION_TIME_PHRASES = {
    AvailabilityTime.ENTRY: _("at entry"),
    AvailabilityTime.FIRST_TERM: _("after the first term"),
    AvailabilityTime.SECOND_TERM: _("after the second term"),
    AvailabilityTime.LATER: _("after a later term"),
    AvailabilityTime.DURING_TERM: _("during each term"),
    AvailabilityTime.TERM_END: _("at the end of each term"),
}


class TermPhase(StrEnum):
    """The part of a term in which the scores are used."""

    # The student is enrolled, and the term has no results yet.
    DURING = "during"
    DAY = "day"
    END = "end"


class PredictionPoint(ConfigModel):
    """A phase of one term of study, or of every term. During term 1 is "at entry"."""

    phase: TermPhase
    # Counted from 1 at entry. `None` is every term.
    term_number: int | None = None
    # For `TermPhase.DAY`, the last day whose records are used.
    day: int | None = None

    @property
    def availability_time(self) -> AvailabilityTime:
        """The latest time at which a column may become available to be a predictor."""
        is_term_end = self.phase is TermPhase.END
        if self.term_number is None:
            return AvailabilityTime.TERM_END if is_term_end else AvailabilityTime.DURING_TERM
        return get_time_after_terms(self.term_number - 1 + is_term_end)

    @property
    def phrase(self) -> Message:
        """The point as an adverbial phrase, such as "during term 2"."""
        if self.phase is TermPhase.DAY:
            if self.term_number is None:
                return _("on day {day} of each term", day=self.day or 0)
            return _("on day {day}", day=self.day or 0)
        if self.term_number is None or self.availability_time is AvailabilityTime.ENTRY:
            return PREDICTION_TIME_PHRASES[self.availability_time]
        if self.phase is TermPhase.END:
            return _("at the end of term {number}", number=self.term_number)
        return _("during term {number}", number=self.term_number)


ENTRY_POINT = PredictionPoint(phase=TermPhase.DURING, term_number=1)


def get_per_term_point(config: StudyConfig) -> PredictionPoint:
    """Return the point of an every-term study, which depends on nothing in the data."""
    if config.prediction_day is not None:
        return PredictionPoint(phase=TermPhase.DAY, day=config.prediction_day)
    has_term_results = config.used_at is not None and config.used_at.completed_term_count > 0
    return PredictionPoint(phase=TermPhase.END if has_term_results else TermPhase.DURING)
