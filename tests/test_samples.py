import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

from engine.outcomes.suggestions.column_rules import suggest_column_rule
from engine.tables.table import SYNTHETIC_MARK
from resources import samples
from tests.engine.outcomes.labelling_helpers import label_rows, load_sample
from tests.files import ROOT
from tools.samples.__main__ import write_samples

SAMPLE_DIRECTORY = ROOT / "resources" / "samples"
SAMPLE_NAMES = ("survey", "first_year", "school")


def read_cells(path):
    workbook = CalamineWorkbook.from_path(path)
    return {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in workbook.sheet_names
    }


def read_sample_frame(name):
    return pd.read_excel(SAMPLE_DIRECTORY / f"{name}.xlsx", engine="openpyxl")


def test_committed_samples_equal_generator_output(tmp_path):
    write_samples(tmp_path)
    for name in (*SAMPLE_NAMES, "register"):
        assert read_cells(SAMPLE_DIRECTORY / f"{name}.xlsx") == read_cells(
            tmp_path / f"{name}.xlsx"
        )
        committed_path, generated_path = (
            directory / f"{name}.json" for directory in (SAMPLE_DIRECTORY, tmp_path)
        )
        assert json.loads(committed_path.read_bytes()) == json.loads(generated_path.read_bytes())


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_sample_is_marked_synthetic_and_its_outcome_rule_is_suggested(name):
    table, config = load_sample(name)
    assert samples.SYNTHETIC_MARK == SYNTHETIC_MARK
    assert table.is_synthetic
    assert re.search(
        "synthetic|sintéticos",
        list(read_cells(SAMPLE_DIRECTORY / f"{name}.xlsx").values())[1][0][0],
    )
    assert suggest_column_rule(table) == config.outcome
    assert all(table.find_column(column) for column in config.columns)


def test_survey_sample_has_published_label_counts():
    outcome = label_rows(*load_sample("survey"))
    event_counts = {key: int(variant.labels.sum()) for key, variant in outcome.variants.items()}
    assert event_counts == {"literal": 235, "positional": 256, "audited": 256}
    assert (len(outcome.labels), outcome.changed_mask.sum()) == (333, 21)
    total_counts, pattern_counts = (
        np.bincount(grouping.codes).tolist() for grouping in outcome.groupings
    )
    assert total_counts == [288, 20, 25]
    assert sorted(pattern_counts, reverse=True) == [256, 20, 16, 15, 10, 9, 6, 1]


def test_survey_sample_auc_approximates_published_auc():
    predictors = pd.get_dummies(read_sample_frame("survey").iloc[:, 1:-1])
    labels = label_rows(*load_sample("survey")).labels
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    scores = cross_val_score(LogisticRegression(), predictors, labels, scoring="roc_auc", cv=folds)
    assert scores.mean() == pytest.approx(0.67, abs=0.02)


def test_first_year_and_school_samples_have_published_shapes():
    first_year, school = read_sample_frame("first_year"), read_sample_frame("school")
    assert first_year.shape == (3000, 2 + 26 + 1)
    assert first_year["Entry term"].nunique() == 5
    assert school.shape == (2000, 1 + 25 + 1)
    assert Counter(school["Situação"]) == {"Evadido": 90, "Matriculado": 1910}
