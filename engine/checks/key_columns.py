"""Selection of the term column and the student column. Neither requires a computed outcome."""

import re
from collections.abc import Callable

from engine.config.study import ColumnConfig, ColumnRole, ColumnType, StudyConfig
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.inference.name_hints import NameHints
from engine.tables.table import Column, Table
from engine.tables.vocabulary import (
    AMBIGUOUS_DROPOUT_PATTERN,
    DROPOUT_PATTERN,
    ENTRY_PATTERN,
    GRADUATION_PATTERN,
    compile_keywords,
    matches_only,
    normalize_words,
)

# Values of these types could identify a person in a report.
IDENTIFYING_COLUMN_TYPES = (ColumnType.IDENTIFIER, ColumnType.TEXT)
_NON_ENTRY_TERM_PATTERN = compile_keywords(
    "last latest final end birth* born school previous prior ultim[oa] fin fim termino nacimiento "
    "nascimento colegio bachiller* escola anterior grado degree"
)
_COHORT_PATTERN = compile_keywords("cohort* coorte")
_STUDENT_PATTERN = compile_keywords(
    "student(n[a-z]+|id)? learner pupil estudiante alumn[oa] alun[oa] estudante discente"
)
_ID_PATTERN = compile_keywords(
    "id identifier number num nummer nr no n code codigo cod numero nro identificador"
)
_NAME_OR_EMAIL_PATTERN = compile_keywords("names? surname nombres? apellidos? nome e_?mail correo")
_OTHER_ENTITY_PATTERN = compile_keywords(
    "course class school teacher tutor advis[oe]r program* module subject campus group post* zip "
    "phone parent mother father curso colegio docente profesor* materia asignatura grupo sede "
    "municipio telefono celular madre padre acudiente turma escola professor* disciplina cep "
    "telefone mae pai responsavel advr instr* staff"
)
_YEAR_PATTERN = re.compile(r"(19[7-9]|20[0-6])\d")
_MAX_ROWS_PER_STUDENT = 60


def resolve_column_configs(table: Table, config: StudyConfig) -> dict[str, ColumnConfig]:
    """Return a `ColumnConfig` for every column, keyed by its exact name in `table`.

    Unless configured, a multi-select option inherits `role` and `known` from its source column, and
    an aggregate column takes `known` from its `availability_time`.
    """
    column_configs = {
        column.name: column_config
        for name, column_config in config.columns.items()
        if (column := table.find_column(name))
    }
    column_configs |= config.columns
    for column in table.columns:
        column_config = column_configs.setdefault(
            column.name, config.get_column_config(column.name)
        )
        if parent_config := column_configs.get(column.derived_from or ""):
            inherited_fields = {
                "role": column_config.role or parent_config.role,
                "known": column_config.known or parent_config.known,
            }
            column_configs[column.name] = column_config.model_copy(update=inherited_fields)
        elif isinstance(column, AggregateColumn):
            column_configs[column.name] = column_config.model_copy(
                update={"known": column_config.known or column.availability_time}
            )
    return column_configs


def find_term_column(table: Table, config: StudyConfig) -> Column | None:
    """Return the term column of the outcome rule, else the configured or best-scoring one.

    Return None if there is none.
    """
    if config.outcome and config.outcome.counts_terms:
        names = filter(None, (config.outcome.row_term_column_name, config.outcome.term_column_name))
        return next(filter(None, map(table.find_column, names)), None)
    return _find_key_column(table, config, ColumnRole.TERM, _score_term_candidate)


def find_student_column(table: Table, config: StudyConfig) -> Column | None:
    """Return the student column of the outcome rule, else the configured or best-scoring one.

    Return None if there is none.
    """
    if config.outcome and config.outcome.has_term_records:
        return table.find_column(config.outcome.student_column_name)
    return _find_key_column(table, config, ColumnRole.STUDENT, _score_student_candidate)


