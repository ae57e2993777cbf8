"""Rewrites valid ZIP packages that calamine or openpyxl would reject."""

import io
import shutil
import struct
from collections.abc import Mapping
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

# The flags, compression method, time, date and CRC-32 of a local file header.
_LOCAL_HEADER_STRUCT = struct.Struct("<6x4HI")
_DATA_DESCRIPTOR_FLAG = 0x8
_TRANSITIONAL_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": (
        b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    ),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": (
        b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    ),
}
# Namespaces are declared in the root element, and relationships in small members.
_HEAD_BYTES = 1_000_000


def normalize_local_headers(archive: ZipFile, content: bytes) -> bytes:
    """Return `content`, rewritten if a local header disagrees with the central directory.

    Excel reads only the central directory, so some exporters stamp the two at different times.
    """
    if all(_has_consistent_header(member, content) for member in archive.infolist()):
        return content
    return _rewrite_archive(archive, {})


def convert_strict_package(content: bytes) -> bytes:
    """Return the xlsx `content` with the transitional namespaces in place of the strict ones."""
    archive = ZipFile(io.BytesIO(content))
    workbook_xml = archive.read("xl/workbook.xml")
    if not any(namespace in workbook_xml for namespace in _TRANSITIONAL_NAMESPACES):
        return content
    return _rewrite_archive(archive, _TRANSITIONAL_NAMESPACES)


def _has_consistent_header(member: ZipInfo, content: bytes) -> bool:
    flags, method, time, date, crc = _LOCAL_HEADER_STRUCT.unpack_from(content, member.header_offset)
    date_time = (
        *((date >> 9) + 1980, date >> 5 & 0xF, date & 0x1F),
        *(time >> 11, time >> 5 & 0x3F, (time & 0x1F) * 2),
    )
    has_same_crc = bool(flags & _DATA_DESCRIPTOR_FLAG) or crc == member.CRC
    central_fields = member.flag_bits, member.compress_type, member.date_time
    return has_same_crc and (flags, method, date_time) == central_fields


def _rewrite_archive(archive: ZipFile, replacements: Mapping[bytes, bytes]) -> bytes:
    """Copy every member, applying `replacements` to its first `_HEAD_BYTES`. Checks each CRC-32."""
    output = io.BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1) as new_archive:
        for name in dict.fromkeys(archive.namelist()):
            with (
                archive.open(name) as source,
                new_archive.open(name, "w", force_zip64=True) as target,
            ):
                head = source.read(_HEAD_BYTES)
                for old_text, new_text in replacements.items():
                    head = head.replace(old_text, new_text)
                target.write(head)
                shutil.copyfileobj(source, target)
    return output.getvalue()
