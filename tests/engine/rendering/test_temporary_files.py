"""A killed process must leave no student data in the temporary directory."""

import os
import tempfile

import pytest

from engine.api.report_model import ChartType, ReportColumn, ReportTable
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.rendering.xlsx.list_workbook import render_list_workbook
from tests.engine.rendering.charts import create_chart, create_report


def render_student_list():
    table = ReportTable("Students", [ReportColumn("Student")], [("A001",)])
    return render_list_workbook("List", [], table, "en")


def render_committee_workbook():
    return render_workbook(create_report(create_chart(ChartType.COUNTS, [("Law", 12)])), "en")


@pytest.mark.parametrize("render", [render_student_list, render_committee_workbook])
def test_rendering_creates_no_temporary_file(render, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    # Creating a file updates the directory's modification time, even if it is deleted again.
    timestamp = 1_000_000_000
    os.utime(tmp_path, (timestamp, timestamp))
    render()
    assert tmp_path.stat().st_mtime == timestamp
