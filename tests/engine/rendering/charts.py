"""Small charts of each native type, and the XML that a workbook stores for them."""

import io
import zipfile
from xml.etree import ElementTree

from engine.api.report_model import (
    CellFormat,
    Chart,
    Report,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.core.messages import _
from engine.rendering.xlsx.committee_workbook import render_workbook


def create_chart(chart_type, rows, *, axis_title="x", cell_format=CellFormat.PERCENT, **options):
    value_columns = [ReportColumn(axis_title, cell_format)] * (len(rows[0]) - 1)
    table = ReportTable("Chart title", [ReportColumn("name"), *value_columns], rows)
    return Chart(chart_type, table, **options)


def create_report(*blocks):
    return Report([Section("test", _("Rates"), _("Rates"), list(blocks))], is_synthetic=False)


def read_xml_part(workbook_bytes, part_name):
    """Parse a part of `workbook_bytes`, with the namespaces removed from its tags."""
    with zipfile.ZipFile(io.BytesIO(workbook_bytes)) as archive:
        root = ElementTree.fromstring(archive.read(part_name))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def render_chart_xml(chart):
    return read_xml_part(render_workbook(create_report(chart), "en"), "xl/charts/chart1.xml")
