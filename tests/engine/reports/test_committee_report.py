"""The text of the committee report."""

from dataclasses import replace

from engine.analysis.disclosure_control import DisclosureControl, PooledGroup
from engine.analysis.fairness import Disparity, DisparityConclusion, FairnessAudit
from engine.core.estimates import Estimate
from engine.core.messages import render_text
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.reports.report_builder import build_committee_report
from engine.reports.sections.summary import build_summary_section
from tests.engine.reports.report_readers import load_workbook, read_rows
from tests.students import generate_students, run_analysis


def test_method_section_states_tested_model_count(workbook_bytes):
    text = str(read_rows(load_workbook(workbook_bytes)["Method"]))
    assert "2 models were tested" in text
    assert "Nine" not in text


def test_summary_includes_model_preference_reason(analysis):
    preference = {"model": "decision_tree", "reason": "The committee knows this one"}
    config = analysis.config.apply_patch({"preference": preference})
    patched_analysis = replace(
        analysis, prepared_data=replace(analysis.prepared_data, config=config)
    )
    assert preference["reason"] in repr(
        build_summary_section(patched_analysis, DisclosureControl(10))
    )


def test_fairness_summary_names_three_largest_gaps():
    gaps = {"a": 0.11, "b": 0.4, "c": 0.2, "d": 0.3, "e": 0.12}
    groups = [PooledGroup(name, (), None) for name in gaps]
    disparities = [
        Disparity(Estimate(gap, 0, 1), DisparityConclusion.MISSED_MORE) for gap in gaps.values()
    ]
    sentence = render_text(FairnessAudit(None, {"x": groups}, {"x": disparities}).summary_message)
    assert sentence.endswith("among “b” in “x”, “d” in “x”, “c” in “x” and 2 other groups.")


def test_risk_band_section_includes_caveats(workbook_bytes):
    text = str(read_rows(load_workbook(workbook_bytes)["Risk bands"]))
    for phrase in ("voluntary", "restrict enrolment", "not causes", "hide risk", "equity"):
        assert phrase in text


def test_perception_outcome_report_has_no_dropout_wording(tmp_path):
    frame = generate_students().replace({"Dropout": "High", "Graduate": "Low"})
    overrides = {"outcome": {"positive": ["High"]}, "measures": "perception"}
    report = build_committee_report(run_analysis(frame, tmp_path, **overrides))
    workbook = load_workbook(render_workbook(report, "en"))
    text = str([(sheet.title, read_rows(sheet)) for sheet in workbook]).lower()
    for phrase in ("dropout", "risk band", "who left", "leaver", "stayed"):
        assert phrase not in text
