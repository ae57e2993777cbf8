"""Counts of label overrides. Their reasons describe students and are never reported."""

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.api.report_model import (
    CellFormat,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    TextBlock,
)
from engine.api.wording import DISCLOSURE_NOTE, OUTCOME_WORDINGS
from engine.config.study import OutcomeLabel
from engine.core.messages import _
from engine.pipeline.prepared_data import PreparedData

_LABEL_OVERRIDES_TITLE = _("Decisions in the label audit")


def build_label_override_blocks(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> list[ReportBlock]:
    overrides = prepared_data.config.decisions
    override_indices = prepared_data.outcome.override_indices
    row_counts = np.bincount(
        override_indices[override_indices >= 0], minlength=len(overrides)
    ).tolist()
    counts = dict.fromkeys(OutcomeLabel, 0)
    for override, row_count in zip(overrides, row_counts, strict=True):
        counts[override.label] += row_count
    if not any(counts.values()):
        return [TextBlock(_LABEL_OVERRIDES_TITLE, _("No label was decided by the reviewer."))]
    # The total is published, so one exact count would reveal a suppressed one.
    has_small_count = any(map(disclosure.is_small_count, counts.values()))

    def protect_cell(count: int) -> ReportCell:
        if has_small_count and not disclosure.is_small_count(count):
            return _("at least {low}", low=disclosure.min_group_size)
        return disclosure.protect_count(count)

    wording = OUTCOME_WORDINGS[prepared_data.config.outcome_basis]
    rows = [
        (wording.get_label_text(label), protect_cell(count))
        for label, count in counts.items()
        if count
    ]
    notes = [_("The reviewer's reasons are kept in the study, and are not shown here.")]
    table_columns = [ReportColumn(_("Label given")), ReportColumn(_("Rows"), CellFormat.COUNT)]
    return [
        ReportTable(
            _LABEL_OVERRIDES_TITLE,
            table_columns,
            rows,
            [*notes, DISCLOSURE_NOTE] if has_small_count else notes,
        )
    ]
