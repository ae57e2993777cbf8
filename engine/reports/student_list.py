"""The confidential list of students, which is never part of a committee's file."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from engine.analysis.groups import BAND_NAMES, partition_by_risk_band
from engine.analysis.verdict import PermittedUse
from engine.api.cell_format import SYNTHETIC_NOTICE
from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.config.scoring import ScoringConfig
from engine.config.study import ColumnRole
from engine.core.messages import Message, Text, _, join_sentences, render_text
from engine.core.text_normalization import normalize_text
from engine.pipeline.risk_stage import RANKS_ONLY_FINDING
from engine.reports.sections.bands import build_usage_caveats
from engine.scoring.cohort_scores import CohortScores
from engine.scoring.explanations import MAX_REASON_COUNT
from engine.tables.arrays import BoolArray

STUDENT_LIST_TITLE = _("Confidential: students to invite")
STUDENT_HEADER = _("Student")
PROBABILITY_HEADER = _("Probability")
BAND_HEADER = _("Band")
RANK_HEADER = _("Rank")
NOT_ENOUGH_DATA = _("Not enough data")
INVITED_HEADER = _("Invited")
CONTACTED_HEADER = _("Contacted")
STUDENT_LIST_COLUMNS = (
    ReportColumn(STUDENT_HEADER),
    ReportColumn(BAND_HEADER),
    ReportColumn(PROBABILITY_HEADER, CellFormat.PERCENT),
    ReportColumn(RANK_HEADER, CellFormat.COUNT),
    ReportColumn(INVITED_HEADER),
    *(
        ReportColumn(_("Reason {number}", number=number), CellFormat.PROSE)
        for number in range(1, MAX_REASON_COUNT + 1)
    ),
    ReportColumn(_("Check"), CellFormat.PROSE),
    ReportColumn(_("In training data")),
)
ADVISER_COLUMNS = (
    ReportColumn(CONTACTED_HEADER),
    ReportColumn(_("Date of contact")),
    ReportColumn(_("Adviser's notes"), CellFormat.PROSE),
)
_YES = _("Yes")
_NO = _("No")


class StudentList:
    """The rows of the list. The scored students come first, in the order of `cohort_scores`."""

    def __init__(self, cohort_scores: CohortScores) -> None:
        self.cohort_scores = cohort_scores
        self._band_codes = partition_by_risk_band(cohort_scores.probabilities).codes
        self._has_probabilities = cohort_scores.analysis.prepared_data.has_probabilities
        self._row_indices = np.concatenate(
            [cohort_scores.row_indices, cohort_scores.unscored_row_indices]
        )

    def __len__(self) -> int:
        return len(self._row_indices)

    @cached_property
    def identifiers(self) -> list[Text]:
        """Each student's identifier as in the source file, or else their row address."""
        table = self.cohort_scores.table
        check_report = self.cohort_scores.analysis.prepared_data.check_report
        column_names = check_report.get_column_names(ColumnRole.STUDENT)
        column = next(filter(None, map(table.find_column, column_names)), None)
        return [
            column.raw_values.get_text(row_index).strip()
            if column and self.cohort_scores.student_keys.student_ids[row_index]
            else _("Row {address}", address=table.format_row_address(row_index))
            for row_index in self._row_indices.tolist()
        ]

    def find_matching_indices(self, search_text: str) -> Sequence[int]:
        """Return the indices of the students whose identifier contains `search_text`."""
        if not (query := normalize_text(search_text)):
            return range(len(self))
        return [
            index
            for index, identifier in enumerate(self._normalized_identifiers)
            if query in identifier
        ]

    @cached_property
    def _normalized_identifiers(self) -> list[str]:
        return [normalize_text(render_text(name)) for name in self.identifiers]

    def build_rows(
        self, student_indices: Sequence[int], invited_count: int
    ) -> list[list[ReportCell]]:
        """Return a row of `STUDENT_LIST_COLUMNS` for each of `student_indices`."""
        scored_indices = [index for index in student_indices if index < len(self.cohort_scores)]
        reasons_by_index: dict[int, list[Message]] = {}
        if scored_indices:
            reason_lists = self.cohort_scores.explainer.list_reasons(
                np.array(scored_indices), self._get_level
            )
            reasons_by_index = dict(zip(scored_indices, reason_lists, strict=True))
        return [
            [
                self.identifiers[index],
                *(
                    self._build_score_cells(index, reasons_by_index[index], invited_count)
                    if index in reasons_by_index
                    else self._build_unscored_cells(index)
                ),
                _YES if self._training_mask[index] else None,
            ]
            for index in student_indices
        ]

    @cached_property
    def _training_mask(self) -> BoolArray:
        return self.cohort_scores.find_training_overlap(self._row_indices)[0]

    def _build_score_cells(
        self, student_index: int, reasons: Sequence[Message], invited_count: int
    ) -> list[ReportCell]:
        """Return a scored student's cells from Band to Check."""
        cohort_scores = self.cohort_scores
        unseen_mask = cohort_scores.unseen_value_mask[student_index] & ~cohort_scores.sensitive_mask
        unseen_names = tuple(
            cohort_scores.predictors.features[feature_index].name
            for feature_index in np.flatnonzero(unseen_mask).tolist()
        )
        return [
            BAND_NAMES[self._band_codes[student_index]] if self._has_probabilities else None,
            float(cohort_scores.probabilities[student_index]) if self._has_probabilities else None,
            student_index + 1,
            _YES if student_index < invited_count else _NO,
            *reasons,
            *[None] * (MAX_REASON_COUNT - len(reasons)),
            _("Unlike anything in the study: {columns}", columns=unseen_names)
            if unseen_names
            else None,
        ]

    def _build_unscored_cells(self, student_index: int) -> list[ReportCell]:
        """Return the cells from Band to Check of a student with too little data."""
        missing_names = self.cohort_scores.missing_names[student_index - len(self.cohort_scores)]
        return [
            NOT_ENOUGH_DATA,
            None,
            None,
            _NO,
            *[None] * MAX_REASON_COUNT,
            _("Missing: {columns}", columns=missing_names) if missing_names else None,
        ]

    def build_table(self, scoring_config: ScoringConfig) -> ReportTable:
        """Build the whole list, with empty `ADVISER_COLUMNS` appended."""
        invited_count = self.cohort_scores.count_invited_students(scoring_config.capacity)
        adviser_cells = [None] * len(ADVISER_COLUMNS)
        rows = [
            [*cells, *adviser_cells] for cells in self.build_rows(range(len(self)), invited_count)
        ]
        notes = [
            _("A reason is what raises the model's score most. It is not a cause."),
            _(
                "Under “Contacted”, write Yes for each student you reach. Leave the other cells "
                "as they are."
            ),
        ]
        if len(self.cohort_scores.unscored_row_indices):
            notes.append(
                _(
                    "The students at the end, under “Not enough data”, have no score. That is not "
                    "low risk: check on them in another way."
                )
            )
        return ReportTable(_("Students"), [*STUDENT_LIST_COLUMNS, *ADVISER_COLUMNS], rows, notes)

    def build_bands_table(self) -> ReportTable | None:
        """Build the count of each band, or return None if the list gives only ranks."""
        if not self._has_probabilities:
            return None
        band_sizes = np.bincount(self._band_codes, minlength=len(BAND_NAMES)).tolist()
        named_sizes = list(zip(BAND_NAMES, band_sizes, strict=True))
        if unscored_count := len(self.cohort_scores.unscored_row_indices):
            named_sizes.append((NOT_ENOUGH_DATA, unscored_count))
        rows = [(name, size, size / len(self)) for name, size in named_sizes]
        table_columns = [
            ReportColumn(BAND_HEADER),
            ReportColumn(_("Students"), CellFormat.COUNT),
            ReportColumn(_("Share"), CellFormat.PERCENT),
        ]
        return ReportTable(_("Students in each band"), table_columns, rows)

    def build_notices(self, scoring_config: ScoringConfig) -> list[Message]:
        """Return the confidentiality notice and caveats that accompany the list."""
        analysis = self.cohort_scores.analysis
        notices = (
            [SYNTHETIC_NOTICE]
            if analysis.prepared_data.table.is_synthetic or self.cohort_scores.table.is_synthetic
            else []
        )
        notices.append(
            _("This list holds student data. It is for advisers, and never for a committee.")
        )
        risk_set = analysis.prepared_data.outcome.risk_set
        if risk_set and risk_set.definition:
            notices.append(risk_set.definition)
        if not self._has_probabilities:
            notices.append(RANKS_ONLY_FINDING.message)
        if scoring_config.override and analysis.verdict.permitted_use is PermittedUse.GROUPS_ONLY:
            notices.append(
                _(
                    "Listed against the verdict, for this reason: “{reason}”",
                    reason=scoring_config.override,
                )
            )
        invited_share = None
        if scoring_config.capacity is not None:
            invited_share = min(1, scoring_config.capacity / len(self.cohort_scores))
        return [*notices, join_sentences(*build_usage_caveats(analysis, invited_share))]

    def _get_level(self, student_index: int, feature_index: int) -> str:
        feature = self.cohort_scores.predictors.features[feature_index]
        column = self.cohort_scores.table.find_column(feature.name)
        return column.values.get_text(int(self._row_indices[student_index])) if column else ""
