"""Configuration of the study population: unit of analysis, row filters and term calendar."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from engine.config.base import ConfigModel
from engine.core.messages import Message, _

Month = Annotated[int, Field(ge=1, le=12)]


class AnalysisUnit(StrEnum):
    """What one row of the study represents."""

    PERSON = "person"
    ENROLMENT = "enrolment"


class FilterConfig(ConfigModel):
    """A row filter: a list of values, or an inclusive range of numbers, dates or terms."""

    column: str
    # Values to match. An empty string matches blank cells.
    values: tuple[str, ...] = ()
    # Limits of the range; `None` is unbounded. A date is written 2024-12-31.
    lowest: float | str | None = None
    highest: float | str | None = None
    # Invert the filter: keep the rows that do not match.
    exclude: bool = False
    # Treat the rejected rows as if they were not enrolments. If false, they are excluded from the
    # study but still count as evidence that a student stayed.
    erase: bool = False

    @model_validator(mode="after")
    def _validate_values_or_range(self) -> Self:
        if bool(self.values) == (self.lowest is not None or self.highest is not None):
            raise ValueError(
                "a filter needs either 'values' or a range ('lowest', 'highest'), but not both"
            )
        return self


def describe_filter(filter_config: FilterConfig) -> Message:
    """Return one sentence that states which rows the filter keeps."""
    low, high = filter_config.lowest, filter_config.highest
    if filter_config.values:
        values = tuple(
            _("“{value}”", value=value) if value else _("a blank") for value in filter_config.values
        )
        condition = _("is among {values}", values=values) if values[1:] else _("is {v}", v=values)
    elif low is not None and high is not None:
        condition = _("is from {low} to {high}", low=low, high=high)
    elif low is not None:
        condition = _("is from {low} on", low=low)
    else:
        condition = _("is up to {high}", high=high or 0)
    if filter_config.exclude:
        return _("Not those whose “{column}” {test}.", column=filter_config.column, test=condition)
    return _("Only those whose “{column}” {test}.", column=filter_config.column, test=condition)


class TermConfig(ConfigModel):
    """The term calendar, shared by every term or date column that the study compares."""

    # Term names, earliest first. Unlisted terms keep their positions.
    order: tuple[str, ...] = ()
    # Pairs of a term and the term that it is merged into.
    merges: tuple[tuple[str, str], ...] = ()
    # Whether each named term is counted. An unlisted term is counted unless unusually small.
    counted: dict[str, bool] = Field(default_factory=dict)
    # Whether a term is counted, by its index in the year. A later file with a single cohort has too
    # few terms to infer this, so it takes the value from the study.
    each_year: dict[int, bool] = Field(default_factory=dict)
    # Terms whose low enrolment is real, and not the sign of an incomplete export.
    complete: tuple[str, ...] = ()
    # For date columns: the start month (1 to 12) of each term, the year's first term first.
    starts: tuple[Month, ...] | None = Field(default=None, min_length=1, max_length=12)
    # The calendar year of a term less the year in its name, where they differ. -1: autumn is named
    # for the next year, as in Banner's 201910 for Fall 2018. 1: spring is named for the year
    # before. For numbered terms it applies to the year's first term. `None` infers it.
    year_offset: int | None = Field(default=None, ge=-1, le=1)
