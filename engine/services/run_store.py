"""A study's finished runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.config.study import StudyConfig
from engine.storage.saved_study import RunRecord

if TYPE_CHECKING:
    from engine.scoring.final_model import FinalModel

MAX_RUN_COUNT = 12


class RunStore:
    """Holds immutable records by run number, oldest first."""

    def __init__(self, runs: Mapping[int, RunRecord] | None = None) -> None:
        self._runs = dict(runs or {})

    @property
    def runs(self) -> Mapping[int, RunRecord]:
        return self._runs

    def find_run_number(
        self, config: StudyConfig, is_eligible: Callable[[RunRecord], bool]
    ) -> int | None:
        """Return the latest eligible run that differs from `config` only in presentation."""
        for number, run in reversed(self._runs.items()):
            if config.has_same_run_settings(run.analysis.config) and is_eligible(run):
                return number
        return None

    def add_run(self, run: RunRecord) -> None:
        """Store `run` as the latest, and drop the oldest runs beyond `MAX_RUN_COUNT`.

        It takes the place of the latest run of the same choices, if that also had the same data
        and libraries.
        """
        number = self.find_run_number(run.analysis.config, lambda _run: True)
        if number and _has_same_inputs(self._runs[number], run):
            self._runs[number] = run
        else:
            self.append_run(run)
        self._runs = dict(list(self._runs.items())[-MAX_RUN_COUNT:])

    def append_run(self, run: RunRecord) -> None:
        """Store `run` under a new number, and keep every other run."""
        self._runs[max(self._runs, default=0) + 1] = run

    def add_final_model(self, run_number: int, model_name: str, model: FinalModel) -> None:
        run = self._runs[run_number]
        self._runs[run_number] = replace(run, final_models={**run.final_models, model_name: model})


def _has_same_inputs(first: RunRecord, second: RunRecord) -> bool:
    return (
        first.source_digests == second.source_digests
        and first.library_versions == second.library_versions
    )
