"""Scores a document's cohort, and evaluates its follow-up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.results import Analysis
from engine.config.document import StudyDocument
from engine.config.scoring import ScoringConfig
from engine.config.study import ColumnRole, SourceConfig, StudyConfig
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import _
from engine.outcomes.outcome import UNKNOWN
from engine.outcomes.rules.values import match_rows
from engine.pipeline.current_students import EMPTY_LIST_CODES, suggest_other_point
from engine.pipeline.prepared_data import PreparedData
from engine.reports.returned_list import parse_returned_list
from engine.reports.student_list import StudentList
from engine.scoring.cohort_loader import CohortLoader
from engine.scoring.cohort_scores import score_cohort
from engine.scoring.final_model import FinalModel
from engine.scoring.follow_up import FollowUpEvaluation, evaluate_follow_up, match_outcome_labels
from engine.scoring.student_keys import build_student_keys
from engine.services.final_models import require_final_model, require_valid_population
from engine.services.presentation import get_current_analysis
from engine.services.workspace import Workspace
from engine.tables.arrays import BoolArray
from engine.tables.cells import quote_texts
from engine.tables.loader import TableLoader
from engine.tables.source_store import SourceStore
from engine.tables.table import Table

# These concern the outcomes of past students. `check_current_students` repeats what a list needs.
_LABELLING_FINDING_CODES = (
    FindingCode.DEGREES_END_EARLY,
    FindingCode.DEGREES_MISSING,
    FindingCode.DEGREES_UNMATCHED,
    FindingCode.INCOMPLETE_TERM,
    FindingCode.LATE_DEGREES,
    FindingCode.NO_DEGREES,
    FindingCode.UNDATED_GRADUATES,
)


@dataclass(frozen=True, eq=False)
class _CohortRows:
    table: Table
    # The rows to score.
    row_mask: BoolArray
    findings: tuple[Finding, ...]


def get_scoring_config(document: StudyDocument) -> ScoringConfig:
    """Return the document's scoring choices. By default, its own current students are scored."""
    return document.scoring or ScoringConfig()


def get_cohort_loader(workspace: Workspace, document: StudyDocument) -> CohortLoader | None:
    """Return the loader of the file to score, or None for the study's own students."""
    scoring_config = get_scoring_config(document)
    if scoring_config.source is None:
        return None
    # Without the fields that reading ignores, so that changing them reads nothing again.
    reading_config = scoring_config.model_copy(
        update={"capacity": None, "override": None, "factors": {}}
    )
    return workspace.stage_cache.compute(
        CohortLoader,
        get_current_analysis(workspace, document.config).prepared_data,
        scoring_config.source,
        reading_config,
        workspace.cohort_sources,
    )


def get_student_list(
    workspace: Workspace, document: StudyDocument, is_retrospective: bool = False
) -> StudentList:
    """Return the scored students. See `CohortLoader.load_scoring_rows` for `is_retrospective`."""
    analysis = get_current_analysis(workspace, document.config)
    loader = get_cohort_loader(workspace, document)
    require_valid_population(analysis.prepared_data)
    # Rows first, so that a fault in the file is reported before a model is fitted or validated.
    rows = workspace.stage_cache.compute(
        _load_cohort_rows, analysis.prepared_data, loader, is_retrospective
    )
    model = require_final_model(workspace, document.config)
    factors = get_scoring_config(document).factors
    return workspace.stage_cache.compute(_build_student_list, analysis, model, rows, factors)


def compute_follow_up(workspace: Workspace, document: StudyDocument) -> FollowUpEvaluation:
    """Evaluate `document.follow_up`, reading its files from disk on every call."""
    scoring_config, follow_up = get_scoring_config(document), document.follow_up
    if follow_up is None:
        raise ValueError("document.follow_up is None")
    is_same_file = follow_up.outcomes == scoring_config.source
    try:
        scores = get_student_list(workspace, document, is_same_file).cohort_scores
    except InputError as error:
        # A file of past students alone can be checked against their outcomes, but not listed.
        if error.finding.code not in EMPTY_LIST_CODES or scoring_config.source is None:
            raise
        scores = get_student_list(workspace, document, is_retrospective=True).cohort_scores
    if blocking_finding := next((f for f in scores.findings if f.is_blocking), None):
        raise InputError(blocking_finding)
    data = scores.analysis.prepared_data
    loader = CohortLoader(data, follow_up.outcomes, scoring_config, SourceStore())
    table, outcome = loader.load_outcomes(follow_up, is_same_file)
    has_same_rows = is_same_file and np.array_equal(table.row_numbers, scores.table.row_numbers)
    student_keys = build_student_keys(table, data.check_report)
    labels = match_outcome_labels(scores, student_keys, outcome.labels, has_same_rows)
    if (labels == UNKNOWN).all() and data.config.counts_terms:
        message = _(
            "Going by this file, no scored student has been followed for long enough. If it "
            "was taken later than its last entries and exits suggest, say when."
        )
        raise create_input_error(FindingCode.TOO_SOON, message)
    contacts = parse_returned_list(load_table(follow_up.contacts)) if follow_up.contacts else None
    invited_count = scores.count_invited_students(scoring_config.capacity)
    return evaluate_follow_up(scores, labels, invited_count, contacts)


