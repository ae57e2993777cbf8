"""The format-independent report model, which the window and the exported files render."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import NewType

from engine.core.estimates import DisclosureBounds, Estimate
from engine.core.messages import Message, Text

type ReportCell = Text | int | float | DisclosureBounds | Estimate | None

# In pixels at 100% scale: fits a small laptop and a portrait page.
CHART_WIDTH_PIXELS = 760
# The key of the section that committee exports fit on one page.
SUMMARY_SECTION_KEY = "summary"


class CellFormat(Enum):
    """The display format of the cells of a `ReportColumn`."""

    TEXT = auto()
    # Sentences and long names, which need a wide column.
    PROSE = auto()
    COUNT = auto()
    SCORE = auto()
    PERCENT = auto()
    P_VALUE = auto()


@dataclass(frozen=True)
class ReportColumn:
    title: Text
    cell_format: CellFormat = CellFormat.TEXT
    description: Message | None = None


@dataclass(frozen=True)
class ReportTable:
    title: Text
    columns: Sequence[ReportColumn]
    rows: Sequence[Sequence[ReportCell]]
    notes: Sequence[Message] = ()


class ChartType(Enum):
    """The type of a chart. Each comment lists the cells of one row of `Chart.table`."""

    INTERVALS = auto()  # name, Estimate
    RATES = auto()  # name, rate or DisclosureBounds, lower limit, upper limit
    COUNTS = auto()  # name, count or DisclosureBounds
    BOXES = auto()  # name, value; rows with the same name form a box
    POINTS = auto()  # name, x, y
    CURVES = auto()  # name, x, y; rows with the same name form a line
    TREE = auto()  # depth, condition, student count, score; parents before children


@dataclass(frozen=True)
class Chart:
    """A chart of the data in `table`, whose row layout depends on `chart_type`."""

    chart_type: ChartType
    table: ReportTable
    # The chance level or the whole population's value. For a tree, the decision threshold.
    reference_value: float | None = None
    reference_label: Message | None = None
    # The index of the row to highlight.
    highlight_index: int | None = None

    @property
    def series(self) -> list[tuple[ReportCell, list[Sequence[ReportCell]]]]:
        """The name and rows of each group of consecutive rows with the same first cell."""
        return [
            (name, list(rows)) for name, rows in groupby(self.table.rows, key=lambda row: row[0])
        ]


@dataclass(frozen=True)
class TooltipAnchor:
    """A tooltip and its position, in logical pixels from the image's top left corner."""

    x: float
    y: float
    # Plain text, even if it contains HTML markup.
    text: str


@dataclass(frozen=True)
class ChartImage:
    png: bytes
    tooltip_anchors: Sequence[TooltipAnchor] = ()


@dataclass(frozen=True)
class TextBlock:
    """A short paragraph under its own heading."""

    heading: Message
    text: Message


@dataclass(frozen=True)
class SliderBlock:
    """The capacity slider, with the section's lead text for each value. Not exported."""

    title: Message
    value: float
    messages_by_value: Mapping[float, Message]


type ReportBlock = Chart | ReportTable | TextBlock | SliderBlock


@dataclass(frozen=True)
class Section:
    """One topic of a report: a lead text, then blocks and caveats."""

    key: str
    # Also the worksheet name.
    title: Message
    lead_text: Message
    blocks: Sequence[ReportBlock]
    caveats: Sequence[Message] = ()


@dataclass(frozen=True)
class Report:
    sections: Sequence[Section]
    is_synthetic: bool


# A report with disclosure control applied. Committee exports accept only this type.
CommitteeReport = NewType("CommitteeReport", Report)
