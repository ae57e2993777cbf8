"""Gives the pictures of a saved workbook a fixed size.

XlsxWriter anchors both corners of a picture to cells. Column widths depend on the installed fonts
and the display scale, so a logo would be stretched: by 30% in LibreOffice without Calibri.
"""

import io
import re
import zipfile

_DRAWING_PART_PATTERN = re.compile(r"xl/drawings/drawing\d+\.xml")
_PICTURE_ANCHOR_PATTERN = re.compile(
    rb"<xdr:twoCellAnchor[^>]*>(?P<origin><xdr:from>(?:(?!</xdr:from>).)*</xdr:from>)"
    rb"<xdr:to>(?:(?!</xdr:to>).)*</xdr:to>"
    rb"(?P<picture><xdr:pic>.*?<a:ext (?P<size>cx=\"\d+\" cy=\"\d+\")/>.*?)</xdr:twoCellAnchor>",
    re.DOTALL,
)
_ONE_CELL_ANCHOR = (
    rb"<xdr:oneCellAnchor>\g<origin><xdr:ext \g<size>/>\g<picture></xdr:oneCellAnchor>"
)


def convert_picture_anchors(content: bytes) -> bytes:
    """Return the .xlsx `content` with each picture anchored by its top left corner and its size."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as target:
        for entry in source.infolist():
            part = source.read(entry)
            if _DRAWING_PART_PATTERN.fullmatch(entry.filename):
                part = _PICTURE_ANCHOR_PATTERN.sub(_ONE_CELL_ANCHOR, part)
            target.writestr(entry, part)
    return output.getvalue()