def load_table(source: SourceConfig) -> Table:
    return TableLoader().load_table(
        StudyConfig(source=source).apply_patch({"source": {"unpivot": False}})
    )


def create_missing_columns_finding(column_names: Sequence[str]) -> Finding:
    message = _(
        "The file lacks columns that the study uses: {names}.", names=quote_texts(column_names)
    )
    return Finding(FindingCode.COLUMNS_MISSING, Severity.ERROR, message, tuple(column_names))


def _build_student_list(
    analysis: Analysis, model: FinalModel, rows: _CohortRows, factors: Mapping[str, float]
) -> StudentList:
    scores = score_cohort(analysis, model, rows.table, rows.row_mask, factors)
    return StudentList(replace(scores, findings=(*rows.findings, *scores.findings)))


def _load_cohort_rows(
    data: PreparedData, loader: CohortLoader | None, is_retrospective: bool
) -> _CohortRows:
    """Raise `InputError` if a column is missing, or there is nobody to list."""
    if loader is None:
        rows = _select_own_rows(data)
    else:
        rows = _load_file_rows(data, loader, is_retrospective)
    for finding in rows.findings:
        if finding.code in EMPTY_LIST_CODES and finding.is_blocking:
            has_others = finding.code is FindingCode.NOT_AT_POINT
            fixes = suggest_other_point(data.point) if has_others and data.point else ()
            raise InputError(replace(finding, fixes=fixes))
    return rows


def _load_file_rows(
    data: PreparedData, loader: CohortLoader, is_retrospective: bool
) -> _CohortRows:
    if missing_columns := loader.find_missing_columns():
        raise InputError(create_missing_columns_finding(missing_columns))
    table, row_mask, findings = loader.load_scoring_rows(is_retrospective)
    used_columns = set(data.check_report.get_column_names(ColumnRole.PREDICTOR, ColumnRole.STUDENT))
    reading_findings = (
        replace(finding, fixes=tuple(_select_cohort_fixes(finding)))
        for finding in table.findings
        if finding.severity is not Severity.INFO
        and finding.code not in _LABELLING_FINDING_CODES
        and (not finding.columns or used_columns & set(finding.columns))
    )
    return _CohortRows(table, row_mask, (*findings, *reading_findings))


def _select_cohort_fixes(finding: Finding) -> Iterator[SuggestedFix]:
    """Yield the fixes of `finding` that are patches of a `ScoringConfig`."""
    for fix in finding.fixes:
        if set(fix.patch) in ({"columns"}, {"source"}):
            yield fix
        elif finding.code is FindingCode.HIDDEN_ROWS:
            # The answer for the cohort's main file also applies to its other files.
            patch = fix.patch
            while "hidden_rows" not in patch:
                (patch,) = patch.values()
            yield replace(fix, patch={"source": patch})


def _select_own_rows(data: PreparedData) -> _CohortRows:
    outcome, row_mask = data.outcome, data.outcome.current_student_mask
    if outcome.risk_set:
        return _CohortRows(data.table, row_mask, outcome.risk_set.list_findings)
    # A run that was saved without a risk set is of a flat file, or of a register's entrants.
    if data.config.counts_terms:
        (term_name,) = data.check_report.get_column_names(ColumnRole.TERM)
        row_mask = row_mask & match_rows(
            data.table.get_column(term_name), [outcome.as_of_term or ""], strict=False
        )
    else:
        unknown_mask = outcome.variants[outcome.variant_key].labels == UNKNOWN
        row_mask = (row_mask | unknown_mask) & (outcome.labels == UNKNOWN)
    return _CohortRows(data.table, row_mask, ())
