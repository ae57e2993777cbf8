"""Inference of the columns and status lists of a horizon rule or a history rule."""

import re
from collections.abc import Sequence

import numpy as np

from engine.config.inclusion import TermConfig
from engine.config.rules import EnrolmentStatus, HistoryRule, HorizonRule, TimedRule
from engine.config.study import ColumnType
from engine.core.errors import InputError
from engine.outcomes.rules.values import match_rows
from engine.outcomes.suggestions.exit_agreement import (
    find_early_exit_levels,
    measure_exit_agreement,
)
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.combining.assembly import factorize_combinations
from engine.tables.table import MISSING_CODE, Column, Table
from engine.tables.vocabulary import (
    AMBIGUOUS_DROPOUT_PATTERN,
    DROPOUT_PATTERN,
    ENTRY_PATTERN,
    GRADUATION_PATTERN,
    PROGRAMME_PATTERN,
    RETENTION_PATTERN,
    STATUS_PATTERN,
    StatusPolarity,
    classify_polarity,
    compile_keywords,
    find_leave_statuses,
    matches_only,
    normalize_words,
    parse_boolean_levels,
)
from engine.timeline.calendar import build_calendar
from engine.timeline.small_terms import flag_low_enrolment

_MAX_STATUS_COUNT, _MAX_PROGRAMME_COUNT = 30, 500
_MIN_MEAN_ABSENT_TERMS = 1.3
# Limits of `measure_exit_agreement`: unrelated to the exits, agreeing, and agreeing closely enough
# that the values need not be known words.
_MAX_UNRELATED_AGREEMENT, _MIN_AGREEMENT, _MIN_CLOSE_AGREEMENT = 0.05, 0.5, 0.8
_END_PATTERN = compile_keywords("last end final ultim[oa] fin fim termino egreso cierre")
_BIRTH_OR_SCHOOL_PATTERN = compile_keywords(
    "birth* born dob nacimiento nascimento school colegio escola bachiller*"
)
_PROGRAMME_CHANGE_PATTERN = compile_keywords(
    "chang(e|ed)(_of)?_(program*|course|major|degree) (program*|course|major)_chang(e|ed) "
    "internal_transfer transfer(red)?_internal* switched cambio(_de)?_(programa|carrera|plan) "
    "(traslado|transferencia)_intern[oa] mudanca_de_curso mudou_de_curso reopcao "
    "(another|other|different|new)_(course|program*|major|degree) otr[oa]_(carrera|programa) "
    "(outro|novo)_curso novo_(vestibular|ingresso) nuevo_ingreso_a (troca|transferencia)_de_curso "
    "mudanca_de_(turno|habilitacao)"
)
_OTHER_INSTITUTION_PATTERN = compile_keywords(
    "(another|other|different|otra|outra)_(institu*|universi*|college|ies) extern[aoe]* elsewhere"
)
# An enrolment that was closed by a degree, such as Banner's "Inactive due to graduation".
_CLOSED_BY_DEGREE_PATTERN = compile_keywords(
    "(due_to|por|inactive|inactiv[oa]|inativ[oa])_"
    "(graduat(ed|ion)|graduacion|graduad[oa]|egreso|egresad[oa]|titulacion|formatura|conclusao)"
)
_ADMISSION_PATTERN = compile_keywords(
    "admission admit* entry entrance applica* ingreso ingresso admision admissao entrada"
)
# PeopleSoft's PROG_STATUS. LA, a leave of absence, is an open enrolment.
_STATUS_BY_PEOPLESOFT_CODE = {
    **dict.fromkeys(("AC", "LA"), EnrolmentStatus.ENROLLED),
    **dict.fromkeys(("CN", "DC", "DM", "SP"), EnrolmentStatus.LEFT),
    "CM": EnrolmentStatus.GRADUATED,
    "DE": EnrolmentStatus.UNKNOWN,
}
_OTHER_EXIT_PATTERN = compile_keywords(
    "transfer* traslad* expel* expuls* excluid* exclu(ded|sion) eliminad* anulad* "
    "renunci* terminated lapsed stop(ped)?_?out perdida_de_(la_)?(calidad|cupo) "
    "suspended suspension no_show pasiv[oa]"
)
_AWARDED_PATTERN = compile_keywords(
    "(degree_)?(awarded|conferred) alumn(i|us) finalizad[oa] diplomad[oa] integralizad[oa]"
)
_DECEASED_PATTERN = compile_keywords(
    "deceased died death fallecid[oa] fallecimiento falecid[oa] obito"
)
_PROGRAMME_QUALIFIER_PATTERN = compile_keywords(
    "code codigo cod name nombre nome study studies estudios id desc descr description "
    "descripcion title"
)
_CODE_PATTERN = compile_keywords("code codigo cod id cip")
_REGISTERED_PATTERN = compile_keywords(
    "registered enrol+ed active registrad[oa] inscrit[oa] matriculad[oa] activ[oa] ativ[oa]"
)
_DEGREE_PATTERN = compile_keywords("degrees? award* conferr* grado titulo diploma colacao")
_OTHER_DEGREE_PATTERN = compile_keywords(
    "expect* anticipated planned estimat* previs* prevista esperad[oa] prior previous anterior "
    "start* entry inicio ingreso ingresso"
)
# The terms with known outcomes that are needed to train on some and test on several later ones.
_MIN_PER_TERM_COUNT = 6
_MIN_SECOND_TERM_EXIT_COUNT = 10


