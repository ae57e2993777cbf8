"""Helpers that run the checks on small synthetic tables."""

import numpy as np

from engine.checks.review import find_term_column, run_checks
from tests.engine.outcomes.labelling_helpers import create_values_rule, label_rows, load_columns

ROW_COUNT = 200
EVENT_MASK = np.arange(ROW_COUNT) % 4 == 0


def sample_levels(levels, seed=0, row_count=ROW_COUNT):
    """Return `row_count` uniform draws from `levels`; an integer means `range(levels)`."""
    return np.random.default_rng(seed).choice(levels, row_count).tolist()


def load_with_outcome(directory, cells, event_mask=EVENT_MASK, **config_fields):
    """Return `(table, config)` for `cells`, a random predictor "Mark" and an outcome "Dropout"."""
    marks = np.random.default_rng(99).normal(60, 10, len(event_mask)).round(2)
    cells = {"Mark": marks, **cells, "Dropout": np.where(event_mask, "yes", "no")}
    rule = create_values_rule("Dropout", "yes")
    return load_columns(directory, cells, outcome=rule, **config_fields)


def build_check_arguments(table, config):
    """Label `table` and return `(table, outcome, config)`."""
    return table, label_rows(table, config, find_term_column(table, config)), config


def check_table(table, config):
    """Label `table` and return its `CheckReport`."""
    return run_checks(*build_check_arguments(table, config))


def filter_findings(report, code):
    return [finding for finding in report.findings if finding.code == code]


def get_suspected_leaks(report):
    """Return the names of the columns that are suspected leaks."""
    return [name for name, plan in report.column_plans.items() if plan.is_suspected_leak]
