"""The sample type, its writer, and random draws that the generators share."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp
from pathlib import Path
from random import Random
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from resources.samples import SYNTHETIC_MARK

SampleRow = dict[str, str | int | float]


@dataclass(frozen=True)
class GeneratedSample:
    """A workbook's sheets, and the study configuration that goes with it."""

    name: str
    sheet_name: str
    rows: Sequence[SampleRow]
    notice_sheet_name: str
    notice_lines: Sequence[str]
    config: Mapping[str, Any]
    extra_sheets: Mapping[str, Sequence[SampleRow]] = field(default_factory=dict)


def draw_weighted_choice[T](random: Random, weights: Mapping[T, float]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]


def draw_bernoulli(random: Random, log_odds: float) -> bool:
    return random.random() < 1 / (1 + exp(-log_odds))


def round_and_clamp(minimum: int, value: float, maximum: int) -> int:
    return max(minimum, min(round(value), maximum))


def write_sample(sample: GeneratedSample, output_directory: Path) -> None:
    """Write `sample` as NAME.xlsx and its configuration as NAME.json."""
    workbook = Workbook()
    workbook.properties.keywords = SYNTHETIC_MARK
    workbook.properties.creator = "Permanencia"
    workbook.worksheets[0].title = sample.sheet_name
    _write_sheet(workbook.worksheets[0], sample.rows)
    for title, rows in sample.extra_sheets.items():
        _write_sheet(workbook.create_sheet(title), rows)

    notice_sheet = workbook.create_sheet(sample.notice_sheet_name)
    for line in sample.notice_lines:
        notice_sheet.append([line])
    notice_sheet["A1"].font = Font(bold=True)
    notice_sheet.column_dimensions["A"].width = max(map(len, sample.notice_lines)) + 3
    workbook.save(output_directory / f"{sample.name}.xlsx")
    config_json = json.dumps(sample.config, ensure_ascii=False, indent=2)
    (output_directory / f"{sample.name}.json").write_text(
        config_json + "\n", encoding="utf-8", newline="\n"
    )


def _write_sheet(sheet: Worksheet, rows: Sequence[SampleRow]) -> None:
    column_names = list(rows[0])
    sheet.append(column_names)
    for row in rows:
        sheet.append([None if row[name] == "" else row[name] for name in column_names])
    for column_number, name in enumerate(column_names, 1):
        max_cell_length = max(len(str(row[name])) for row in rows)
        # Long headers wrap onto a second line.
        width = max(max_cell_length, len(name) if len(name) <= 20 else len(name) * 0.65) + 3
        sheet.column_dimensions[get_column_letter(column_number)].width = width
        sheet.cell(1, column_number).font = Font(bold=True)
        sheet.cell(1, column_number).alignment = Alignment(wrap_text=True, vertical="center")
    sheet.row_dimensions[1].height = 32
    sheet.freeze_panes = "B2"