def infer_enrolment_status(status_text: str) -> EnrolmentStatus | None:
    """Return the meaning of a status value, or `None` if no keyword matches."""
    words = normalize_words(status_text)
    if _DECEASED_PATTERN.search(words):
        return EnrolmentStatus.UNKNOWN
    if _PROGRAMME_CHANGE_PATTERN.search(words):
        is_external = _OTHER_INSTITUTION_PATTERN.search(words)
        return EnrolmentStatus.LEFT if is_external else EnrolmentStatus.MOVED
    if _CLOSED_BY_DEGREE_PATTERN.search(words):
        return EnrolmentStatus.GRADUATED
    if find_leave_statuses([status_text]):
        return None
    polarity = classify_polarity(status_text)
    if polarity is StatusPolarity.STAYED:
        return (
            EnrolmentStatus.GRADUATED
            if GRADUATION_PATTERN.search(words)
            else EnrolmentStatus.ENROLLED
        )
    if polarity or (_OTHER_EXIT_PATTERN.search(words) and not words.endswith(" in")):
        return EnrolmentStatus.LEFT
    return EnrolmentStatus.GRADUATED if _AWARDED_PATTERN.fullmatch(words) else None


def populate_status_lists[Timed: TimedRule](rule: Timed, table: Table) -> Timed:
    """Return a copy of `rule` with each value of its status column in the inferred list."""
    status_column = table.find_column(rule.status or "")
    levels = (
        list(status_column.values.levels)
        if status_column and _has_low_cardinality(status_column)
        else []
    )
    statuses = _infer_level_statuses(levels)
    if status_column and not any(statuses) and (name_polarity := _classify_flag(status_column)):
        event_answer = name_polarity is StatusPolarity.LEFT
        statuses = [
            EnrolmentStatus.LEFT if answer is event_answer else None
            for answer in parse_boolean_levels(levels)
        ]
    if status_column and isinstance(rule, HorizonRule) and None in statuses:
        early_exit_levels = find_early_exit_levels(table, rule, status_column)
        statuses = [
            status or (EnrolmentStatus.LEFT if level in early_exit_levels else None)
            for level, status in zip(levels, statuses, strict=True)
        ]
    values_by_field = {
        str(status): tuple(
            level
            for level, level_status in zip(levels, statuses, strict=True)
            if level_status is status
        )
        for status in EnrolmentStatus
        if status.value in type(rule).model_fields
    }
    if status_column and isinstance(rule, HistoryRule):
        exit_values = values_by_field["left"]
        values_by_field["left"] = tuple(
            level for level in exit_values if _is_absence_status(rule, table, status_column, level)
        )
        values_by_field["left"] += find_leave_statuses(levels)
        values_by_field["exited"] = tuple(
            level for level in exit_values if level not in values_by_field["left"]
        )
    return rule.model_copy(update=values_by_field)


def _infer_level_statuses(levels: Sequence[str]) -> list[EnrolmentStatus | None]:
    if "AC" in levels and set(levels) <= _STATUS_BY_PEOPLESOFT_CODE.keys():
        return [_STATUS_BY_PEOPLESOFT_CODE[level] for level in levels]
    return [infer_enrolment_status(level) for level in levels]


