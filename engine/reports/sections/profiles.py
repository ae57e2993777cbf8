"""The distribution of each column in the two classes."""

import numpy as np

from engine.analysis.description import list_described_columns
from engine.analysis.disclosure_control import DisclosureControl, GroupRate, ProtectedCount
from engine.analysis.groups import partition_by_feature
from engine.api.report_model import (
    CellFormat,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.study import ColumnRole, ColumnType
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Message, _
from engine.pipeline.dataset import Dataset
from engine.pipeline.prepared_data import PreparedData
from engine.reports.sections.rates import build_disclosure_notes

_MAX_COLUMN_COUNT = 200
# With fewer distinct values, the count of each could be derived from a mean.
_MIN_DISTINCT_VALUE_COUNT = 8


def build_profiles_section(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> Section | None:
    role = ColumnRole.DESCRIBE if prepared_data.config.is_descriptive else ColumnRole.PREDICTOR
    column_names = list_described_columns(prepared_data, role)
    if not column_names or not prepared_data.outcome.has_both_classes:
        return None
    wording = OUTCOME_WORDINGS[prepared_data.config.outcome_basis]
    mean_rows: list[tuple[ReportCell, ...]] = []
    proportion_rows: list[tuple[ReportCell, ...]] = []
    all_rates: list[GroupRate] = []
    for name in column_names[:_MAX_COLUMN_COUNT]:
        dataset = prepared_data.build_dataset_for_columns(name)
        mean_rows += _build_class_mean_rows(dataset, disclosure)
        rates = disclosure.compute_group_rates(
            partition_by_feature(name, dataset), dataset.labels, dataset.student_codes
        )
        proportion_rows += [
            (name, rate.group.name, *_build_proportion_cells(rate, dataset, disclosure))
            for rate in rates
        ]
        all_rates += rates
    name_column = ReportColumn(_("Column"), CellFormat.PROSE)
    class_labels = (wording.event_label, wording.non_event_label)
    blocks: list[ReportBlock] = []
    if mean_rows:
        table_columns = [
            name_column,
            *(
                ReportColumn(_("{label}: mean", label=label), CellFormat.SCORE)
                for label in class_labels
            ),
        ]
        blocks.append(ReportTable(_("Numbers"), table_columns, mean_rows))
    share_description = _("The share of this class whose value is the one in the row.")
    table_columns = [
        name_column,
        ReportColumn(_("Value")),
        ReportColumn(_("Students"), CellFormat.COUNT),
        *(
            ReportColumn(_("Among “{label}”", label=label), CellFormat.PERCENT, share_description)
            for label in class_labels
        ),
        ReportColumn(wording.rate_title, CellFormat.PERCENT),
    ]
    blocks.append(
        ReportTable(
            _("Values and ranges"),
            table_columns,
            proportion_rows,
            build_disclosure_notes(all_rates),
        )
    )
    caveats: list[Message] = [_("Associations are not causes.")]
    if len(column_names) > _MAX_COLUMN_COUNT:
        caveats.append(_("Only the first {count} columns are shown.", count=_MAX_COLUMN_COUNT))
    lead = _(
        "“{event}” beside “{other}”, one column at a time.",
        event=class_labels[0],
        other=class_labels[1],
    )
    return Section("profiles", _("Profiles"), lead, blocks, caveats)


def _build_class_mean_rows(
    dataset: Dataset, disclosure: DisclosureControl
) -> list[tuple[ReportCell, ...]]:
    """Return one row of class means for a numeric feature, or no row if they are not reportable."""
    feature, values = dataset.features[0], dataset.values[:, 0]
    present_mask = ~np.isnan(values)
    if (
        feature.column_type is not ColumnType.NUMBER
        or len(np.unique(values[present_mask])) < _MIN_DISTINCT_VALUE_COUNT
    ):
        return []
    class_masks = (present_mask & (dataset.labels == label) for label in (1, 0))
    return [
        (
            feature.name,
            *(
                disclosure.compute_protected_mean(values[mask], dataset.student_codes[mask])
                for mask in class_masks
            ),
        )
    ]


def _build_proportion_cells(
    rate: GroupRate, dataset: Dataset, disclosure: DisclosureControl
) -> tuple[ReportCell, ...]:
    event_count, non_event_count = rate.event_count, rate.non_event_count
    class_sizes = int(dataset.labels.sum()), int((dataset.labels == 0).sum())
    if min(class_sizes) < disclosure.min_outcome_count:
        return rate.row_count, None, None, rate.proportion
    return (
        rate.row_count,
        _compute_proportion(event_count, class_sizes[0]),
        _compute_proportion(non_event_count, class_sizes[1]),
        rate.proportion,
    )


def _compute_proportion(count: ProtectedCount, total_count: int) -> ReportCell:
    if isinstance(count, DisclosureBounds):
        return DisclosureBounds(count.low / total_count, min(1.0, count.high / total_count))
    return count / total_count
