"""XlsxWriter chart classes with two behaviours that its options do not offer.

Both override private methods of XlsxWriter; tests/engine/rendering/test_native_charts.py fails
if a release stops calling them.
"""

from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.chart import Chart
from xlsxwriter.chart_bar import ChartBar
from xlsxwriter.chart_scatter import ChartScatter


class _LiteralNameChart(Chart):  # type: ignore[misc]
    """Treats `name` as text. XlsxWriter would turn a title such as "Survey!Q1" into a formula."""

    def __init__(self, workbook: Workbook, subtype: str) -> None:
        super().__init__({"subtype": subtype})
        # The registration that `Workbook.add_chart` performs for its own classes.
        self.embedded = True
        workbook.charts.append(self)

    def _process_names(
        self, name: str | None, name_formula: str | None
    ) -> tuple[str | None, str | None]:
        return name, name_formula


class BarChart(_LiteralNameChart, ChartBar):  # type: ignore[misc]
    """A horizontal bar chart. Its x axis is the value axis and its y axis the category axis."""


class ScatterChart(_LiteralNameChart, ChartScatter):  # type: ignore[misc]
    """A scatter chart whose `points` take a `marker`, so that only some points have one."""

    def _get_points_properties(self, user_points: list[Any] | None) -> list[dict[str, Any]]:
        points: list[dict[str, Any]] = super()._get_points_properties(user_points)
        for point, options in zip(points, user_points or (), strict=True):
            if options:
                point["marker"] = self._get_marker_properties(options["marker"])
        return points

    def _write_d_pt_point(self, index: int, point: dict[str, Any]) -> None:
        self._xml_start_tag("c:dPt")
        self._write_idx(index)
        self._write_marker(point["marker"])
        self._write_sp_pr(point)
        self._xml_end_tag("c:dPt")
