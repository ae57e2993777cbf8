import numpy as np
import pytest

from engine.rendering.pdf.document import render_pdf
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.reports.report_builder import build_committee_report
from tests.students import generate_students, run_analysis


@pytest.fixture(scope="package")
def analysis(tmp_path_factory):
    frame = generate_students(row_count=300)
    frame["notes"] = [
        f"Told the adviser about private matter {index} at some length" for index in range(300)
    ]
    frame["email"] = [f"pupil{index}@example.org" for index in range(300)]
    frame["campus"] = np.where(
        frame.index < 4, "Tiny Island", np.where(frame.index % 2, "North", "South")
    )
    frame["why"] = np.resize(["Work", "Money", "Work; Money", "Health; Work", "Health"], 300)
    frame.loc[[20, 21, 22], "why"] = "Work; My aunt is ill"
    # The "abroad" group has 30 students and 5 events.
    event_mask = frame.result == "Dropout"
    abroad_indices = [*frame.index[event_mask][-5:], *frame.index[~event_mask][-25:]]
    frame["residence"] = np.where(frame.index.isin(abroad_indices), "abroad", "local")
    frame.loc[[10, 11], "result"] = np.nan
    roles = {"campus": "describe", "programme": "describe", "residence": "audit"}
    columns = {name: {"role": role} for name, role in roles.items()} | {"why": {"tick_all": True}}
    return run_analysis(frame, tmp_path_factory.mktemp("pack"), columns=columns)


@pytest.fixture(scope="package")
def report(analysis):
    return build_committee_report(analysis)


@pytest.fixture(scope="package")
def workbook_bytes(report):
    return render_workbook(report, "en")


@pytest.fixture(scope="package")
def pdf_bytes(report):
    return render_pdf(report, "en")
