"""The label audit: its summary, its filtered rows, and the creation of label overrides."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.api.responses.preparation import AuditRowFilter, LabelAuditSummary
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.rules import HorizonRule, NoOutcomeRule
from engine.config.study import LabelOverride, OutcomeLabel, StudyConfig
from engine.core.findings import Severity
from engine.core.messages import Text, _, ngettext
from engine.outcomes.label_overrides import compute_row_keys
from engine.outcomes.outcome import LABEL_CODES, UNKNOWN, LabelVariant, Outcome, RowGrouping
from engine.outcomes.population.population import Population
from engine.services.views.outcome import LABELS_BY_CODE
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.table import Column

_MAX_GROUP_COUNT = 60


class LabelAudit:
    """Compares an outcome's label variants with its final labels, row by row."""

    def __init__(
        self,
        population: Population,
        outcome: Outcome,
        student_id_column: Column | None,
        config: StudyConfig,
    ) -> None:
        self._population = population
        self._table = population.table
        self._outcome = outcome
        self._config = config
        rule = config.outcome
        assert rule is not None
        term_names = filter(None, [rule.term_column_name])
        rule_columns = map(self._table.find_column, (*term_names, *reversed(rule.source_columns)))
        self._visible_columns = [column for column in (student_id_column, *rule_columns) if column]
        self._has_term_records = rule.has_term_records
        self._wording = OUTCOME_WORDINGS[config.outcome_basis]

    def build_summary(self) -> LabelAuditSummary:
        outcome = self._outcome
        if disputed_count := int(outcome.disputed_mask.sum()):
            headline = ngettext(
                "{count} row deserves a look. Labels unlike the naive reading: {changed}.",
                "{count} rows deserve a look. Labels unlike the naive reading: {changed}.",
                disputed_count,
                changed=int(outcome.changed_mask.sum()),
            )
        elif changed_count := int(outcome.changed_mask.sum()):
            headline = ngettext(
                "{count} label differs from the naive reading. There is nothing you must decide.",
                "{count} labels differ from the naive reading. There is nothing you must decide.",
                changed_count,
            )
        else:
            headline = _(
                "Every reading gives the same labels, so there is nothing you must decide."
            )
        headings: tuple[Text, ...] = (
            _("Row"),
            *(column.name for column in self._visible_columns),
            *([_("Enrolled in")] if self._has_term_records else []),
            *(variant.title for variant in outcome.variants.values()),
            _("Final label"),
            _("Why"),
        )
        filters = tuple(
            AuditRowFilter(key, title, int(row_mask.sum()))
            for key, (title, row_mask) in self._filters.items()
            if row_mask.any()
        )
        count_tables = (
            self._build_interpretation_table(),
            *map(self._build_grouping_table, (*outcome.groupings, outcome.audit_reasons)),
        )
        findings = tuple(
            finding for finding in outcome.findings if finding.severity is not Severity.INFO
        )
        last_source_index = len(self._visible_columns) + self._has_term_records
        has_narrow_values = isinstance(self._config.outcome, HorizonRule | NoOutcomeRule)
        return LabelAuditSummary(
            headline=headline,
            headings=headings,
            answer_column_index=None if has_narrow_values else last_source_index,
            filters=filters,
            count_tables=count_tables,
            findings=findings,
            has_naive_labels=len(outcome.variants) > 1,
            interpretation_notes=tuple(outcome.variant_descriptions),
        )

    def get_rows(self, filter_key: str, start_index: int, row_count: int) -> list[Sequence[Text]]:
        """Return up to `row_count` of the rows that `filter_key` selects, from `start_index`."""
        row_indices = self._get_filtered_row_indices(filter_key)
        page_indices = row_indices[start_index : start_index + row_count].tolist()
        return [list(self._iter_row_cells(row_index)) for row_index in page_indices]

    def create_label_override(
        self, filter_key: str, index_ranges: Sequence[range], label: OutcomeLabel, reason: str
    ) -> LabelOverride:
        """Return an override for `index_ranges`, which index the rows that `filter_key` selects."""
        filtered_indices = self._get_filtered_row_indices(filter_key)
        row_indices = [
            row_index
            for index_range in index_ranges
            for row_index in filtered_indices[index_range.start : index_range.stop].tolist()
        ]
        row_keys = compute_row_keys(self._table, row_indices)
        return LabelOverride(
            column=self._outcome.column_name, rows=row_keys, label=label, reason=reason
        )

    @cached_property
    def _filters(self) -> dict[str, tuple[Text, BoolArray]]:
        """The title and row mask of each filter, by filter key."""
        outcome = self._outcome
        filters: dict[str, tuple[Text, BoolArray]] = {
            "disputed": (_("Rows that deserve a look"), outcome.disputed_mask),
            "changed": (_("Rows whose label differs from the naive reading"), outcome.changed_mask),
            "all": (_("All rows"), np.ones(len(self._table), dtype=bool)),
            "unknown": (_("Rows left out"), outcome.labels == UNKNOWN),
            "decided": (_("Rows you decided"), outcome.override_indices >= 0),
        }
        for grouping_index, grouping in enumerate((outcome.audit_reasons, *outcome.groupings)):
            for code, name in enumerate(grouping.group_names[:_MAX_GROUP_COUNT]):
                title = _("{setting}: {value}", setting=grouping.title, value=name)
                filters[f"{grouping_index}.{code}"] = title, grouping.codes == code
        return filters

    def _get_filtered_row_indices(self, filter_key: str) -> IntArray:
        """Return the indices of the rows that `filter_key` selects, disputed rows first."""
        row_indices = np.flatnonzero(self._filters[filter_key][1])
        return row_indices[np.argsort(~self._outcome.disputed_mask[row_indices], kind="stable")]

    def _iter_row_cells(self, row_index: int) -> Iterator[Text]:
        outcome = self._outcome
        yield self._table.format_row_address(row_index)
        yield from (column.raw_values.get_text(row_index) for column in self._visible_columns)
        if self._has_term_records:
            yield self._format_attended_terms(row_index)
        yield from (
            self._format_interpretation(variant, row_index) for variant in outcome.variants.values()
        )
        yield self._wording.get_label_text(LABELS_BY_CODE[int(outcome.labels[row_index])])
        if (override_index := int(outcome.override_indices[row_index])) >= 0:
            yield _("Your decision: {reason}", reason=self._config.decisions[override_index].reason)
        else:
            yield outcome.audit_reasons.group_names[outcome.audit_reasons.codes[row_index]]

    def _format_attended_terms(self, row_index: int) -> str:
        """Return the terms in which the row's unit is enrolled, from the row's own term onwards."""
        population = self._population
        unit_codes, record_index = population.units.unit_codes, population.record_indices[row_index]
        term_indices = np.unique(population.term_indices[unit_codes == unit_codes[record_index]])
        term_names = population.calendar.counted_term_names if population.calendar else []
        term_indices = term_indices[term_indices >= population.term_indices[record_index]]
        return ", ".join(term_names[term_index] for term_index in term_indices)

    def _format_interpretation(self, interpretation: LabelVariant, row_index: int) -> Text:
        """Return the row's label under `interpretation`, then its domain weights if it has any."""
        label = self._wording.get_label_text(LABELS_BY_CODE[int(interpretation.labels[row_index])])
        if interpretation.weights is None or np.isnan(interpretation.weights[row_index]).all():
            return label
        joined_text, *remaining_texts = (
            "?" if math.isnan(weight) else _("{value:.4g}", value=weight)
            for weight in interpretation.weights[row_index].tolist()
        )
        for weight_text in remaining_texts:
            joined_text = _("{first} / {second}", first=joined_text, second=weight_text)
        return _("{label}\n{weights}", label=label, weights=joined_text)

    def _build_interpretation_table(self) -> ReportTable:
        outcome = self._outcome
        all_rows_mask = np.ones(len(self._table), dtype=bool)
        rows: list[tuple[ReportCell, ...]] = [
            (
                variant.title,
                *_count_classes(variant.labels, all_rows_mask),
                int(((variant.labels != outcome.labels) & ~outcome.unfinished_mask).sum()),
            )
            for variant in outcome.variants.values()
        ]
        rows.append((_("Final labels"), *_count_classes(outcome.labels, all_rows_mask), None))
        difference_heading = ReportColumn(_("Differ from final"), CellFormat.COUNT)
        headings = [
            ReportColumn(_("Reading"), CellFormat.PROSE),
            *self._build_class_headings(),
            difference_heading,
        ]
        return ReportTable(
            _("The readings side by side"), headings, rows, outcome.variant_descriptions
        )

    def _build_grouping_table(self, grouping: RowGrouping) -> ReportTable:
        rows: list[tuple[ReportCell, ...]] = [
            (name, sum(counts), *counts)
            for code, name in enumerate(grouping.group_names)
            for counts in [_count_classes(self._outcome.labels, grouping.codes == code)]
        ]
        headings = [
            ReportColumn(_("Group"), CellFormat.PROSE),
            ReportColumn(_("Rows"), CellFormat.COUNT),
        ]
        return ReportTable(grouping.title, [*headings, *self._build_class_headings()], rows)

    def _build_class_headings(self) -> list[ReportColumn]:
        return [
            ReportColumn(self._wording.get_label_text(label), CellFormat.COUNT)
            for label in LABEL_CODES
        ]


def _count_classes(labels: IntArray, row_mask: BoolArray) -> list[int]:
    """Return the number of rows in `row_mask` with each label, in the order of `LABEL_CODES`."""
    return [int((labels[row_mask] == code).sum()) for code in LABEL_CODES.values()]
