"""Estimate how often the leak checks report an honest register, and miss a planted leak.

Each synthetic register is written to a file and prepared as a study, as the `run` command does.
"""

import argparse
import csv
import os
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.leak_registers import COLUMN_LEAKS, Cells, Register, generate_register
from benchmarks.simulation import Scenario, compare_models, is_judged_better_than_chance
from engine.analysis.verdict import is_better_than_chance
from engine.config.protocol import ValidationScheme
from engine.config.study import ColumnRole, StudyConfig
from engine.core.finding_codes import FindingCode
from engine.models.registry import DECISION_TREE, LOGISTIC_REGRESSION
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.data_pipeline import DataPipeline
from engine.pipeline.prepared_data import PreparedData
from engine.tables.arrays import FloatArray, IntArray
from engine.tables.source_store import SourceStore
from engine.validation.auc import compute_roc_auc
from engine.validation.worker_pool import JobFailure, run_jobs

_MIN_AUC_GAIN = 0.05
_STRENGTHS = (0.15, 0.3, 0.5, 0.7, 0.95)
_REPEATED_ROWS = "repeated_rows"
_HONEST, _NOISE = "honest", "noise"
_KINDS = (_HONEST, *COLUMN_LEAKS, _REPEATED_ROWS, _NOISE)
# The share of repeated rows that must be grouped with the first row of their student.
_MIN_GROUPED_SHARE = 0.98
# A deep tree memorises repeated rows, and so passes if a split separates them.
_NOISE_SCENARIO = Scenario(
    "",
    is_judged_better_than_chance,
    ValidationScheme.FOLDS,
    model_specs=(
        LOGISTIC_REGRESSION.replace_grid(C=(1,)),
        DECISION_TREE.replace_grid(max_depth=(None,), min_samples_leaf=(1,)),
    ),
)


class Design(StrEnum):
    """How the file records the outcome, and what is predicted."""

    COHORT = "cohort"
    EVERY_TERM = "every term"
    # A yes/no outcome and an entry term, with no timeline.
    UNDATED = "no exit terms"


@dataclass(frozen=True)
class TrialResult:
    design: Design
    # Whether the result was right: no finding, a leak kept out, or noise that does not pass.
    is_correct: bool
    auc_gain: float = 0.0


