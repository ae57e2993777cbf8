import math

import pytest

from engine.api.report_model import CellFormat, ChartType
from engine.core.estimates import DisclosureBounds
from tests.engine.rendering.charts import create_chart, render_chart_xml

RATE_ROWS = [
    ("Law", 0.27, 0.22, 0.34),
    ("Arts", None, None, None),
    ("Music", DisclosureBounds(0.1, 0.3), None, None),
]
CURVE_ROWS = [("Forest", index / 40, (index / 40) ** 0.5) for index in range(41)]
CHARTS = {
    "rates": create_chart(ChartType.RATES, RATE_ROWS, highlight_index=0),
    "one_series": create_chart(ChartType.RATES, RATE_ROWS[:1]),
    "intervals": create_chart(
        ChartType.INTERVALS,
        [("Forest", 0.7, 0.65, 0.75)],
        cell_format=CellFormat.SCORE,
        reference_value=0.5,
        reference_label="Chance",
    ),
    "counts": create_chart(ChartType.COUNTS, [("Law", 12)], cell_format=CellFormat.COUNT),
    "points": create_chart(ChartType.POINTS, [("Forest", 0.2, 0.6)]),
    "curves": create_chart(ChartType.CURVES, CURVE_ROWS, reference_label="Chance"),
}
# The sequences of ECMA-376 Part 1, dml-chart.xsd, by the path of the parent element.
SCHEMA_SEQUENCES = {
    "chart": "title autoTitleDeleted pivotFmts view3D floor sideWall backWall plotArea legend "
    "plotVisOnly dispBlanksAs showDLblsOverMax extLst",
    "barChart": "barDir grouping varyColors ser dLbls gapWidth overlap serLines axId extLst",
    "scatterChart": "scatterStyle varyColors ser dLbls axId extLst",
    "barChart/ser": "idx order tx spPr invertIfNegative pictureOptions dPt dLbls trendline "
    "errBars cat val shape extLst",
    "scatterChart/ser": "idx order tx spPr marker dPt dLbls trendline errBars xVal yVal smooth "
    "extLst",
    "dPt": "idx invertIfNegative marker bubble3D explosion spPr pictureOptions extLst",
    "errBars": "errDir errBarType errValType noEndCap plus minus val spPr extLst",
}


def get_cached_values(element):
    return {int(point.get("idx")): point.findtext("v") for point in element.iter("pt")}


@pytest.mark.parametrize("parent_path", SCHEMA_SEQUENCES)
def test_chart_elements_are_in_schema_order(parent_path):
    roots = [render_chart_xml(chart) for chart in CHARTS.values()]
    parents = [parent for root in roots for parent in root.iterfind(f".//{parent_path}")]
    assert parents
    for parent in parents:
        tags = [child.tag for child in parent]
        assert tags == sorted(tags, key=SCHEMA_SEQUENCES[parent_path].split().index)


@pytest.mark.parametrize("chart_name", CHARTS)
def test_the_automatic_title_is_deleted(chart_name):
    root = render_chart_xml(CHARTS[chart_name])
    assert root.find("chart/title") is None
    assert [flag.get("val") for flag in root.iterfind("chart/autoTitleDeleted")] == ["1"]


def test_bar_values_are_cached_and_a_missing_value_is_not_cached_as_zero():
    lower_series, range_series = render_chart_xml(CHARTS["rates"]).iter("ser")
    assert get_cached_values(lower_series.find("cat")) == {
        0: "Law: 27.0%",
        1: "Arts: no students",
        2: "Music: 10.0% to 30.0%",
    }
    assert get_cached_values(lower_series.find("val")) == {0: "0.27", 2: "0.1"}
    assert get_cached_values(lower_series.find("errBars/minus")) == {0: "0.05"}
    assert get_cached_values(lower_series.find("errBars/plus")) == {0: "0.07"}
    assert get_cached_values(range_series.find("val")) == {2: "0.2"}


def test_scatter_values_and_series_names_are_cached():
    (series,) = render_chart_xml(CHARTS["points"]).iter("ser")
    cached = [get_cached_values(series.find(tag)) for tag in ("tx", "xVal", "yVal")]
    assert cached == [{0: "Forest"}, {0: "0.2"}, {0: "0.6"}]


def test_the_value_axis_includes_the_intervals():
    scaling = render_chart_xml(CHARTS["one_series"]).find(".//valAx/scaling")
    assert [float(scaling.find(tag).get("val")) for tag in ("min", "max")] == [0, 0.35]


def test_interval_bars_start_at_the_reference_value():
    root = render_chart_xml(CHARTS["intervals"])
    assert root.find(".//catAx/crossesAt").get("val") == "0.5"
    assert root.find(".//valAx/numFmt").get("sourceLinked") == "0"


def test_a_long_curve_has_markers_on_four_points_only():
    series = render_chart_xml(CHARTS["curves"]).find(".//ser")
    assert series.find("marker/symbol").get("val") == "none"
    assert [symbol.get("val") for symbol in series.iterfind("dPt/marker/symbol")] == ["circle"] * 4


@pytest.mark.parametrize("chart_type", [ChartType.COUNTS, ChartType.POINTS])
def test_an_axis_title_that_resembles_a_cell_reference_stays_text(chart_type):
    row = ("Law", 1) if chart_type is ChartType.COUNTS else ("Law", 1, 2)
    root = render_chart_xml(create_chart(chart_type, [row], axis_title="Survey!Q1"))
    assert root.findtext(".//valAx/title//t") == "Survey!Q1"
    assert all(formula.text.startswith("'Chart data'!") for formula in root.iter("f"))


def test_a_chart_without_defined_points_is_written_with_no_cached_point():
    root = render_chart_xml(create_chart(ChartType.POINTS, [("Forest", math.nan, 0.5)]))
    assert get_cached_values(root.find(".//yVal")) == {}
