"""Committee files must not disclose student data, directly or by differencing."""

import io
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL, DisclosureControl
from engine.core.estimates import DisclosureBounds, Estimate
from engine.core.messages import render_text
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.reports.description import build_description_sections, build_descriptive_report
from engine.reports.report_builder import build_officer_report
from engine.reports.sections.capacity import build_capacity_section
from engine.reports.sections.fairness import build_fairness_section
from tests.engine.reports.report_readers import (
    find_report_table,
    load_workbook,
    read_pdf_pages,
    read_rows,
    read_workbook_parts,
)
from tests.students import add_term_column, create_study_config, generate_students, run_analysis
from tests.study_driver import prepare_data

CONFIDENTIAL_TEXTS = (
    "S70",
    "private matter",
    "@example.org",
    "Tiny Island",
    "zoology",
    "aunt",
    "students.csv",
)


@pytest.fixture(scope="module")
def officer_report(analysis):
    return build_officer_report(analysis)


def test_committee_files_contain_no_identifier_free_text_or_small_group(
    report, workbook_bytes, pdf_bytes, officer_report
):
    parts, reader = read_workbook_parts(workbook_bytes), PdfReader(io.BytesIO(pdf_bytes))
    text_by_source = {
        "charts": " ".join(text for name, text in parts.items() if "charts/" in name),
        "workbook": " ".join(parts.values()),
        "pdf": " ".join([*read_pdf_pages(pdf_bytes), str(reader.metadata), str(reader.outline)]),
        # The workbook's images are rendered only from the report.
        "report": repr(report),
    }
    for source_name, text in text_by_source.items():
        assert "North" in text, source_name
        assert [value for value in CONFIDENTIAL_TEXTS if value in text] == [], source_name
    assert all(value in repr(officer_report) for value in ("Tiny Island", "aunt"))
    assert "why: rare option 1" in text_by_source["pdf"]


def test_workbook_has_no_hidden_cells_and_chart_caches_equal_cell_values(workbook_bytes):
    workbook = load_workbook(workbook_bytes)
    for sheet in workbook:
        assert sheet.sheet_state == "visible"
        dimensions = (*sheet.row_dimensions.values(), *sheet.column_dimensions.values())
        assert not any(dimension.hidden for dimension in dimensions)
    chart_xml = " ".join(
        text for name, text in read_workbook_parts(workbook_bytes).items() if "charts/" in name
    )
    references = re.findall(
        r"<c:f>'([^']+)'!([^<]+)</c:f><c:numCache>(.*?)</c:numCache>", chart_xml
    )
    assert len(references) == chart_xml.count("<c:numCache>") > 20
    for sheet, reference, cache in references:
        cell_range = reference if ":" in reference else f"{reference}:{reference}"
        cell_values = [
            cell.value for (cell,) in workbook[sheet][cell_range] if cell.value is not None
        ]
        assert list(map(float, re.findall("<c:v>(.*?)</c:v>", cache))) == cell_values


def test_report_tables_have_no_small_student_count(report):
    tables = [
        getattr(block, "table", block) for section in report.sections for block in section.blocks
    ]
    student_counts = [
        row[column_index]
        for table in tables
        for column_index, column in enumerate(getattr(table, "columns", ()))
        if render_text(column.title) in ("Students", "Invited")
        for row in table.rows
    ]
    assert len(student_counts) > 40
    assert [count for count in student_counts if 0 < count < 10] == []


def test_row_tally_replaces_small_count_with_bounds(workbook_bytes):
    rows = read_rows(load_workbook(workbook_bytes)["Data and labels"])
    counts = {row[0]: row[1] for row in rows if len(row) == 2}
    assert counts["Analysed"] == 298
    assert "1 to 9" in counts.values()
    assert counts["Read"] == "300 to 308"


