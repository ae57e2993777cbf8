"""The effect of the naive labels on the event rate and on a model's apparent performance."""

from dataclasses import replace

from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.api.wording import OUTCOME_WORDINGS
from engine.checks.duplicates import compute_split_groups, exclude_duplicate_rows
from engine.checks.sample_size import MIN_STUDENTS_PER_CLASS
from engine.config.protocol import ProtocolConfig
from engine.core.messages import Text, _
from engine.pipeline.prepared_data import PreparedData


def build_naive_effect_table(prepared_data: PreparedData) -> ReportTable:
    """Return the counts, event rate and logistic regression AUC of the naive and final labels."""
    outcome, config = prepared_data.outcome, prepared_data.config
    naive_variant = next(iter(outcome.variants.values()))
    naive_outcome = replace(outcome, labels=naive_variant.labels, risk_set=None)
    naive_outcome = exclude_duplicate_rows(prepared_data.table, naive_outcome, config)
    student_codes = compute_split_groups(prepared_data.table, naive_outcome, config)
    naive_data = replace(prepared_data, outcome=naive_outcome, repeated_student_codes=student_codes)
    wording = OUTCOME_WORDINGS[config.outcome_basis]
    headings = [
        ReportColumn(_("Labels"), CellFormat.PROSE),
        ReportColumn(_("Rows"), CellFormat.COUNT),
        ReportColumn(wording.event_label, CellFormat.COUNT),
        ReportColumn(wording.rate_title, CellFormat.PERCENT),
        ReportColumn(_("ROC AUC"), CellFormat.SCORE),
    ]
    note = _(
        "Both use logistic regression on the same predictors. A higher ROC AUC does not make "
        "labels right: a model can learn a mistake in them."
    )
    rows = [
        _build_effect_row(naive_variant.title, naive_data),
        _build_effect_row(_("Final labels"), prepared_data),
    ]
    return ReportTable(
        _("What the naive labels would have done"),
        headings,
        rows,
        [*outcome.variant_descriptions, note],
    )


def _build_effect_row(title: Text, prepared_data: PreparedData) -> tuple[ReportCell, ...]:
    from engine.analysis.performance import rank_models
    from engine.validation.overrides import configure_protocol
    from engine.validation.runner import run_benchmark

    dataset = prepared_data.dataset
    event_count = int(dataset.labels.sum())
    student_codes_by_class = (dataset.student_codes[dataset.labels == label] for label in (0, 1))
    auc: ReportCell = _("too little to test")
    if (
        dataset.features
        and min(len(set(codes.tolist())) for codes in student_codes_by_class)
        >= MIN_STUDENTS_PER_CLASS
    ):
        protocol_config = ProtocolConfig(name="nested", models=("logistic_regression",), repeats=1)
        auc = rank_models(run_benchmark(dataset, configure_protocol(protocol_config)))[0].auc
    return (
        title,
        len(dataset),
        event_count,
        event_count / len(dataset) if len(dataset) else None,
        auc,
    )
