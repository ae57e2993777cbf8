"""Write the self-test's workbooks. This needs LibreOffice."""

import struct
import subprocess
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

from resources.selftest import HEADINGS, ROWS

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "resources" / "selftest"
_PACKAGE_NAMESPACE = "http://schemas.openxmlformats.org/package/2006"
_RELATIONSHIP_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
# XLSB record types. Each end record's type is its begin record's plus one.
_ROW_RECORD = 0
_NUMBER_CELL_RECORD = 5
_STRING_CELL_RECORD = 6
_BEGIN_SHEET_RECORD = 129
_BEGIN_BOOK_RECORD = 131
_BEGIN_SHEET_LIST_RECORD = 143
_BEGIN_SHEET_DATA_RECORD = 145
_DIMENSIONS_RECORD = 148
_SHEET_NAME_RECORD = 156


def write_workbooks() -> None:
    workbook = Workbook()
    workbook.properties.creator = "Permanencia"
    workbook.worksheets[0].title = "Synthetic"
    for row in (HEADINGS, *ROWS):
        workbook.worksheets[0].append(row)
    workbook.save(OUTPUT_DIRECTORY / "synthetic.xlsx")
    for suffix in ("xlsm", "xls", "ods"):
        command = ["soffice", "--headless", "--convert-to", suffix, "synthetic.xlsx"]
        subprocess.run(command, cwd=OUTPUT_DIRECTORY, check=True)
    _write_xlsb(OUTPUT_DIRECTORY / "synthetic.xlsb")


def _write_xlsb(path: Path) -> None:
    """Encode the XLSB records directly, since LibreOffice cannot write the format."""
    cell_records = b""
    for row_index, row in enumerate((HEADINGS, *ROWS)):
        cell_records += _encode_record(
            _ROW_RECORD, struct.pack("<IIHHBI", row_index, 0, 300, 0, 0, 0)
        )
        for column_index, value in enumerate(row):
            cell_header = struct.pack("<II", column_index, 0)
            if isinstance(value, str):
                cell_records += _encode_record(
                    _STRING_CELL_RECORD, cell_header + _encode_wide_string(value)
                )
            else:
                cell_records += _encode_record(
                    _NUMBER_CELL_RECORD, cell_header + struct.pack("<d", value)
                )
    dimensions_record = _encode_record(
        _DIMENSIONS_RECORD, struct.pack("<4I", 0, len(ROWS), 0, len(HEADINGS) - 1)
    )
    sheet_name_record = _encode_record(
        _SHEET_NAME_RECORD,
        struct.pack("<II", 0, 1) + _encode_wide_string("rId1") + _encode_wide_string("Synthetic"),
    )
    members = {
        "[Content_Types].xml": (
            f'<Types xmlns="{_PACKAGE_NAMESPACE}/content-types"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            '<Default Extension="bin" '
            'ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'
            '<Override PartName="/xl/worksheets/sheet1.bin" '
            'ContentType="application/vnd.ms-excel.worksheet"/></Types>'
        ).encode(),
        "_rels/.rels": _build_relationship_xml("officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": _build_relationship_xml("worksheet", "worksheets/sheet1.bin"),
        "xl/workbook.bin": _wrap_records(
            _BEGIN_BOOK_RECORD, _wrap_records(_BEGIN_SHEET_LIST_RECORD, sheet_name_record)
        ),
        "xl/worksheets/sheet1.bin": _wrap_records(
            _BEGIN_SHEET_RECORD,
            dimensions_record + _wrap_records(_BEGIN_SHEET_DATA_RECORD, cell_records),
        ),
    }
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for member_name, content in members.items():
            archive.writestr(member_name, content)


def _build_relationship_xml(relationship_type: str, target: str) -> bytes:
    return (
        f'<Relationships xmlns="{_PACKAGE_NAMESPACE}/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIP_NAMESPACE}/{relationship_type}" '
        f'Target="{target}"/></Relationships>'
    ).encode()


def _wrap_records(begin_record_type: int, records: bytes) -> bytes:
    return _encode_record(begin_record_type) + records + _encode_record(begin_record_type + 1)


def _encode_record(record_type: int, payload: bytes = b"") -> bytes:
    return _encode_varint(record_type) + _encode_varint(len(payload)) + payload


def _encode_varint(number: int) -> bytes:
    return bytes([number] if number < 128 else [number % 128 + 128, number // 128])


def _encode_wide_string(text: str) -> bytes:
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


if __name__ == "__main__":
    write_workbooks()