def test_datasets_differing_only_in_small_groups_give_identical_workbooks(tmp_path):
    """If the workbooks are equal, no sum or difference of their values separates the datasets."""

    def prepare_campus_data(counts_by_campus):
        rows = [
            (name, "Dropout" if index < event_count else "Graduate")
            for name, (row_count, event_count) in counts_by_campus.items()
            for index in range(row_count)
        ]
        frame = pd.DataFrame(rows, columns=["campus", "result"])
        return prepare_data(create_study_config(frame, tmp_path, describe_only=True))

    datasets = (
        prepare_campus_data({"City": (100, 41), "Coast": (40, 0), "Hill": (20, 5), "Isle": (4, 4)}),
        prepare_campus_data({"City": (100, 39), "Coast": (40, 2), "Hill": (22, 9), "Isle": (2, 0)}),
    )
    first, second = (
        read_workbook_parts(render_workbook(build_descriptive_report(data), "en"))
        for data in datasets
    )
    del first["docProps/core.xml"], second["docProps/core.xml"]
    assert first == second
    assert "Coast" in str(first)
    assert (
        len(
            {
                repr(build_description_sections(dataset, NO_DISCLOSURE_CONTROL))
                for dataset in datasets
            }
        )
        == 2
    )


def is_cell_consistent(cell, count, total_count):
    if isinstance(cell, DisclosureBounds):
        return cell.low <= count / total_count <= cell.high
    return cell is None or abs(cell.value - count / total_count) < 0.00051


def infer_missed_counts(report):
    """Return the missed counts among the five "abroad" events that fit every fairness table."""
    missed_rows, flagged_rows = (
        {render_text(row[1]): row[2:] for row in find_report_table(report, title).rows}
        for title in ("Who is missed", "Who is flagged")
    )
    student_count, flagged_share, false_positive_rate = flagged_rows["abroad"]
    assert student_count == 30
    return {
        missed_count
        for missed_count, false_positive_count in product(range(6), range(26))
        if is_cell_consistent(missed_rows["abroad"][0], missed_count, 5)
        and is_cell_consistent(false_positive_rate, false_positive_count, 25)
        and is_cell_consistent(flagged_share, 5 - missed_count + false_positive_count, 30)
    }


def test_suppressed_miss_rate_cannot_be_derived_from_other_rates(report, officer_report):
    (true_count,) = infer_missed_counts(officer_report)
    assert infer_missed_counts(report) > {true_count}
    # The other group's gap is relative to the suppressed rate, so it would disclose it.
    rows = [row for row in find_report_table(report, "Who is missed").rows if row[0] == "residence"]
    assert not any(isinstance(cell, Estimate) for row in rows for cell in row)


def test_capacity_table_omits_capacity_near_configured_one(analysis):
    config = analysis.config.apply_patch({"capacity": 0.11})
    patched_analysis = replace(
        analysis, prepared_data=replace(analysis.prepared_data, config=config)
    )
    capacities = [
        [
            row[0]
            for row in build_capacity_section(patched_analysis, disclosure_control).blocks[-1].rows
        ]
        for disclosure_control in (NO_DISCLOSURE_CONTROL, DisclosureControl(10))
    ]
    assert np.setdiff1d(*capacities).tolist() == [0.1]


def test_small_count_of_untested_students_cannot_be_derived(tmp_path):
    frame = add_term_column(generate_students(row_count=400, has_missing_values=False), 4)
    # Every fourth row is in the training-only first term. "abroad" has 3 such rows and 30 others.
    frame["residence"] = "local"
    frame.loc[[0, 4, 8, *range(1, 120, 4)], "residence"] = "abroad"
    overrides = {"columns": {"residence": {"role": "audit"}}}
    protocol = {"name": "quick", "validation": "forward"}
    analysis = run_analysis(
        frame, tmp_path, ["logistic_regression"], protocol=protocol, **overrides
    )
    _missed_table, flagged_table, observed_table = build_fairness_section(
        analysis, DisclosureControl(10)
    ).blocks
    # 300 rows were tested, so an exact count of 270 would disclose the count of 30.
    assert [row[1:3] for row in flagged_table.rows] == [
        ("abroad", DisclosureBounds(30, 39)),
        ("local", DisclosureBounds(261, 270)),
    ]
    assert all(isinstance(row[-1], DisclosureBounds) for row in observed_table.rows)
