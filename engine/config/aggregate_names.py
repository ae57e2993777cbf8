"""The columns that a study's aggregations produce, and their names.

A name states which terms it covers, because a committee reads only the name.
"""

from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from engine.config.prediction_point import TermPhase, get_per_term_point
from engine.config.study import AggregateFunction, AggregateSpec, AggregationConfig, StudyConfig
from engine.core.messages import Language, Message, Text, _, ngettext, render_text

_CHANGE_STATISTICS = (AggregateFunction.MEAN, AggregateFunction.VALUE)
_NO_LATEST_STATISTICS = (AggregateFunction.TERMS, AggregateFunction.HIGHEST)


class AggregateWindow(Enum):
    """Which of a student's rows an aggregate covers."""

    ALL = auto()
    # `AggregationConfig.terms` terms from entry.
    FIRST_TERMS = auto()
    # The term of the prediction, up to `StudyConfig.prediction_day`.
    BY_DAY = auto()
    # That value minus the median of the student's classmates.
    AGAINST_CLASS = auto()
    # The days from the last of those rows to the prediction day.
    RECENCY = auto()
    SO_FAR = auto()
    # The last term that the student attended and whose results are available.
    LATEST = auto()
    # That term's value minus the value of the term attended before it.
    CHANGE = auto()


DAY_WINDOWS = (AggregateWindow.BY_DAY, AggregateWindow.AGAINST_CLASS, AggregateWindow.RECENCY)


class NamedAggregate(NamedTuple):
    """One output column of the aggregation at `aggregation_index` in `StudyConfig.details`."""

    name: str
    aggregation_index: int
    spec: AggregateSpec
    window: AggregateWindow


def list_aggregates(config: StudyConfig) -> list[NamedAggregate]:
    """Return every aggregate column. A repeated name gets the suffix " (2)", " (3)" and so on."""
    aggregates = []
    name_counts = Counter[str]()
    for index, aggregation in enumerate(config.details):
        for spec in aggregation.summaries:
            for window in _iter_windows(spec, aggregation, config):
                title = _build_window_title(spec, window, aggregation, config)
                name = render_text(title, aggregation.language)
                name_counts[name] += 1
                if name_counts[name] > 1:
                    name = f"{name} ({name_counts[name]})"
                aggregates.append(NamedAggregate(name, index, spec, window))
    return aggregates


def build_aggregate_names(config: StudyConfig) -> list[str]:
    return [aggregate.name for aggregate in list_aggregates(config)]


def list_per_term_suffixes(language: Language) -> tuple[str, ...]:
    """Return the endings of the aggregates' names in an every-term study."""
    return tuple(render_text(title, language) for title in _build_per_term_titles("").values())


def build_aggregate_title(aggregate: AggregateSpec) -> Message:
    """Return the title of `aggregate`, without the terms that it covers."""
    column, per = aggregate.column or "", aggregate.per or ""
    condition = _("{column} is {values}", column=column, values=" / ".join(aggregate.values))
    if aggregate.below is not None:
        condition = _("{column} under {limit}", column=column, limit=aggregate.below)
    return {
        AggregateFunction.ROWS: _("Number of records"),
        AggregateFunction.TERMS: _("Terms with records"),
        AggregateFunction.MEAN: _("Mean {column}", column=column),
        AggregateFunction.LOWEST: _("Lowest {column}", column=column),
        AggregateFunction.HIGHEST: _("Highest {column}", column=column),
        AggregateFunction.SUM: _("Total {column}", column=column),
        AggregateFunction.COUNT: _("Times {test}", test=condition),
        AggregateFunction.SHARE: _("Share of {weight} with {test}", weight=per, test=condition)
        if per
        else _("Share {test}", test=condition),
        AggregateFunction.RATIO: _("{column} over {other}", column=column, other=per),
        AggregateFunction.VALUE: _("{value}", value=column),
    }[aggregate.statistic]


def _iter_windows(
    spec: AggregateSpec, aggregation: AggregationConfig, config: StudyConfig
) -> Iterator[AggregateWindow]:
    is_by_day = config.prediction_day is not None and aggregation.day is not None
    if is_by_day:
        yield AggregateWindow.BY_DAY
        # Courses set different work, so a count or a mark means little without the class's.
        if spec.statistic in (AggregateFunction.ROWS, AggregateFunction.MEAN):
            yield AggregateWindow.AGAINST_CLASS
        if spec.statistic is AggregateFunction.ROWS:
            yield AggregateWindow.RECENCY
    if aggregation.term is None or not config.is_per_term:
        if not is_by_day:
            yield AggregateWindow.FIRST_TERMS if aggregation.term else AggregateWindow.ALL
        return
    value_columns = {
        other.column
        for other in aggregation.summaries
        if other.statistic is AggregateFunction.VALUE
    }
    if spec.statistic is AggregateFunction.VALUE:
        # At the end of a term, the main table's own column is the latest value.
        if aggregation.source or get_per_term_point(config).phase is not TermPhase.END:
            yield AggregateWindow.LATEST
    else:
        yield AggregateWindow.SO_FAR
        if spec.statistic in _NO_LATEST_STATISTICS or (
            spec.column in value_columns and spec.statistic is not AggregateFunction.RATIO
        ):
            return
        yield AggregateWindow.LATEST
    if spec.statistic in _CHANGE_STATISTICS:
        yield AggregateWindow.CHANGE


def _build_window_title(
    spec: AggregateSpec,
    window: AggregateWindow,
    aggregation: AggregationConfig,
    config: StudyConfig,
) -> Message:
    title, day = build_aggregate_title(spec), config.prediction_day or 0
    return {
        AggregateWindow.ALL: title,
        AggregateWindow.FIRST_TERMS: ngettext(
            "{summary}, first term",
            "{summary}, first {count} terms",
            aggregation.terms,
            summary=title,
        ),
        AggregateWindow.BY_DAY: _("{summary}, by day {day}", summary=title, day=day),
        AggregateWindow.AGAINST_CLASS: _(
            "{summary} above the class, by day {day}", summary=title, day=day
        ),
        AggregateWindow.RECENCY: _("Days without a record, on day {day}", day=day),
        **_build_per_term_titles(title),
    }[window]


def _build_per_term_titles(title: Text) -> dict[AggregateWindow, Message]:
    return {
        AggregateWindow.SO_FAR: _("{summary}, so far", summary=title),
        AggregateWindow.LATEST: _("{summary}, latest term", summary=title),
        AggregateWindow.CHANGE: _("{summary}, latest change", summary=title),
    }
