"""The matplotlib style, drawing context and label wrapping shared by all figures."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from engine.api.cell_format import format_cell, render_cell
from engine.api.report_model import CellFormat, Chart, ReportCell
from engine.core.messages import Language, _
from engine.core.palette import Palette

# A narrower figure shares the page width with another figure.
_MIN_FULL_WIDTH_INCHES = 6


@dataclass(frozen=True)
class DrawingContext:
    """A figure, the inputs from which it is drawn, and the tooltips collected while drawing."""

    figure: Figure
    chart: Chart
    language: Language
    palette: Palette
    # (x, y, text), in data coordinates.
    tooltips: list[tuple[float, float, str]] = field(default_factory=list)

    @property
    def is_narrow(self) -> bool:
        return self.figure.get_figwidth() < _MIN_FULL_WIDTH_INCHES

    def render_label(self, cell: ReportCell, cell_format: CellFormat = CellFormat.TEXT) -> str:
        return render_cell(cell, self.language, cell_format)

    def add_tooltip(
        self, x: float, y: float, row: Sequence[ReportCell], name_column_index: int = 0
    ) -> None:
        """Add a tooltip with the name at `name_column_index` and each later value of `row`."""
        column_cells = zip(
            self.chart.table.columns[name_column_index + 1 :],
            row[name_column_index + 1 :],
            strict=True,
        )
        lines = (
            _(
                "{setting}: {value}",
                setting=column.title,
                value=format_cell(cell, column.cell_format),
            )
            for column, cell in column_cells
        )
        self.tooltips.append(
            (x, y, "\n".join(map(self.render_label, (row[name_column_index], *lines))))
        )


def build_rc_params(palette: Palette) -> Any:
    return {
        # Otherwise user text such as "$a - $b" is parsed as mathtext.
        "text.parse_math": False,
        "font.family": "DejaVu Sans",
        "font.size": 9.5,
        "text.color": palette.foreground,
        "figure.facecolor": palette.background,
        "axes.facecolor": palette.background,
        "axes.labelcolor": palette.muted,
        "axes.edgecolor": palette.muted,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "xtick.color": palette.muted,
        "ytick.color": palette.muted,
        "grid.color": palette.border,
        "legend.frameon": False,
        "svg.fonttype": "none",
    }


def wrap_text(text: str, max_line_length: int, max_line_count: int) -> str:
    """Wrap `text`, replacing its middle with "…" if it needs more than `max_line_count` lines.

    The end is kept because survey questions and tree conditions often differ only there.
    """
    lines = textwrap.wrap(text, max_line_length)
    if len(lines) <= max_line_count:
        return "\n".join(lines)
    tail_line_count = max_line_count // 2
    tail_text = " ".join(text.split())[-tail_line_count * (max_line_length - 4) :]
    tail_lines = textwrap.wrap("…" + (tail_text.partition(" ")[2] or tail_text), max_line_length)
    return "\n".join([*lines[: max_line_count - tail_line_count], *tail_lines])


def wrap_distinct_labels(
    labels: Sequence[str], max_line_length: int, preferred_line_count: int = 3
) -> list[str]:
    """Wrap `labels`, allowing up to four extra lines if truncation would make two equal."""
    for max_line_count in range(preferred_line_count, preferred_line_count + 5):
        wrapped_labels = [wrap_text(label, max_line_length, max_line_count) for label in labels]
        if len(set(wrapped_labels)) == len(set(labels)):
            break
    return wrapped_labels
