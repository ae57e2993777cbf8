"""Helpers that run small tables through the data pipeline and inspect the `PreparedData`.

A `frame` argument is anything that `pandas.DataFrame` accepts.
"""

from uuid import uuid4

import pandas as pd

from engine.config.study import ColumnRole, StudyConfig
from tests.study_driver import prepare_data

LABEL_NAMES = {1: "left", 0: "stayed", -1: "unknown"}


def write_source(directory, frame):
    """Write `frame` to a new CSV file and return its `SourceConfig` fields as a dict."""
    path = directory / f"{uuid4().hex}.csv"
    pd.DataFrame(frame).to_csv(path, index=False)
    return {"path": str(path), "first_row": 1, "header_rows": 1}


def create_frame_config(directory, frame, **config_fields):
    """Write `frame` to a new CSV file and return a `StudyConfig` with that source."""
    return StudyConfig.model_validate({"source": write_source(directory, frame), **config_fields})


def prepare_frame(directory, frame, **config_fields):
    """Write `frame` to a new CSV file and return its `PreparedData`."""
    return prepare_data(create_frame_config(directory, frame, **config_fields))


def get_column_texts(prepared_data, column_name):
    values = prepared_data.table.get_column(column_name).values
    return [values.get_text(row_index) for row_index in range(len(prepared_data.table))]


def get_labels_by_key(prepared_data, *column_names):
    """Return each row's label name, keyed by its texts in `column_names` joined with spaces."""
    keys = zip(*(get_column_texts(prepared_data, name) for name in column_names), strict=True)
    labels = prepared_data.outcome.labels.tolist()
    return {" ".join(key): LABEL_NAMES[label] for key, label in zip(keys, labels, strict=True)}


def count_outcomes_by_term(prepared_data):
    """Return `(event count, labelled row count)` for each term that has a known label."""
    (term_column_name,) = prepared_data.check_report.get_column_names(ColumnRole.TERM)
    terms = get_column_texts(prepared_data, term_column_name)
    frame = pd.DataFrame({"term": terms, "label": prepared_data.outcome.labels})
    labels_by_term = frame[frame.label >= 0].groupby("term").label
    return {term: (int(labels.sum()), len(labels)) for term, labels in labels_by_term}


def get_finding_codes(prepared_data):
    return {finding.code for finding in prepared_data.findings}


def count_excluded_rows(prepared_data):
    """Return the number of excluded student rows by exclusion code."""
    exclusions = (*prepared_data.table.excluded_rows, *prepared_data.outcome.excluded_rows)
    return {
        exclusion.code: exclusion.row_count for exclusion in exclusions if exclusion.is_student_data
    }
