"""Left joins that never multiply rows, and suggestion of join keys."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from engine.api.table_provenance import JoinReport
from engine.config.patches import create_fix
from engine.config.study import ColumnType, JoinConfig
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, IntArray, take_with_fill
from engine.tables.cells import MAX_LISTED_ITEMS, MAX_QUOTED_VALUES, factorize_values, quote_texts
from engine.tables.combining.assembly import RawTable, factorize_combinations
from engine.tables.inference.name_hints import NameHints
from engine.tables.inference.raw_column import RawColumn
from engine.tables.inference.typed_column import TypedColumnResult
from engine.tables.layout.header import deduplicate_names
from engine.tables.parsing.keys import normalize_key
from engine.tables.parsing.terms import parse_terms
from engine.tables.readers import limits
from engine.tables.table import MISSING_CODE, Column

# Parses a key column with the `ColumnConfig` of the column named by the second argument.
type KeyColumnParser = Callable[[RawColumn, str], TypedColumnResult]
_MAX_KEY_COLUMN_COUNT = 5


def join_tables(
    left: RawTable,
    right: RawTable,
    join_config: JoinConfig,
    join_index: int,
    parse_key_column: KeyColumnParser,
) -> RawTable:
    """Return `left` with the non-key columns of `right` appended, matched on `join_config.keys`.

    `join_index` is the index of `join_config` in `StudyConfig.joins`, used in suggested fixes. An
    unmatched row gets blank cells and row number 0 in the added columns, or is excluded if
    `join_config.drop_unmatched` is set.

    Raise `InputError` if a key column is absent, no row matches, the result exceeds the size
    limits, or a key has different rows in `right` and `join_config.repeated_keys` is "refuse".
    """
    source_label = right.provenance.regions[0].source_label
    key_pairs = [
        (left.get_column(left_name), right.get_column(right_name))
        for left_name, right_name in join_config.keys
    ]
    parsed_pairs = [
        (parse_key_column(left_key, left_key.name), parse_key_column(right_key, left_key.name))
        for left_key, right_key in key_pairs
    ]
    left_codes, right_codes = encode_join_keys(
        [(left_result.column, right_result.column) for left_result, right_result in parsed_pairs]
    )
    right_matched_mask = np.isin(right_codes, left_codes) & (right_codes != MISSING_CODE)
    findings = _check_duplicate_keys(
        right,
        right_codes,
        right_matched_mask,
        [pair[1] for pair in key_pairs],
        join_config,
        join_index,
    )
    # An open question about parsing a right key column affects every column that the join adds.
    key_questions = [
        finding
        for _left_result, right_result in parsed_pairs
        for finding in right_result.findings
        if finding.severity is Severity.QUESTION
    ]

    candidate_indices = np.flatnonzero(right_matched_mask)
    right_index_by_key = np.full(max(left_codes.max(), right_codes.max()) + 2, MISSING_CODE)
    if join_config.repeated_keys == "last":
        candidate_indices = candidate_indices[::-1]
    matched_keys, first_indices = np.unique(right_codes[candidate_indices], return_index=True)
    right_index_by_key[matched_keys] = candidate_indices[first_indices]
    right_indices = right_index_by_key[left_codes]
    unmatched_mask = right_indices == MISSING_CODE
    report = JoinReport(
        int((~unmatched_mask).sum()),
        int(unmatched_mask.sum()),
        int((~right_matched_mask).sum()),
        _format_example_keys([pair[0] for pair in key_pairs], unmatched_mask),
        _format_example_keys([pair[1] for pair in key_pairs], ~right_matched_mask),
    )
    if unmatched_mask.all():
        message = _(
            "No row of “{source}” matches the table on {keys}. Choose columns that hold the same "
            "values in both.",
            source=source_label,
            keys=quote_texts(left_name for left_name, _right_name in join_config.keys),
        )
        raise create_input_error(FindingCode.NOTHING_MATCHED, message)
    if unmatched_mask.any() and not join_config.drop_unmatched:
        findings.append(_create_unmatched_finding(left, unmatched_mask, source_label, join_index))

    value_columns = [
        column
        for column in right.columns
        if all(column is not right_key for _left_key, right_key in key_pairs)
    ]
    added_names = deduplicate_names(
        (column.name for column in value_columns), (column.name for column in left.columns)
    )
    limits.check_table_size(source_label, len(left), len(left.columns) + len(added_names))
    provenance = right.provenance.take_rows(right_indices)
    provenance = replace(
        provenance, row_numbers=np.where(unmatched_mask, 0, provenance.row_numbers)
    )
    added_columns = [
        replace(
            column,
            name=name,
            cells=column.cells.take_rows(right_indices),
            provenance=provenance,
            is_added=True,
        )
        for name, column in zip(added_names, value_columns, strict=True)
    ]
    new_name_by_old = {
        column.name: new_name for column, new_name in zip(value_columns, added_names, strict=True)
    }
    findings += [
        replace(question, columns=(*question.columns, *added_names)) for question in key_questions
    ]
    findings += [
        replace(finding, columns=tuple(new_name_by_old.get(name, name) for name in finding.columns))
        for finding in right.findings
    ]
    joined_table = replace(
        left,
        columns=(*left.columns, *added_columns),
        join_reports=(*left.join_reports, report),
        findings=(*left.findings, *findings),
    )
    if not join_config.drop_unmatched:
        return joined_table
    return joined_table.exclude_rows(
        unmatched_mask, "unmatched_rows", _("No match in the joined table")
    )


def suggest_join_keys(
    left_columns: Sequence[Column], right_columns: Sequence[Column]
) -> tuple[tuple[str, str], ...]:
    """Return (left name, right name) key pairs that distinguish the rows of the right table.

    Pairs are selected greedily, identifiers first, until no further pair adds distinct keys. The
    result is empty if no pair of columns has enough values in common.
    """
    left_columns_by_name = {normalize_text(column.name): column for column in left_columns}
    pairs = [
        (left_columns_by_name[normalize_text(column.name)], column)
        for column in right_columns
        if normalize_text(column.name) in left_columns_by_name
    ]
    paired_names = {column.name for _left_column, column in pairs}
    pairs += [
        (left_column, right_column)
        for right_column in right_columns
        if _is_identifier_column(right_column) and right_column.name not in paired_names
        for left_column in filter(_is_identifier_column, left_columns)
    ]
    left_row_count = len(left_columns[0].values.codes)
    encoded_pairs = [(pair, _factorize_key_pair(*pair)) for pair in pairs]
    overlaps = {
        pair: _compute_overlap_coefficient(codes[:left_row_count], codes[left_row_count:])
        for pair, codes in encoded_pairs
    }
    candidates = [(pair, codes) for pair, codes in encoded_pairs if overlaps[pair] >= 0.3]
    selected_pairs: list[tuple[tuple[Column, Column], IntArray]] = []

    def count_distinct_keys(extra_pairs: Sequence[tuple[tuple[Column, Column], IntArray]]) -> int:
        return len(
            np.unique(
                factorize_combinations(
                    codes[left_row_count:] for _pair, codes in (*selected_pairs, *extra_pairs)
                )
            )
        )

    def score_candidate(
        candidate: tuple[tuple[Column, Column], IntArray],
    ) -> tuple[bool, int, float]:
        is_primary_identifier = not selected_pairs and any(map(_is_identifier_column, candidate[0]))
        return is_primary_identifier, count_distinct_keys([candidate]), overlaps[candidate[0]]

    while candidates and len(selected_pairs) < _MAX_KEY_COLUMN_COUNT:
        best_candidate = max(candidates, key=score_candidate)
        if selected_pairs and count_distinct_keys([best_candidate]) == count_distinct_keys([]):
            break
        selected_pairs.append(best_candidate)
        # A grade or a comment does not identify a row, even if both tables have a column of that
        # name.
        candidates = [
            (pair, codes)
            for pair, codes in candidates
            if set(pair).isdisjoint(best_candidate[0]) and _is_secondary_key_candidate(pair[1])
        ]
    # Always include a shared term column, so that a student's row is not joined to a row of another
    # term.
    selected_pairs += [
        (pair, codes) for pair, codes in candidates if _is_pair_of_type(pair, ColumnType.TERM)
    ][:1]
    return tuple(
        (left_column.name, right_column.name)
        for (left_column, right_column), _codes in selected_pairs
    )


def _is_identifier_column(column: Column) -> bool:
    return (
        column.column_type is ColumnType.IDENTIFIER or NameHints(column.name).is_student_identifier
    )


def _is_secondary_key_candidate(column: Column) -> bool:
    has_no_fractions = column.numbers is None or not (column.numbers % 1 > 0).any()
    return (
        has_no_fractions
        and column.column_type is not ColumnType.TEXT
        and not NameHints(column.name).is_quantity
    )


def _is_pair_of_type(column_pair: tuple[Column, Column], column_type: ColumnType) -> bool:
    return all(column.column_type is column_type for column in column_pair)


def _compute_overlap_coefficient(left_codes: IntArray, right_codes: IntArray) -> float:
    """Return the number of shared keys divided by the distinct key count of the smaller side."""
    left_keys = np.unique(left_codes[left_codes != MISSING_CODE])
    right_keys = np.unique(right_codes[right_codes != MISSING_CODE])
    return len(np.intersect1d(left_keys, right_keys)) / max(min(len(left_keys), len(right_keys)), 1)


def _factorize_key_pair(left_column: Column, right_column: Column) -> IntArray:
    """Return codes for the left rows followed by the right rows, equal where keys are equal."""
    column_types = {left_column.column_type, right_column.column_type}
    keys: list[Hashable] = []
    code_arrays = []
    for column in (left_column, right_column):
        # Compare columns of different types by their raw text, so that parsing loses no key.
        values = column.values if len(column_types) == 1 else column.raw_values
        texts = list(values.levels)
        terms = parse_terms(texts) if ColumnType.TERM in column_types else [None] * len(texts)
        missing_mask = (
            values.codes == MISSING_CODE if column.numbers is not None else column.missing_mask
        )
        code_arrays.append(np.where(missing_mask, MISSING_CODE, values.codes + len(keys)))
        keys += [term or normalize_key(text) for term, text in zip(terms, texts, strict=True)]
    return take_with_fill(factorize_values(keys)[0], np.concatenate(code_arrays), MISSING_CODE)


def encode_join_keys(column_pairs: Sequence[tuple[Column, Column]]) -> tuple[IntArray, IntArray]:
    """Return the key code of each left row and of each right row, equal where rows match.

    `column_pairs` holds (left, right) key columns. A row with any key missing gets `MISSING_CODE`.
    """
    code_arrays = [_factorize_key_pair(*pair) for pair in column_pairs]
    missing_mask = np.any([codes == MISSING_CODE for codes in code_arrays], axis=0)
    key_codes = np.where(missing_mask, MISSING_CODE, factorize_combinations(code_arrays))
    left_row_count = len(column_pairs[0][0].missing_mask)
    return key_codes[:left_row_count], key_codes[left_row_count:]


def _check_duplicate_keys(
    right: RawTable,
    key_codes: IntArray,
    matched_mask: BoolArray,
    key_columns: Sequence[RawColumn],
    join_config: JoinConfig,
    join_index: int,
) -> list[Finding]:
    """Report matched keys that have different rows in `right`, which would multiply students.

    Exact duplicates of a row are harmless and are not reported. Raise `InputError` instead of
    returning a finding if `join_config.repeated_keys` is "refuse".
    """
    if not matched_mask.any() or np.bincount(key_codes[matched_mask]).max() == 1:
        return []
    value_codes = (
        column.cells.to_categorical().codes
        for column in right.columns
        if all(column is not key_column for key_column in key_columns)
    )
    distinct_row_indices = np.unique(
        factorize_combinations([key_codes, *value_codes]), return_index=True
    )[1]
    repeated_keys = np.flatnonzero(
        np.bincount(key_codes[distinct_row_indices[matched_mask[distinct_row_indices]]]) > 1
    )
    if not len(repeated_keys):
        return []
    row_mask = np.isin(key_codes, repeated_keys)
    source_label = right.provenance.regions[0].source_label
    row_addresses = tuple(
        map(right.provenance.format_address, np.flatnonzero(row_mask)[:MAX_LISTED_ITEMS].tolist())
    )
    if join_config.repeated_keys != "refuse":
        message = ngettext(
            "{count} key has several different rows in “{source}”. Only one of them was used.",
            "{count} keys have several different rows in “{source}”. One row of each was used.",
            len(repeated_keys),
            source=source_label,
        )
        return [Finding(FindingCode.REPEATED_KEYS, Severity.INFO, message, cells=row_addresses)]
    message = ngettext(
        "{count} key has several different rows in “{source}”: {keys}. Joining would count that "
        "student more than once. Add a key column, such as the term, or use only one of the rows.",
        "{count} keys have several different rows in “{source}”, such as {keys}. Joining would "
        "count those students more than once. Add a key column, such as the term, or use only one "
        "row of each.",
        len(repeated_keys),
        source=source_label,
        keys=quote_texts(_format_example_keys(key_columns, row_mask)[:MAX_QUOTED_VALUES]),
    )
    fixes = (
        create_fix(
            _("Use the first row of each"), {"joins": {join_index: {"repeated_keys": "first"}}}
        ),
        create_fix(
            _("Use the last row of each"), {"joins": {join_index: {"repeated_keys": "last"}}}
        ),
    )
    raise InputError(
        Finding(FindingCode.REPEATED_KEYS, Severity.ERROR, message, (), row_addresses, fixes)
    )


def _create_unmatched_finding(
    left: RawTable, unmatched_mask: BoolArray, source_label: str, join_index: int
) -> Finding:
    message = ngettext(
        "{count} row has no match in “{source}”, so the columns from there are missing for it.",
        "{count} rows have no match in “{source}”, so the columns from there are missing for them.",
        int(unmatched_mask.sum()),
        source=source_label,
    )
    row_addresses = tuple(
        map(
            left.provenance.format_address,
            np.flatnonzero(unmatched_mask)[:MAX_LISTED_ITEMS].tolist(),
        )
    )
    fix = create_fix(_("Leave these rows out"), {"joins": {join_index: {"drop_unmatched": True}}})
    return Finding(FindingCode.UNMATCHED_ROWS, Severity.WARNING, message, (), row_addresses, (fix,))


def _format_example_keys(key_columns: Sequence[RawColumn], row_mask: BoolArray) -> tuple[str, ...]:
    """Return up to `MAX_LISTED_ITEMS` distinct keys from the first rows in `row_mask`."""
    row_indices = np.flatnonzero(row_mask)[: 10 * MAX_LISTED_ITEMS].tolist()
    keys = (
        " / ".join(column.cells.get_text(row_index).strip() for column in key_columns)
        for row_index in row_indices
    )
    return tuple(dict.fromkeys(keys))[:MAX_LISTED_ITEMS]
