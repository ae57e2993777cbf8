"""Tests of the workbook readers on one synthetic sheet that LibreOffice saved in each format."""

import pytest

from tests.engine.tables.table_helpers import (
    capture_load_error,
    count_excluded_rows,
    get_column_names,
    get_finding,
    get_numbers,
    get_texts,
    load_table,
)
from tests.files import ROOT

FORMATS_DIRECTORY = ROOT / "tests" / "data" / "formats"


@pytest.mark.parametrize("suffix", ["xls", "xlsm", "ods"])
def test_merged_cells_dates_and_errors_load_equally_in_every_format(suffix):
    table = load_table(FORMATS_DIRECTORY / f"merged.{suffix}")
    assert get_column_names(table) == ["Programme", "Code", "Marks Art", "Marks Law", "Entry"]
    assert get_texts(table.get_column("Programme")) == ["Day", "Day", "Night"]
    assert get_texts(table.get_column("Code")) == ["0071", "0072", "0085"]
    assert get_numbers(table.get_column("Marks Law")) == [4, None, 3]
    assert get_texts(table.get_column("Entry")) == ["2023-08-04", "2023-08-05", "2024-01-02"]
    assert count_excluded_rows(table)["total_rows"] == 1
    assert get_finding(table, "error_cells").cells == ("E6",)


def test_encrypted_xls_raises_input_error(file_factory):
    content = bytearray((FORMATS_DIRECTORY / "merged.xls").read_bytes())
    # Set the type of the workbook's second record to FILEPASS, which marks the file as encrypted.
    record_offset = content.index(b"\x09\x08\x10\x00\x00\x06\x05\x00") + 20
    content[record_offset : record_offset + 2] = b"\x2f\x00"
    path = file_factory.write_file(bytes(content), "locked.xls")
    assert capture_load_error(path).code == "password_protected"
