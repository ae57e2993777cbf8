"""The dialog that gives points to letter grades and pass/fail words."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QWidget

from engine.api.responses.preparation import ColumnLevels
from engine.config.study import ColumnType
from engine.core.messages import _
from engine.core.text_normalization import normalize_grade
from gui.dialogs.config_dialog import ConfigDialog
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.column_names import ColumnComboBox
from gui.widgets.lists import format_with_row_count

_MAX_GRADE_COUNT = 30
# The spin box's minimum, which it shows as "no points".
_NO_POINTS = -1


class GradePointsDialog(ConfigDialog):
    """Edits a copy of `AggregationConfig.points`, for any categorical column with few values."""

    def __init__(
        self,
        parent: QWidget,
        levels_by_column: Mapping[str, ColumnLevels],
        points: Mapping[str, Mapping[str, float]],
    ) -> None:
        super().__init__(parent, _("Points of each grade"), _("Apply"))
        self._levels_by_column = levels_by_column
        self._points = {name: dict(column_points) for name, column_points in points.items()}
        self.point_spins: dict[str, QDoubleSpinBox] = {}
        names = [
            name
            for name, levels in levels_by_column.items()
            if levels.column_type is ColumnType.CATEGORY
            and 0 < len(levels.counts) <= _MAX_GRADE_COUNT
        ]
        selected_name = next((name for name in (*points, *names) if name in names), None)
        self.column_combo = ColumnComboBox(self._show_column)
        self.column_combo.set_column_names(names, selected_name)
        self._grades_layout = create_vbox()
        note = _("A grade with no points, such as a withdrawal, is left out of the means.")
        self.body_layout.addLayout(
            create_hbox(create_field(_("Column"), self.column_combo), STRETCH)
        )
        self.body_layout.addWidget(create_label(note, "muted"))
        grades_panel = create_panel(create_vbox(self._grades_layout, STRETCH), margin=6)
        self.body_layout.addWidget(create_scroll_area(grades_panel, _("Values")), 1)
        self.setMinimumSize(420, 480)
        self._show_column(selected_name)

    @property
    def points(self) -> dict[str, dict[str, float]]:
        return {name: points for name, points in self._points.items() if points}

    def _show_column(self, column_name: str | None) -> None:
        if column_name is None:
            return
        points = self._points.get(column_name, {})
        points_by_key = {normalize_grade(grade): number for grade, number in points.items()}
        form_layout, self.point_spins = QFormLayout(), {}
        counts = self._levels_by_column[column_name].counts
        numbers = {grade: points_by_key.get(normalize_grade(grade), _NO_POINTS) for grade in counts}
        for grade in sorted(counts, key=numbers.__getitem__, reverse=True):
            spin = self.point_spins[grade] = QDoubleSpinBox(minimum=_NO_POINTS, maximum=1000)
            spin.setSpecialValueText(translate_text(_("No points")))
            spin.setAccessibleName(grade)
            spin.setValue(numbers[grade])
            spin.valueChanged.connect(partial(self._set_points, column_name, grade))
            label = create_label(format_with_row_count(grade, counts[grade]), word_wrap=False)
            form_layout.addRow(label, spin)
        replace_layout_items(self._grades_layout, [create_panel(form_layout)])

    def _set_points(self, column_name: str, grade: str, number: float) -> None:
        points = {
            other_grade: other_number
            for other_grade, other_number in self._points.get(column_name, {}).items()
            if normalize_grade(other_grade) != normalize_grade(grade)
        }
        self._points[column_name] = points | ({grade: number} if number >= 0 else {})