def _classify_flag(column: Column) -> StatusPolarity | None:
    """Return what "yes" means in a column such as "Dropped out" or "Registered"."""
    is_registration = matches_only(normalize_words(column.name), _REGISTERED_PATTERN)
    return StatusPolarity.STAYED if is_registration else classify_polarity(column.name)


def _is_absence_status(rule: HistoryRule, table: Table, status_column: Column, value: str) -> bool:
    """Return whether `value` marks the terms in which a student was not enrolled.

    The alternative is a final status, copied to all of a leaver's rows or set on the last term
    attended.
    """
    student_column = table.find_column(rule.student or "")
    term_column = table.find_column(rule.term or "")
    if student_column is None or term_column is None:
        return False
    value_mask = status_column.values.codes == list(status_column.values.levels).index(value)
    student_codes = student_column.values.codes
    marked_student_codes = np.unique(student_codes[value_mask])
    was_enrolled = np.isin(marked_student_codes, student_codes[~value_mask]).mean() > 0.5
    pair_codes = factorize_combinations(
        [student_codes[value_mask], term_column.values.codes[value_mask]]
    )
    marked_term_count = pair_codes.max() + 1
    denies_enrolment = (
        RETENTION_PATTERN.search(normalize_words(value))
        or parse_boolean_levels([value])[0] is not None
    )
    spans_several_terms = marked_term_count > _MIN_MEAN_ABSENT_TERMS * len(marked_student_codes)
    return bool(
        was_enrolled
        and (
            denies_enrolment
            or spans_several_terms
            or _marks_first_missed_term(student_codes, term_column, value_mask)
        )
    )


def _marks_first_missed_term(
    student_codes: IntArray, term_column: Column, value_mask: BoolArray
) -> bool:
    """Return whether `value_mask` is common in students' second terms and absent from their first.

    Some students always leave after one term, so such a status is dated a term after the exit.
    """
    term_codes = term_column.values.codes
    valid_mask = (student_codes != MISSING_CODE) & (term_codes != MISSING_CODE)
    stride = len(term_column.values.levels)
    keys = student_codes[valid_mask].astype(np.int64) * stride + term_codes[valid_mask]
    unique_keys = np.unique(keys)
    # Whoever is marked in the file's first term may have attended earlier ones.
    marked_keys = np.unique(keys[value_mask[valid_mask] & (term_codes[valid_mask] > 0)])
    earlier_term_counts = np.searchsorted(unique_keys, marked_keys) - np.searchsorted(
        unique_keys, marked_keys - marked_keys % stride
    )
    first_count, second_count = np.bincount(earlier_term_counts, minlength=2)[:2].tolist()
    return bool(second_count >= max(_MIN_SECOND_TERM_EXIT_COUNT, 20 * first_count))


def suggest_horizon_rule(table: Table, term_column: Column | None) -> HorizonRule:
    """Return a horizon rule with inferred columns. A column that is not found is `None`."""
    time_columns = [
        column
        for column in table.columns
        if _is_time_column(column) and not _has_matching_name(column, _BIRTH_OR_SCHOOL_PATTERN)
    ]
    exit_columns = [
        column
        for column in time_columns
        if _has_matching_name(column, DROPOUT_PATTERN, AMBIGUOUS_DROPOUT_PATTERN, _END_PATTERN)
    ]
    entry_columns = [
        column
        for column in time_columns
        if column not in exit_columns and _has_matching_name(column, ENTRY_PATTERN)
    ]
    entry_column = (
        term_column if term_column in entry_columns or not entry_columns else entry_columns[0]
    )
    # Prefer a name that means dropout, then the same type (term or date) as the entry column.
    exit_columns.sort(
        key=lambda column: (
            not _has_matching_name(column, DROPOUT_PATTERN, AMBIGUOUS_DROPOUT_PATTERN),
            column.column_type != _get_column_type(entry_column),
        )
    )
    exit_column = next(iter(exit_columns), None)
    rule = HorizonRule(
        term=_get_column_name(entry_column),
        exit=_get_column_name(exit_column),
        status=_get_column_name(_find_status_column(table, exit_column)),
    )
    return populate_status_lists(rule, table)


