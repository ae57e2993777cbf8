"""Synthetic files with a known truth, and a way to run a study on them."""

import pandas as pd

from engine.core.messages import render_text
from tests.files import ROOT
from tests.students import create_study_config
from tests.study_driver import StudyDriver

CASE_DIRECTORY = ROOT / "tests" / "data" / "verdicts"
CASE_OUTCOME = {"rule": "values", "column": "Dropout", "positive": ["Yes"]}
CASE_FLAGS = ["--outcome", "Dropout", "--positive", "Yes", "--confirm-timing"]


def read_case(name):
    return pd.read_csv(CASE_DIRECTORY / f"{name}.csv")


def run_case(frame, directory, protocol_name="quick", models=("logistic_regression",), **patch):
    """Return the driver of a finished study of `frame`, whose outcome is the column Dropout."""
    protocol = {"name": protocol_name, "models": models, "repeats": 1}
    config = create_study_config(
        frame, directory, outcome=CASE_OUTCOME, timing_confirmed=True, protocol=protocol, **patch
    )
    driver = StudyDriver(config)
    driver.run_status = driver.run_study()
    return driver


def find_section(report, key):
    return next(section for section in report.sections if section.key == key)


def list_headings(sections):
    """Return the English title of every table and chart in `sections`, and of their columns."""
    blocks = [getattr(block, "table", block) for section in sections for block in section.blocks]
    return [
        render_text(item.title)
        for table in blocks
        if hasattr(table, "columns")
        for item in (table, *table.columns)
    ]
