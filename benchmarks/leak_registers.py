"""Synthetic registers with honest predictors, and the leaks that can be planted in them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from engine.tables.arrays import BoolArray, FloatArray, IntArray

type Cells = dict[str, NDArray[Any]]

_PROGRAMME_LENGTH = 8


@dataclass(frozen=True)
class Register:
    """One item per student. Terms are indices, of which `current_term` is the last."""

    # The honest predictors. No name says what a column holds.
    cells: Cells
    # The true log-odds of leaving in each term.
    log_odds: FloatArray
    entry_terms: IntArray
    # The number of terms attended, including the current one.
    term_counts: IntArray
    left_mask: BoolArray
    graduated_mask: BoolArray
    current_term: int


@dataclass(frozen=True)
class PlantedLeak:
    """The columns to add to a register. The one called "Leak" must be kept out."""

    cells: Cells
    # For each student, the function of `cells` that carries the leak.
    signal: FloatArray


def generate_register(rng: np.random.Generator, signal_strength: float) -> Register:
    """Draw 400 to 6,000 students in 5 to 14 cohorts, with a hazard of about 3% to 12% a term.

    The predictors resemble leaks: strong grades and their bands, zeros, protective rare levels,
    pairs that are often equal, drift between cohorts, and values shared by a cohort or a school.
    `signal_strength` multiplies their effect on the log-odds. At 0, the hazard is constant.
    """
    size = int(np.exp(rng.uniform(np.log(400), np.log(6000))))
    cohort_count = int(rng.integers(5, 15))
    entry_terms = rng.integers(cohort_count, size=size)
    cohort_times = entry_terms / cohort_count - 0.5
    ability = rng.normal(size=size)
    schools = rng.integers(size // int(rng.integers(4, 40)), size=size)
    school_effects = rng.normal(size=(4, schools.max() + 1))[:, schools]
    programmes = rng.integers(6, size=size)
    first_choices = np.where(rng.random(size) < 0.7, programmes, rng.integers(6, size=size))
    fees = rng.integers(10, 50, size) * 100
    unpaid_mask = rng.random(size) < expit(-2.5 - 0.8 * ability)
    honours_mask = rng.random(size) < expit(-2.5 + 1.2 * ability)
    grant_mask = rng.random(size) < expit(-1 + 0.6 * ability - rng.uniform(-1, 1) * cohort_times)
    grades = 3 + 0.5 * ability + rng.normal(0, 0.12, size) + rng.uniform(-0.4, 0.4) * cohort_times
    predictors = (
        np.char.add("P", programmes.astype(str)),
        np.char.add("P", first_choices.astype(str)),
        grades.round(2),
        np.array(list("VWXYZ"))[np.digitize(grades, [2.3, 2.8, 3.2, 3.7])],
        (300 + 20 * ability + rng.normal(0, 25, size) + 10 * cohort_times).round(),
        18 + rng.poisson(1.5, size) + (cohort_count - entry_terms) // 2,
        rng.poisson(np.exp(-0.5 - 0.7 * ability)),
        fees,
        np.where(unpaid_mask, fees - 100 * rng.integers(1, 10, size), fees),
        np.where(honours_mask, "yes", "no"),
        grant_mask * rng.integers(2, 20, size) * 100,
        rng.normal(10, 2, cohort_count).round(1)[entry_terms],
        np.where(entry_terms % 2, "", rng.normal(50 + 5 * ability, 10).round().astype(str)),
        *(50 + 10 * school_effects).round(1),
    )
    effect = (
        -ability
        + 0.8 * unpaid_mask
        - 0.5 * honours_mask
        - 0.3 * grant_mask
        + 0.4 * (first_choices != programmes)
        + 0.1 * (programmes - 2.5)
        - 0.25 * school_effects[0]
    )
    log_odds = logit(rng.uniform(0.03, 0.12)) + signal_strength * (effect - effect.mean())
    decline = rng.uniform(0, 0.25) * (signal_strength > 0)
    hazards = expit(log_odds[:, None] - decline * np.arange(_PROGRAMME_LENGTH))
    exit_mask = rng.random(hazards.shape) < hazards
    will_leave_mask = exit_mask.any(axis=1)
    final_counts = np.where(will_leave_mask, exit_mask.argmax(axis=1) + 1, _PROGRAMME_LENGTH)
    elapsed_counts = cohort_count - entry_terms
    finished_mask = final_counts < elapsed_counts
    return Register(
        {f"X{chr(ord('a') + index)}": values for index, values in enumerate(predictors)},
        log_odds,
        entry_terms,
        np.minimum(final_counts, elapsed_counts),
        finished_mask & will_leave_mask,
        finished_mask & ~will_leave_mask,
        cohort_count - 1,
    )


def plant_running_total(
    register: Register, strength: float, rng: np.random.Generator
) -> PlantedLeak:
    """Add credits earned in each term, on top of transfer credits that shrink with `strength`."""
    size = len(register.log_odds)
    earned = rng.gamma(2 + 20 * strength, 15 / (2 + 20 * strength), size) * register.term_counts
    totals = (earned + rng.exponential(5 + 50 * (1 - strength), size)).round()
    return PlantedLeak({"Leak": totals}, np.log1p(totals))


def plant_updated_copy(
    register: Register, strength: float, rng: np.random.Generator
) -> PlantedLeak:
    """Add a category and its copy, which changes with probability `strength / 2` on each return."""
    size, level_count = len(register.log_odds), int(rng.integers(3, 9))
    originals = rng.integers(level_count, size=size)
    changed_mask = rng.random(size) > (1 - strength / 2) ** (register.term_counts - 1)
    copies = (originals + changed_mask * rng.integers(1, level_count, size)) % level_count
    cells = {"Partner": originals, "Leak": copies}
    return PlantedLeak(
        {name: np.char.add("K", codes.astype(str)) for name, codes in cells.items()},
        changed_mask.astype(float),
    )


def plant_one_level(register: Register, strength: float, rng: np.random.Generator) -> PlantedLeak:
    """Add a category with a level that is written for the share `strength` of the leavers."""
    marked_mask = _mark_leavers(register, strength, rng)
    levels = rng.choice(list("QRSTU")[: rng.integers(2, 6)], len(marked_mask))
    return PlantedLeak({"Leak": np.where(marked_mask, "M", levels)}, marked_mask.astype(float))


def plant_two_columns(register: Register, strength: float, rng: np.random.Generator) -> PlantedLeak:
    """Add two amounts that differ for the share `strength` of the leavers."""
    marked_mask = _mark_leavers(register, strength, rng)
    amounts = rng.integers(100, 900, len(marked_mask)) * 100
    reduced_amounts = (amounts * rng.uniform(0.3, 0.95, len(amounts))).round(-2)
    cells = {"Partner": amounts, "Leak": np.where(marked_mask, reduced_amounts, amounts)}
    return PlantedLeak(cells, marked_mask.astype(float))


def _mark_leavers(register: Register, share: float, rng: np.random.Generator) -> BoolArray:
    """Select `share` of the leavers, and others by clerical error at up to 1/100 of that rate."""
    error_rate = share * rng.uniform(0, 0.01)
    return rng.random(len(register.left_mask)) < np.where(register.left_mask, share, error_rate)


COLUMN_LEAKS: dict[str, Callable[[Register, float, np.random.Generator], PlantedLeak]] = {
    "running_total": plant_running_total,
    "updated_copy": plant_updated_copy,
    "one_level": plant_one_level,
    "two_columns": plant_two_columns,
}