def _find_key_column(
    table: Table, config: StudyConfig, role: ColumnRole, score_candidate: Callable[[Column], int]
) -> Column | None:
    """Return the first column configured with `role`, else the best candidate scoring above 0."""
    outcome_columns = set(
        map(table.find_column, config.outcome.source_columns if config.outcome else ())
    )
    column_configs = resolve_column_configs(table, config)
    columns = [
        column
        for column in table.columns
        if column not in outcome_columns
        and (role is ColumnRole.STUDENT or column.column_type not in IDENTIFYING_COLUMN_TYPES)
    ]
    configured_columns = (column for column in columns if column_configs[column.name].role is role)
    # An identifier configured as a predictor is rejected in that role. It remains a candidate, so
    # that each student's rows are still grouped.
    candidates = [
        column
        for column in columns
        if column_configs[column.name].role is None
        or (
            column.column_type in IDENTIFYING_COLUMN_TYPES
            and column_configs[column.name].role is not ColumnRole.IGNORE
        )
    ]
    best_candidate = max(candidates, key=score_candidate, default=None)
    return next(
        configured_columns,
        best_candidate if best_candidate and score_candidate(best_candidate) else None,
    )


def _score_term_candidate(column: Column) -> int:
    """Score `column` as the entry term: higher is more likely, and 0 rules it out."""
    levels = column.values.levels
    if len(levels) < 2 or column.column_type is ColumnType.DATE:
        return 0
    words = normalize_words(column.name)
    if column.column_type is not ColumnType.TERM:
        has_entry_name = matches_only(words, _COHORT_PATTERN) or matches_only(words, ENTRY_PATTERN)
        if not (has_entry_name and all(_YEAR_PATTERN.fullmatch(level) for level in levels)):
            return 0
    if any(
        pattern.search(words)
        for pattern in (
            DROPOUT_PATTERN,
            AMBIGUOUS_DROPOUT_PATTERN,
            GRADUATION_PATTERN,
            _NON_ENTRY_TERM_PATTERN,
        )
    ):
        return 0
    # Regardless of its name, a term that is missing in many rows is probably the exit term.
    if column.missing_mask.mean() > 0.2:
        return 0
    return 1 + bool(ENTRY_PATTERN.search(words)) + 2 * (column.column_type is ColumnType.TERM)


def _score_student_candidate(column: Column) -> int:
    """Score `column` as the student identifier: higher is more likely, and 0 rules it out."""
    words = normalize_words(column.name)
    has_student_id_name = (
        _STUDENT_PATTERN.search(words)
        and _ID_PATTERN.search(words)
        and matches_only(words, _STUDENT_PATTERN, _ID_PATTERN)
    )
    hints = NameHints(column.name)
    if not (column.column_type is ColumnType.IDENTIFIER or has_student_id_name):
        return 0
    filled_count = int((~column.missing_mask).sum())
    distinct_count = len(column.values.levels)
    if distinct_count >= 2 and hints.is_system_student_identifier and not has_student_id_name:
        # Banner's PIDM is internal: advisers know a student by any other student identifier.
        return 5 if "pidm" in words else 7
    if distinct_count < 2 or filled_count > _MAX_ROWS_PER_STUDENT * distinct_count:
        return 0
    if has_student_id_name:
        return 8
    if _OTHER_ENTITY_PATTERN.search(words):
        return 0
    if _NAME_OR_EMAIL_PATTERN.search(words):
        # Students with the same name would be merged, so any other identifier ranks higher.
        return 1 if 2 * distinct_count > filled_count else 0
    if _ID_PATTERN.fullmatch(words):
        return 4 if 12 * distinct_count > filled_count else 0
    if _STUDENT_PATTERN.search(words) or hints.is_student_identifier:
        return 6 if _ID_PATTERN.search(words) else 5
    if distinct_count >= 0.9 * len(column.values.codes):
        return 2
    # A history repeats each identifier, whatever the column is called.
    return int(filled_count >= 0.9 * len(column.values.codes))
