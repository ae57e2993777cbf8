"""Configuration for scoring a new cohort and for following it up."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field

from engine.config.base import ConfigModel, NonBlankString
from engine.config.study import ColumnConfig, SourceConfig

if TYPE_CHECKING:
    from engine.config.patches import FollowUpPatch, ScoringPatch


class ScoringConfig(ConfigModel):
    """The cohort to score, how to read its file, and how many students to invite."""

    # The cohort's table. `None` scores the students of the study's file who are still enrolled.
    source: SourceConfig | None = None
    # Path of each joined, aggregated or degree file of the study -> path of this cohort's version.
    other_files: dict[str, str] = Field(default_factory=dict)
    # Column name in the study -> column name in this cohort's file.
    matches: dict[str, str] = Field(default_factory=dict)
    # Parsing settings for this file, by column name.
    columns: dict[str, ColumnConfig] = Field(default_factory=dict)
    # Column name -> multiplier, for a column whose scale seems to have changed. A factor of 1
    # confirms the values as they are.
    factors: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(
        default_factory=dict
    )
    # For a register: the term in progress when `source` was exported. `None` is its latest term.
    as_of: str | None = None
    # Number of students to invite. `None` uses the study's `capacity` fraction.
    capacity: int | None = Field(default=None, ge=0)
    # The user's reason for listing individuals from a model that is valid only for groups.
    override: NonBlankString | None = None

    def apply_patch(self, patch: ScoringPatch) -> Self:
        return self._merge_patch(patch)

    @property
    def file_paths(self) -> tuple[Path, ...]:
        return tuple(
            map(Path, (*self.other_files.values(), *([self.source.path] if self.source else [])))
        )


class FollowUpConfig(ConfigModel):
    """The files that show what happened to a scored cohort."""

    # A later export that holds the outcome as the study defines it.
    outcomes: SourceConfig
    # The issued list, with the contacts that the advisers recorded in it.
    contacts: SourceConfig | None = None
    # The term in progress when `outcomes` was exported, or that date. `None` is its latest term.
    as_of: str | None = None
    # Outcome value absent from the study -> the study's equivalent value, or "" for unknown.
    meanings: dict[str, str] = Field(default_factory=dict)

    def apply_patch(self, patch: FollowUpPatch) -> Self:
        return self._merge_patch(patch)

    @property
    def file_paths(self) -> tuple[Path, ...]:
        return tuple(Path(source.path) for source in (self.outcomes, self.contacts) if source)