def suggest_history_rule(
    table: Table, student_column: Column | None, term_column: Column | None
) -> HistoryRule:
    """Return a history rule with inferred columns. A column that is not found is `None`."""
    time_columns = [
        term_column,
        *(
            column
            for column in table.columns
            if _is_time_column(column) and not _has_matching_name(column, _BIRTH_OR_SCHOOL_PATTERN)
        ),
    ]
    if student_column:
        # Unlike the cohort, the term column of a history varies within a student.
        term_column = max(
            filter(None, time_columns),
            key=lambda column: _measure_terms_per_student(student_column, column)[0],
            default=None,
        )
    rule = HistoryRule(
        student=_get_column_name(student_column),
        term=_get_column_name(term_column),
        status=_get_column_name(_find_status_column(table) or _find_registration_flag(table)),
        programme=_get_column_name(find_programme_column(table)),
    )
    rule = populate_status_lists(rule, table)
    has_meanings = rule.graduated or rule.left or rule.exited or rule.unknown
    return rule if has_meanings else rule.model_copy(update={"status": None})


def supports_every_term(table: Table, rule: HorizonRule | HistoryRule) -> bool:
    """Return whether `table` spans enough terms to test an every-term model on later ones.

    A register must also have students who are still enrolled.
    """
    term_column = table.find_column(rule.term_column_name)
    if term_column is None:
        return False
    if isinstance(rule, HorizonRule):
        status_column, exit_column = map(table.find_column, (rule.status or "", rule.exit or ""))
        if status_column is None or exit_column is None:
            return False
        ended_mask = match_rows(status_column, rule.left + rule.moved + rule.graduated, False)
        if not (exit_column.missing_mask & ~ended_mask).any():
            return False
    try:
        calendar = build_calendar([term_column], TermConfig(), flag_low_enrolment)
    except InputError:
        return False
    pending_count = rule.absent if isinstance(rule, HistoryRule) else 1
    return len(calendar.counted_term_names) >= _MIN_PER_TERM_COUNT + pending_count


def find_degree_column(columns: Sequence[Column]) -> Column | None:
    """Return the column of terms or dates that is named like a degree and blank for some rows."""
    candidates = (
        column
        for column in columns
        if column.column_type in (ColumnType.TERM, ColumnType.DATE)
        and is_degree_name(column.name)
        and column.missing_mask.any()
    )
    return next(candidates, None)


def is_degree_name(name: str) -> bool:
    words = normalize_words(name)
    return bool(_DEGREE_PATTERN.search(words) or GRADUATION_PATTERN.search(words)) and not (
        _OTHER_DEGREE_PATTERN.search(words) or _BIRTH_OR_SCHOOL_PATTERN.search(words)
    )


def _find_registration_flag(table: Table) -> Column | None:
    """Return the yes/no column that says whether the student is registered in the row's term."""
    candidates = (
        column
        for column in table.columns
        if len(column.values.levels) == 2
        and matches_only(normalize_words(column.name), _REGISTERED_PATTERN)
        and None not in parse_boolean_levels(column.values.levels)
    )
    return next(candidates, None)


def is_enrolment_history(table: Table, rule: HistoryRule) -> bool:
    """Return whether at least 40% of the students have rows in more than one term."""
    student_column = table.find_column(rule.student or "")
    term_column = table.find_column(rule.term or "")
    if student_column is None or term_column is None:
        return False
    return _measure_terms_per_student(student_column, term_column)[1] >= 0.4


def find_programme_column(table: Table) -> Column | None:
    """Return the first categorical column that is named like a programme, or `None`.

    A column of codes gives way to a column that holds the name of each code.
    """
    candidates = [
        column
        for column in table.columns
        if column.column_type is ColumnType.CATEGORY
        and 1 < len(column.values.levels) <= _MAX_PROGRAMME_COUNT
        and _has_matching_name(column, PROGRAMME_PATTERN)
        and matches_only(
            normalize_words(column.name), PROGRAMME_PATTERN, _PROGRAMME_QUALIFIER_PATTERN
        )
    ]
    if not candidates or not _has_codes(candidates[0]):
        return next(iter(candidates), None)
    name_columns = (
        column
        for column in candidates
        if not _has_codes(column) and _has_one_name_per_code(candidates[0], column)
    )
    return next(name_columns, candidates[0])


def _has_codes(column: Column) -> bool:
    """Return whether `column` is named as a code, or most levels are abbreviations or numbered."""
    levels = column.values.levels
    code_count = sum(
        " " not in level and (len(level) <= 4 or any(map(str.isdigit, level))) for level in levels
    )
    return _has_matching_name(column, _CODE_PATTERN) or 2 * code_count > len(levels)


