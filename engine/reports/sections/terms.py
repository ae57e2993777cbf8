"""Results by term, and the two tables of the published first-year study."""

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import partition_by_risk_band
from engine.analysis.performance import compute_split_metrics
from engine.analysis.results import Analysis
from engine.api.report_model import (
    CellFormat,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.config.protocol import ValidationScheme
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Text, _, join_sentences
from engine.models.preprocessing.encoding import EncodedFeature
from engine.reports.sections.models import build_metric_column, filter_metric_keys
from engine.reports.sections.term_calibration import build_term_calibration_tables
from engine.validation.runner import count_feature_votes
from engine.validation.splits import Split
from engine.validation.task import TaskResult

_TEST_SPLIT_COLUMN = ReportColumn(_("Tested"))


def build_terms_section(analysis: Analysis, disclosure: DisclosureControl) -> Section | None:
    """Build the section, or return None if the plan has neither term splits nor a final test."""
    plan, model = analysis.plan, analysis.selected_model
    if not plan.validation.is_term_based and plan.final_split is None:
        return None
    split_results = list(zip(plan.splits, model.results, strict=True))
    aucs = model.metrics_by_split["roc_auc"]
    lead = _(
        "From one test to another, the ROC AUC of {model} runs from {low:.3f} to {high:.3f}.",
        model=model.spec.title,
        low=float(aucs.min()),
        high=float(aucs.max()),
    )
    if analysis.decline:
        lead = join_sentences(lead, analysis.decline.message)
    if plan.final_split is None:
        return Section(
            "terms",
            _("Terms"),
            lead,
            [
                _build_per_split_table(analysis, split_results, disclosure),
                *build_term_calibration_tables(analysis, disclosure),
                _build_auc_by_term_table(analysis),
            ],
        )
    final_result = analysis.benchmark.final_results[model.spec.name]
    split_results.append((plan.final_split, final_result))
    blocks: list[ReportBlock] = [
        _build_published_metrics_table(analysis, split_results, disclosure),
        _build_feature_votes_table(analysis, final_result, disclosure),
        _build_per_split_table(analysis, split_results, disclosure),
        _build_outliers_table(split_results, disclosure),
    ]
    return Section("terms", _("Terms"), lead, blocks)


SplitResultPairs = list[tuple[Split, TaskResult]]


def _get_split_name(split: Split) -> Text:
    return split.name or str(split.index + 1)


def _build_per_split_table(
    analysis: Analysis, split_results: SplitResultPairs, disclosure: DisclosureControl
) -> ReportTable:
    student_codes = analysis.plan.dataset.student_codes
    metric_keys = filter_metric_keys(analysis, "roc_auc", "brier")
    table_columns = [
        _TEST_SPLIT_COLUMN,
        ReportColumn(_("Trained on"), CellFormat.COUNT),
        ReportColumn(_("Students"), CellFormat.COUNT),
        *map(build_metric_column, metric_keys),
    ]
    rows: list[list[ReportCell]] = [
        [
            _get_split_name(split),
            len(split.train_indices),
            len(split.test_indices),
            *(metrics[key] for key in metric_keys),
        ]
        for split, result in split_results
        for metrics in [compute_split_metrics(analysis.plan, split, result)]
    ]
    if analysis.plan.validation is ValidationScheme.FORWARD:
        description = _(
            "Tested rows whose student also has an earlier row in training, as in real use."
        )
        table_columns.append(ReportColumn(_("Returning"), CellFormat.COUNT, description))
        for row, (split, _result) in zip(rows, split_results, strict=True):
            row.append(
                disclosure.protect_count(
                    int(
                        np.isin(
                            student_codes[split.test_indices], student_codes[split.train_indices]
                        ).sum()
                    )
                )
            )
    return ReportTable(
        _("Each test of {model}", model=analysis.selected_model.spec.title), table_columns, rows
    )


def _build_auc_by_term_table(analysis: Analysis) -> ReportTable:
    return ReportTable(
        _("ROC AUC of every model in each term"),
        [ReportColumn(_("Model")), _TEST_SPLIT_COLUMN, build_metric_column("roc_auc")],
        [
            (model.spec.title, split.name, auc)
            for model in analysis.models
            for split, auc in zip(
                analysis.plan.splits, model.metrics_by_split["roc_auc"].tolist(), strict=True
            )
        ],
    )


def _build_published_metrics_table(
    analysis: Analysis, split_results: SplitResultPairs, disclosure: DisclosureControl
) -> ReportTable:
    metric_keys, dataset = ("g_mean", "sensitivity", "specificity"), analysis.plan.dataset
    rows: list[list[ReportCell]] = []
    for split, result in split_results:
        metrics = compute_split_metrics(analysis.plan, split, result)
        labels = dataset.labels[split.test_indices]
        partition = partition_by_risk_band(result.probabilities)
        student_codes = dataset.student_codes[split.test_indices]
        band_accuracies: list[float | DisclosureBounds | None] = []
        for band_index, correct_flags in ((-1, labels), (0, 1 - labels)):
            rate = disclosure.compute_group_rates(partition, correct_flags, student_codes)[
                band_index
            ]
            band_accuracies.append(rate.proportion if len(rate.group.member_codes) == 1 else None)
        rows.append(
            [_get_split_name(split), *(metrics[key] for key in metric_keys), *band_accuracies]
        )
    high_description = _("Of the students with a score of 0.8 or more, the share with the event.")
    low_description = _("Of the students with a score under 0.2, the share without the event.")
    return ReportTable(
        _("The published study's measures"),
        [
            _TEST_SPLIT_COLUMN,
            *map(build_metric_column, metric_keys),
            ReportColumn(_("High-score accuracy"), CellFormat.PERCENT, high_description),
            ReportColumn(_("Low-score accuracy"), CellFormat.PERCENT, low_description),
        ],
        rows,
        [
            _(
                "The last two are the study's high- and low-risk accuracy. They use scores from "
                "resampled data, which overstate the event. A cell is empty when its band has no "
                "students, or too few to show."
            )
        ],
    )


def _build_feature_votes_table(
    analysis: Analysis, final_result: TaskResult, disclosure: DisclosureControl
) -> ReportTable:
    votes = count_feature_votes(analysis.selected_model.results)
    record = final_result.preprocessing_record
    candidates, selected_features = (
        (record.candidate_features, record.selected_features or frozenset())
        if record
        else ((), frozenset())
    )
    rows = [
        (
            _format_input_name(analysis, feature, disclosure),
            votes[feature],
            _("Yes") if feature in selected_features else _("No"),
        )
        for feature in sorted(candidates, key=lambda feature: -votes[feature])
    ]
    table_columns = [
        ReportColumn(_("Column"), CellFormat.PROSE),
        ReportColumn(
            _("Votes"), CellFormat.COUNT, _("The number of tests whose elimination kept it.")
        ),
        ReportColumn(_("In the final model")),
    ]
    note = _(
        "The final model keeps what more than half of the {tests} tests kept.",
        tests=len(analysis.plan.splits),
    )
    return ReportTable(_("Votes for each column"), table_columns, rows, [note])


def _format_input_name(
    analysis: Analysis, model_input: EncodedFeature, disclosure: DisclosureControl
) -> Text:
    dataset = analysis.plan.dataset
    feature = dataset.features[model_input.feature_index]
    if model_input.level_code is None or feature.levels is None:
        return feature.name
    student_codes = dataset.student_codes[
        dataset.values[:, model_input.feature_index] == model_input.level_code
    ]
    level = (
        _("a rare value")
        if disclosure.has_too_few_students(student_codes)
        else feature.levels[model_input.level_code]
    )
    return _("{setting}: {value}", setting=feature.name, value=level)


def _build_outliers_table(
    split_results: SplitResultPairs, disclosure: DisclosureControl
) -> ReportTable:
    titles = _("Outliers with the event"), _("Outliers without it")
    return ReportTable(
        _("Training rows removed as outliers"),
        [_TEST_SPLIT_COLUMN, *(ReportColumn(title, CellFormat.COUNT) for title in titles)],
        [
            (
                _get_split_name(split),
                *map(
                    disclosure.protect_count, result.preprocessing_record.outlier_class_counts[::-1]
                ),
            )
            for split, result in split_results
            if result.preprocessing_record
        ],
        [_("Only training rows are removed: at most 5% of them, and at most a fifth of a class.")],
    )
