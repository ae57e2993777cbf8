"""Encoding of a new cohort's cells with the study's level codes."""

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.pipeline.dataset import Feature
from engine.tables.arrays import FloatArray
from engine.tables.parsing.keys import normalize_key
from engine.tables.parsing.markers import parse_boolean_values
from engine.tables.table import MISSING_CODE, Column, Table


def encode_cohort_values(
    feature: Feature, study_table: Table, cohort_table: Table
) -> FloatArray | None:
    """Return the values of `feature` for each row of `cohort_table`, with NaN for missing.

    Unseen levels get codes after the study's last. The result is None if the cohort lacks the
    column, or if the feature is numeric and the cohort's column is not.
    """
    study_column = study_table.get_column(feature.name)
    cohort_column = cohort_table.find_column(feature.name)
    if cohort_column is None:
        question_column = study_column.derived_from and cohort_table.find_column(
            study_column.derived_from
        )
        # An option that no student of this cohort selected has no derived column.
        return (
            np.where(
                question_column.missing_mask,
                np.nan,
                _build_level_code_lookup(study_column).get("no", np.nan),
            )
            if question_column
            else None
        )
    if feature.levels is None:
        return None if cohort_column.numbers is None else cohort_column.numbers.astype(np.float64)
    codes_by_key, levels = _build_level_code_lookup(study_column), cohort_column.values.levels
    booleans = parse_boolean_values(set(map(normalize_text, levels)))
    unseen_codes: dict[str, int] = {}
    # Match each raw spelling, since the study may know only one of a level's spellings.
    raw_codes, first_row_indices = np.unique(cohort_column.raw_values.codes, return_index=True)
    study_codes = np.full(len(raw_codes), np.nan)
    for spelling_index, row_index in enumerate(first_row_indices.tolist()):
        level = cohort_column.values.get_text(row_index)
        raw_text = cohort_column.raw_values.get_text(row_index)
        keys = (
            normalize_key(raw_text),
            normalize_key(level),
            _get_boolean_key(booleans.get(normalize_text(level))),
        )
        study_code = next((codes_by_key[key] for key in keys if key in codes_by_key), None)
        if study_code is not None:
            study_codes[spelling_index] = study_code
        elif level:
            study_codes[spelling_index] = unseen_codes.setdefault(
                level, len(feature.levels) + len(unseen_codes)
            )
    values: FloatArray = study_codes[np.searchsorted(raw_codes, cohort_column.raw_values.codes)]
    return values


def _build_level_code_lookup(column: Column) -> dict[str, int]:
    """Map each normalized spelling in the study's `column` to its level code."""
    levels = column.values.levels
    code_pairs = np.unique(
        np.column_stack([column.raw_values.codes, column.values.codes]), axis=0
    ).tolist()
    booleans = parse_boolean_values(set(map(normalize_text, levels)))
    return {
        **{
            _get_boolean_key(booleans[normalize_text(name)]): code
            for code, name in enumerate(levels)
            if normalize_text(name) in booleans
        },
        **{
            normalize_key(
                "" if raw_code == MISSING_CODE else column.raw_values.levels[raw_code]
            ): level_code
            for raw_code, level_code in code_pairs
            if level_code != MISSING_CODE
        },
        **{normalize_key(name): code for code, name in enumerate(levels)},
    }


def _get_boolean_key(value: bool | None) -> str:
    return {True: "yes", False: "no", None: "\0"}[value]