def _has_one_name_per_code(code_column: Column, name_column: Column) -> bool:
    """Return whether the columns correspond, but for a few renamed programmes or shared names."""
    pair_codes = factorize_combinations([code_column.values.codes, name_column.values.codes])
    code_count, name_count = len(code_column.values.levels), len(name_column.values.levels)
    pair_count = len(np.unique(pair_codes[~code_column.missing_mask]))
    return pair_count <= 1.2 * code_count and 2 * name_count >= code_count


def _measure_terms_per_student(student_column: Column, term_column: Column) -> tuple[float, float]:
    """Return the mean number of terms per student, and the fraction with more than one.

    The mean is reduced by 0.5 for a date column, so that a term column ranks first. Returns (0, 0)
    if `term_column` cannot be the term of a history.
    """
    present_mask = ~student_column.missing_mask & ~term_column.missing_mask
    if not present_mask.any():
        return 0, 0
    student_codes = student_column.values.codes[present_mask]
    pair_codes = factorize_combinations([student_codes, term_column.values.codes[present_mask]])
    term_counts = np.bincount(student_codes[np.unique(pair_codes, return_index=True)[1]])
    term_counts = term_counts[term_counts > 0]
    # Reject exit columns, which are often blank, and dates that vary by row but are not terms.
    if present_mask.mean() < 0.8 or (
        term_column.column_type is ColumnType.DATE
        and not _has_matching_name(term_column, ENTRY_PATTERN)
    ):
        return 0, 0
    date_penalty = 0.5 * (term_column.column_type is ColumnType.DATE)
    return float(term_counts.mean()) - date_penalty, float((term_counts > 1).mean())


def _find_status_column(table: Table, exit_column: Column | None = None) -> Column | None:
    """Return the column of enrolment statuses, or `None`.

    Candidates rank by agreement with `exit_column`, then by not being named as a kind of admission,
    then by presence in every stacked source, and then by their keywords.
    """
    source_count = len(np.unique(table.source_indices))
    rank_by_column = {}
    for column in table.columns:
        if (
            column.column_type is not ColumnType.CATEGORY
            or not _has_low_cardinality(column)
            or column.derived_from
        ):
            continue
        statuses = set(_infer_level_statuses(column.values.levels)) - {None}
        name_patterns = (STATUS_PATTERN, DROPOUT_PATTERN, AMBIGUOUS_DROPOUT_PATTERN)
        keyword_score = len(statuses) + matches_only(normalize_words(column.name), *name_patterns)
        if not (statuses or _has_matching_name(column, STATUS_PATTERN)):
            continue
        agreement = measure_exit_agreement(column, exit_column) if exit_column else None
        is_admission = _has_matching_name(column, _ADMISSION_PATTERN)
        if agreement is None:
            is_candidate = keyword_score > 1
        elif agreement < _MAX_UNRELATED_AGREEMENT:
            # Most leavers may lack their exit, so a column that is plainly the status is kept.
            is_candidate = keyword_score > 1 and EnrolmentStatus.ENROLLED in statuses
        else:
            is_candidate = keyword_score > 1 or agreement >= _MIN_CLOSE_AGREEMENT
        if is_candidate:
            rank_by_column[column] = (
                (agreement or 0) >= _MIN_AGREEMENT,
                not is_admission,
                len(np.unique(table.source_indices[~column.missing_mask])) == source_count,
                keyword_score,
                agreement or 0,
            )
    return max(rank_by_column, key=rank_by_column.__getitem__, default=None)


def _is_time_column(column: Column) -> bool:
    """Return whether `column` holds terms, dates or years."""
    if column.column_type in (ColumnType.TERM, ColumnType.DATE):
        return True
    levels = column.values.levels
    has_only_years = 0 < len(levels) <= 60 and all(
        level.isdigit() and 1970 <= int(level) <= 2069 for level in levels
    )
    return has_only_years and column.column_type in (ColumnType.NUMBER, ColumnType.CATEGORY)


def _has_low_cardinality(column: Column) -> bool:
    return len(column.values.levels) <= _MAX_STATUS_COUNT


def _has_matching_name(column: Column, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.search(normalize_words(column.name)) for pattern in patterns)


def _get_column_type(column: Column | None) -> ColumnType | None:
    return column.column_type if column else None


def _get_column_name(column: Column | None) -> str | None:
    return column.name if column else None
