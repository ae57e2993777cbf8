"""The comparison of the models with the simple rule, at the same capacity."""

from engine.analysis.decline import compute_mean_auc
from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.results import Analysis
from engine.analysis.simple_rule import SimpleRule
from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.config.study import OutcomeBasis
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Message, _
from engine.reports.sections.invitations import compute_invited_rate, compute_recall
from engine.reports.sections.verdict import describe_latest_terms
from engine.tables.arrays import FloatArray


def describe_rule(rule: SimpleRule) -> Message:
    """Return the students whom `rule` invites, as a noun phrase."""
    if rule.feature.levels is not None:
        return _("the groups of “{column}” with the highest rates", column=rule.feature.name)
    if rule.is_lowest_first:
        return _("those with the lowest “{column}”", column=rule.feature.name)
    return _("those with the highest “{column}”", column=rule.feature.name)


def compare_with_simple_rule(analysis: Analysis, disclosure: DisclosureControl) -> list[Message]:
    """Return one sentence, or none if a share is of too few students to report."""
    rule_share, model_share = (
        _compute_protected_recall(analysis, disclosure, scores)
        for scores in (
            analysis.simple_rule.scores,
            analysis.selected_model.calibrated_probabilities,
        )
    )
    if not (isinstance(rule_share, float) and isinstance(model_share, float)):
        return []
    is_observed = analysis.config.outcome_basis is OutcomeBasis.OBSERVED
    sentence = _(
        "With room for {capacity:.0%} of the students, inviting {rule} would reach "
        "{rule_share:.0%} of {events}; the model reaches {model_share:.0%}.",
        capacity=analysis.capacity,
        rule=describe_rule(analysis.simple_rule),
        rule_share=rule_share,
        events=_("the leavers") if is_observed else _("those with the profile"),
        model_share=model_share,
    )
    return [sentence]


def build_simple_rule_table(analysis: Analysis, disclosure: DisclosureControl) -> ReportTable:
    rule = analysis.simple_rule
    entries = [
        *(
            (item.spec.title, item.auc.value, item.calibrated_probabilities)
            for item in analysis.models
        ),
        (_("Simple rule: {rule}", rule=describe_rule(rule)), rule.auc, rule.scores),
    ]
    if decline := analysis.decline:
        labels = analysis.test_dataset.labels
        entries = [
            (title, compute_mean_auc(decline.periods, labels, scores), scores)
            for title, _auc, scores in entries
        ]
    rows: list[tuple[ReportCell, ...]] = [
        (title, auc, _compute_protected_recall(analysis, disclosure, scores))
        for title, auc, scores in entries
    ]
    table_columns = [
        ReportColumn(_("Model"), CellFormat.PROSE),
        ReportColumn(_("ROC AUC"), CellFormat.SCORE),
        ReportColumn(
            _("Reached by inviting {share:.0%}", share=analysis.capacity), CellFormat.PERCENT
        ),
    ]
    note = _(
        "The simple rule ranks the same students by one column, as an office could without a "
        "model. It is chosen without the students that it is tested on."
    )
    notes = [note, describe_latest_terms(decline)] if decline else [note]
    return ReportTable(_("The models against the simple rule"), table_columns, rows, notes)


def _compute_protected_recall(
    analysis: Analysis, disclosure: DisclosureControl, scores: FloatArray
) -> float | DisclosureBounds | None:
    quantiles = analysis.compute_quantiles(scores)
    rate = compute_invited_rate(analysis, disclosure, analysis.capacity, quantiles)
    return compute_recall(analysis, rate) if rate else None
