"""Expected against observed rates in an every-term study, by term of study and calendar term."""

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import RowPartition
from engine.analysis.results import Analysis
from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.api.wording import OUTCOME_WORDINGS
from engine.core.messages import Message, Text, _
from engine.outcomes.outcome import UNKNOWN
from engine.reports.sections.rates import (
    build_disclosure_notes,
    build_rate_cells,
    build_rate_columns,
)
from engine.tables.arrays import IntArray
from engine.timeline.history_predictors import TERM_NUMBER_NAMES


def build_term_calibration_tables(
    analysis: Analysis, disclosure: DisclosureControl
) -> list[ReportTable]:
    """Build both tables for the tested rows, or none if the study is not of every term."""
    outcome, terms = analysis.prepared_data.outcome, analysis.test_dataset.terms
    if outcome.risk_set is None or outcome.risk_set.term_number_codes is None:
        return []
    number_codes = outcome.risk_set.term_number_codes[outcome.model_labels != UNKNOWN]
    return [
        _build_table(
            analysis,
            disclosure,
            _("Term of study"),
            [*TERM_NUMBER_NAMES, _("(missing)")],
            number_codes[analysis.plan.test_indices] % (len(TERM_NUMBER_NAMES) + 1),
        ),
        _build_table(analysis, disclosure, _("Term"), list(terms.names), terms.codes),
    ]


def _build_table(
    analysis: Analysis,
    disclosure: DisclosureControl,
    heading: Message,
    names: list[Text],
    codes: IntArray,
) -> ReportTable:
    used_codes, dense_codes = np.unique(codes, return_inverse=True)
    partition = RowPartition([names[code] for code in used_codes], dense_codes, is_ordered=True)
    evaluation = analysis.evaluation
    rates = disclosure.compute_group_rates(partition, evaluation.labels, evaluation.student_codes)
    rows: list[list[ReportCell]] = [
        [
            rate.group.name,
            *build_rate_cells(rate),
            evaluation.compute_expected_rate(rate.group.row_indices),
        ]
        for rate in rates
    ]
    table_columns = [
        ReportColumn(heading),
        *build_rate_columns(OUTCOME_WORDINGS[analysis.config.outcome_basis]),
        ReportColumn(_("Expected"), CellFormat.PERCENT),
    ]
    title = _("Expected and observed, by “{column}”", column=heading)
    return ReportTable(title, table_columns, rows, build_disclosure_notes(rates))
