"""Helpers that write small synthetic source files, load them and inspect the resulting tables."""

import csv
import io
from itertools import count

import openpyxl
import pytest

from engine.config.study import SourceConfig, StudyConfig
from engine.core.errors import InputError
from engine.core.messages import render_text
from engine.tables.loader import TableLoader


class SourceFileFactory:
    """Writes source files to `directory`.

    Each `write_` method returns the file's path, and generates a unique name if none is given.
    """

    def __init__(self, directory):
        self.directory = directory
        self._file_indices = count()

    def write_file(self, content, file_name=None, encoding="utf-8"):
        """Write `content`, which is bytes or text; `encoding` applies only to text."""
        path = self.directory / (file_name or f"file{next(self._file_indices)}.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    def write_csv(self, rows, file_name=None, separator=",", encoding="utf-8"):
        stream = io.StringIO()
        csv.writer(stream, delimiter=separator).writerows(rows)
        return self.write_file(stream.getvalue(), file_name, encoding)

    def write_workbook(self, sheets, file_name=None, merged_ranges=(), edit_workbook=None):
        """Write an XLSX file from a dict of rows by sheet name, or from the rows of a sheet "Data".

        `merged_ranges` apply to the first sheet. `edit_workbook` is called with the openpyxl
        workbook before it is saved.
        """
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for sheet_name, rows in (sheets if isinstance(sheets, dict) else {"Data": sheets}).items():
            sheet = workbook.create_sheet(sheet_name)
            for row in rows:
                sheet.append(row)
        for cell_range in merged_ranges:
            workbook.worksheets[0].merge_cells(cell_range)
        if edit_workbook:
            edit_workbook(workbook)
        path = self.directory / (file_name or f"book{next(self._file_indices)}.xlsx")
        workbook.save(path)
        return path

    def write_rows(self, rows, file_format):
        """Write `rows` in `file_format`, which is "csv" or "workbook"."""
        return {"csv": self.write_csv, "workbook": self.write_workbook}[file_format](rows)

    def create_column_config(self, cells, column_name="x", separator=";", **column_fields):
        """Return the `StudyConfig` of a new CSV file with IDs in column A and `cells` in column B.

        `column_fields` are the `ColumnConfig` fields of column B.
        """
        rows = [["id", column_name], *([f"A{index}", cell] for index, cell in enumerate(cells))]
        path = self.write_csv(rows, separator=separator)
        return create_config(path, columns={column_name: column_fields} if column_fields else {})

    def load_column(self, cells, column_name="x", **column_fields):
        """Write `cells` to a CSV file and return them as a loaded `Column`."""
        config = self.create_column_config(cells, column_name, **column_fields)
        return load_table(config).get_column(column_name)


def create_source(path, **source_fields):
    return SourceConfig(path=str(path), **source_fields)


def create_config(source, **config_fields):
    """Return a `StudyConfig` for `source`, which is a path or a `SourceConfig`."""
    source_config = source if isinstance(source, SourceConfig) else create_source(source)
    return StudyConfig(source=source_config, **config_fields)


def load_table(source, **config_fields):
    """Load a table, and assert that no finding's message has an unfilled placeholder.

    `source` is a path, a `SourceConfig` or a `StudyConfig`; the last ignores `config_fields`.
    """
    config = source if isinstance(source, StudyConfig) else create_config(source, **config_fields)
    table = TableLoader().load_table(config)
    for finding in table.findings:
        assert "{" not in render_text(finding.message)
    return table


def capture_load_error(source, **config_fields):
    """Assert that `load_table` raises `InputError`, and return the error's finding."""
    with pytest.raises(InputError) as error_info:
        load_table(source, **config_fields)
    assert "{" not in str(error_info.value)
    return error_info.value.finding


def get_texts(column):
    """Return each row's text, which is "" for a missing value."""
    return [column.values.get_text(row_index) for row_index in range(len(column.values.codes))]


def get_numbers(column):
    """Return each row's number, with None in place of NaN so that lists compare equal."""
    return [None if number != number else number for number in column.numbers.tolist()]


def get_column_names(table):
    return [column.name for column in table.columns]


def get_finding_codes(table):
    return [finding.code for finding in table.findings]


def get_finding(table, code):
    """Return the finding with `code`. Raises `ValueError` unless there is exactly one."""
    (finding,) = (finding for finding in table.findings if finding.code == code)
    return finding


def load_with_fix(config, code, fix_index=0):
    """Return the table loaded after applying fix `fix_index` of the finding with `code`."""
    fix = get_finding(load_table(config), code).fixes[fix_index]
    return load_table(config.apply_patch(fix.patch))


def count_excluded_rows(table):
    """Return the number of excluded rows by exclusion code."""
    return {exclusion.code: exclusion.row_count for exclusion in table.excluded_rows}
