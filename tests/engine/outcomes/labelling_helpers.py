"""Helpers that load small tables with `TableLoader` and label them without `DataPipeline`."""

import csv
import json
from uuid import uuid4

import numpy as np

from engine.config.study import StudyConfig
from engine.outcomes.labelling import label_population
from engine.outcomes.population.population import Population
from engine.outcomes.population.units import UnitAssignments
from engine.tables.loader import TableLoader
from engine.tables.table import MISSING_CODE
from tests.files import ROOT


def load_file(path, **config_fields):
    """Return `(table, config)` for the file at `path`."""
    config = StudyConfig.model_validate({"source": {"path": str(path)}, **config_fields})
    return TableLoader().load_table(config), config


def load_sample(name):
    """Return `(table, config)` for the bundled sample `name`."""
    path = ROOT / "resources" / "samples" / f"{name}.xlsx"
    return load_file(path, **json.loads(path.with_suffix(".json").read_bytes()))


def load_columns(directory, cells, **config_fields):
    """Write `cells`, a dict of values by column name, as CSV and return `(table, config)`."""
    path = directory / f"{uuid4().hex}.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([list(cells), *zip(*cells.values(), strict=True)])
    source = {"path": str(path), "first_row": 1, "header_rows": 1}
    return load_file(path, source=source, **config_fields)


def create_values_rule(column_name, *positive, unknown=()):
    """Return the fields of a `ValuesRule` as a dict."""
    return {"rule": "values", "column": column_name, "positive": positive, "unknown": unknown}


def generate_student_ids(student_count):
    return [f"S{index:05}" for index in range(student_count)]


def label_rows(table, config, term_column=None):
    """Return the `Outcome` of `table`, with every row included as a separate unit."""
    row_indices = np.arange(len(table))
    term_indices = np.full(len(table), MISSING_CODE)
    units = UnitAssignments(row_indices, row_indices >= 0, row_indices)
    population = Population(table, table, row_indices, term_indices, units, term_indices)
    return label_population(population, config, term_column)