def prepare_register(
    register: Register, cells: Cells, student_indices: IntArray, design: Design
) -> PreparedData:
    """Prepare a file with a row for each of `student_indices`. `cells` has one item per row."""

    def format_terms(terms: IntArray) -> Any:
        return np.array([f"{2012 + term // 2}-{term % 2 + 1}" for term in terms.tolist()])

    outcome_cells = {"Entry term": format_terms(register.entry_terms)}
    rule: dict[str, Any]
    if design is Design.UNDATED:
        # The newest cohorts have not been followed for two terms.
        outcome_cells["Dropout"] = np.select(
            [register.entry_terms > register.current_term - 2, register.left_mask],
            ["", "Yes"],
            "No",
        )
        rule = {"rule": "values", "column": "Dropout", "positive": ["Yes"]}
    else:
        masks = [register.left_mask, register.graduated_mask]
        exit_terms = format_terms(register.entry_terms + register.term_counts - 1)
        outcome_cells["Status"] = np.select(masks, ["Withdrawn", "Graduated"], "Enrolled")
        outcome_cells["Exit term"] = np.where(masks[0] | masks[1], exit_terms, "")
        rule = {
            "rule": "horizon",
            "term": "Entry term",
            "exit": "Exit term",
            "status": "Status",
            "left": ["Withdrawn"],
            "graduated": ["Graduated"] if register.graduated_mask.any() else [],
            "each_term": design is Design.EVERY_TERM,
        }
    cells = cells | {name: values[student_indices] for name, values in outcome_cells.items()}
    with TemporaryDirectory() as directory:
        path = Path(directory, "register.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = zip(*(values.tolist() for values in cells.values()), strict=True)
            csv.writer(file).writerows([list(cells), *rows])
        config = StudyConfig.model_validate({"source": {"path": str(path)}, "outcome": rule})
        return DataPipeline(SourceStore()).prepare_data(config)


def measure_auc_gain(data: PreparedData, log_odds: FloatArray, signal: FloatArray) -> float:
    """Return the AUC that `signal` adds to the true `log_odds`. Both have one item per file row.

    No model has to discover the signal, so this is about the most that the leak can add.
    """
    labelled_mask = data.outcome.model_labels != UNKNOWN
    labels = data.outcome.model_labels[labelled_mask]
    # The header is row 1.
    values = np.column_stack([log_odds, signal])[data.table.row_numbers[labelled_mask] - 2]
    scores = LogisticRegression(C=100).fit(values, labels).decision_function(values)
    return float(compute_roc_auc(labels, scores) - compute_roc_auc(labels, values[:, 0]))


def repeat_rows(
    register: Register, strength: float, rng: np.random.Generator
) -> tuple[Cells, IntArray]:
    """Give the share `strength` of students 2 to 6 rows, with a subject and a grade in each.

    Return the cells and the student of each row, shuffled. Only 5 or more of the register's
    predictors are kept.
    """
    size = len(register.log_odds)
    row_counts = np.where(rng.random(size) < strength, rng.integers(2, 7, size), 1)
    student_indices = rng.permutation(np.repeat(np.arange(size), row_counts))
    names = rng.choice(list(register.cells), rng.integers(5, len(register.cells) + 1), False)
    cells = {str(name): register.cells[name][student_indices] for name in names}
    cells["Ya"] = rng.choice(list("QRSTUVWX"), len(student_indices))
    cells["Yb"] = rng.normal(rng.normal(3, 0.5, size)[student_indices], 0.5).round(1)
    return cells, student_indices


def run_trial(kind: str, seed: int) -> TrialResult:
    """Simulate one register of `kind`. Designs and strengths rotate with `seed`."""
    rng = np.random.default_rng([_KINDS.index(kind), seed])
    design, strength = tuple(Design)[seed % len(Design)], _STRENGTHS[seed % len(_STRENGTHS)]
    if kind == _NOISE and design is Design.UNDATED:
        # Older cohorts have had longer to leave, so that outcome is not noise.
        design = Design.COHORT
    signal_strength = 0 if kind == _NOISE else rng.uniform(0.3, 2 if kind == _HONEST else 1.2)
    register = generate_register(rng, signal_strength)
    cells = dict(register.cells)
    student_indices: IntArray = np.arange(len(register.log_odds))
    if kind == _REPEATED_ROWS or (kind == _NOISE and seed % 2):
        cells, student_indices = repeat_rows(register, strength, rng)
    elif rng.random() < 0.7:
        cells["Student ID"] = np.char.add("S", (10_000 + student_indices).astype(str))
    if kind in COLUMN_LEAKS:
        leak = COLUMN_LEAKS[kind](register, strength, rng)
        data = prepare_register(register, cells | leak.cells, student_indices, design)
        is_kept_out = data.check_report.column_plans["Leak"].role is not ColumnRole.PREDICTOR
        return TrialResult(
            design, is_kept_out, measure_auc_gain(data, register.log_odds, leak.signal)
        )
    data = prepare_register(register, cells, student_indices, design)
    if kind == _REPEATED_ROWS:
        return _evaluate_grouping(data, register, student_indices, design)
    if kind == _NOISE:
        comparison = compare_models(_NOISE_SCENARIO, data.dataset)
        auc = comparison.preferred_model.metrics["roc_auc"]
        return TrialResult(design, not is_better_than_chance(auc, len(comparison.models)))
    leak_codes = FindingCode.SUSPECTED_LEAK, FindingCode.REPEATED_STUDENTS
    return TrialResult(design, not any(finding.code in leak_codes for finding in data.findings))


def _evaluate_grouping(
    data: PreparedData, register: Register, student_indices: IntArray, design: Design
) -> TrialResult:
    """Compare the split groups with the true students. The signal is another row's outcome."""
    labelled_mask = data.outcome.model_labels != UNKNOWN
    file_indices = data.table.row_numbers[labelled_mask] - 2
    students, group_codes = student_indices[file_indices], data.student_codes[labelled_mask]
    group_by_student = np.zeros(len(register.log_odds), np.int64)
    group_by_student[students] = group_codes
    repeated_mask = np.bincount(student_indices)[student_indices] > 1
    grouped_share = np.mean(
        (group_by_student[students] == group_codes)[repeated_mask[file_indices]]
    )
    event_mask = np.bincount(students, data.dataset.labels, len(register.log_odds)) > 0
    signal = repeated_mask * (event_mask[student_indices] - 0.5)
    gain = measure_auc_gain(data, register.log_odds[student_indices], signal)
    return TrialResult(design, bool(grouped_share >= _MIN_GROUPED_SHARE), gain)


def format_results(kind: str, results: list[TrialResult]) -> str:
    """Return the counts of errors or, for a leak that adds `_MIN_AUC_GAIN`, of those kept out."""
    is_leak = kind not in (_HONEST, _NOISE)
    counted = [result for result in results if not is_leak or result.auc_gain >= _MIN_AUC_GAIN]
    totals = Counter(result.design for result in counted)
    hits = Counter(result.design for result in counted if result.is_correct == is_leak)
    title = {_HONEST: "has a leak finding", _NOISE: "passes"}.get(kind, "is kept out")
    by_design = "; ".join(f"{design} {hits[design]} of {totals[design]}" for design in Design)
    return (
        f"{kind} {title}: {hits.total()} of {totals.total()} "
        f"({hits.total() / max(1, totals.total()):.1%}); {by_design}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_KINDS, default=_KINDS)
    parser.add_argument("--count", type=int, default=150, help="the registers of each kind")
    parser.add_argument("--first-seed", type=int, default=20_000)
    parser.add_argument("--workers", type=int, default=os.process_cpu_count())
    options = parser.parse_args()
    for kind in options.only:
        seeds = iter(range(options.first_seed, options.first_seed + options.count))
        results = [
            result
            for _seed, result in run_jobs(run_trial, kind, seeds, options.workers, lambda: None)
            if not isinstance(result, JobFailure)
        ]
        print(
            f"{format_results(kind, results)}; not run: {options.count - len(results)}", flush=True
        )


if __name__ == "__main__":
    main()
