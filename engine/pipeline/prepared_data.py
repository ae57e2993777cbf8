"""The table, labels and check results that a study has before any model is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.api.check_results import CheckReport
from engine.config.prediction_point import ENTRY_POINT, PREDICTION_TIME_PHRASES, PredictionPoint
from engine.config.study import ColumnRole, StudyConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import Message
from engine.outcomes.outcome import Outcome
from engine.pipeline.dataset import Dataset, build_dataset
from engine.tables.arrays import IntArray
from engine.tables.table import Table


@dataclass(frozen=True, eq=False)
class PreparedData:
    """The result of `DataPipeline.prepare_data`. Instances are compared by identity."""

    config: StudyConfig
    table: Table
    outcome: Outcome
    check_report: CheckReport
    # For each table row, a code shared by the rows of one student; None if no student repeats.
    repeated_student_codes: IntArray | None
    # `config` with what was inferred from the files made explicit, for reading a later file.
    resolved_config: StudyConfig

    @property
    def student_codes(self) -> IntArray:
        return (
            np.arange(len(self.table))
            if self.repeated_student_codes is None
            else self.repeated_student_codes
        )

    def find_option_question(self, column_name: str) -> str | None:
        """Return the multi-select column that `column_name` is an option of, if it is one.

        A saved study may lack its ignored columns. Such an option is recognised by its name.
        """
        if column := self.table.find_column(column_name):
            return column.derived_from
        source_names = [name for layout in self.table.layouts for name in layout.column_names]
        if column_name in source_names:
            return None
        return next((name for name in source_names if column_name.startswith(f"{name}: ")), None)

    @cached_property
    def dataset(self) -> Dataset:
        """The predictor columns, for the labelled rows at risk."""
        return self.build_model_dataset(*self.check_report.get_column_names(ColumnRole.PREDICTOR))

    def has_finding(self, code: FindingCode) -> bool:
        return any(finding.code is code for finding in self.findings)

    def build_model_dataset(self, *column_names: str) -> Dataset:
        """Return these columns for the rows of `dataset`."""
        columns = map(self.table.get_column, column_names)
        return build_dataset(columns, self.outcome.model_labels, self.repeated_student_codes)

    def build_dataset_for_columns(self, *column_names: str) -> Dataset:
        """Return these columns for every labelled row, at risk or not, to describe them."""
        columns = map(self.table.get_column, column_names)
        return build_dataset(columns, self.outcome.labels, self.repeated_student_codes)

    @property
    def point(self) -> PredictionPoint | None:
        """The risk set's point. A timed run that was saved without one took every entrant."""
        if self.outcome.risk_set:
            return self.outcome.risk_set.point
        return ENTRY_POINT if self.config.counts_terms else None

    @property
    def point_phrase(self) -> Message:
        """When the scores are used, as an adverbial phrase."""
        if self.outcome.risk_set and self.point:
            return self.point.phrase
        return PREDICTION_TIME_PHRASES[self.check_report.prediction_time]

    @property
    def has_probabilities(self) -> bool:
        """False if the scores only rank students."""
        return self.outcome.risk_set is None or self.outcome.risk_set.has_probabilities

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The distinct findings of the table, the outcome and the checks."""
        # Some of the outcome's findings are also the result of a check.
        findings = (*self.table.findings, *self.outcome.findings, *self.check_report.findings)
        return tuple(dict.fromkeys(findings))
