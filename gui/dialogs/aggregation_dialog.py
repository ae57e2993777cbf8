"""The dialog that aggregates a table with many rows for each student into new columns."""

from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QWidget

from engine.api.requests.data import SuggestAggregation
from engine.api.responses.preparation import AggregationSuggestion
from engine.config.aggregate_names import build_aggregate_title
from engine.config.rules import MAX_HORIZON_TERMS
from engine.config.study import (
    AggregateFunction,
    AggregateSpec,
    AggregationConfig,
    ColumnType,
    SourceConfig,
)
from engine.core.messages import _
from gui.dialogs.config_dialog import ConfigDialog, open_dialog_on_result
from gui.dialogs.grade_points_dialog import GradePointsDialog
from gui.document_model import DocumentModel
from gui.text import get_language, translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.column_names import ColumnComboBox
from gui.widgets.lists import CheckableValueList, create_removable_row
from gui.widgets.tab_order import update_tab_order

_STATISTIC_TITLES = {
    AggregateFunction.MEAN: _("Mean"),
    AggregateFunction.LOWEST: _("Lowest"),
    AggregateFunction.HIGHEST: _("Highest"),
    AggregateFunction.SUM: _("Total"),
    AggregateFunction.COUNT: _("How many rows"),
    AggregateFunction.SHARE: _("Share of rows"),
    AggregateFunction.ROWS: _("Number of records"),
    AggregateFunction.TERMS: _("Terms with records"),
}
_CONDITIONAL_STATISTICS = (AggregateFunction.COUNT, AggregateFunction.SHARE)
_COLUMNLESS_STATISTICS = (AggregateFunction.ROWS, AggregateFunction.TERMS)


def open_aggregation_dialog(
    parent: QWidget,
    document_model: DocumentModel,
    source: SourceConfig | None,
    aggregation_index: int | None = None,
) -> None:
    """Open an `AggregationDialog` for `source`, or for the main table if it is None.

    `aggregation_index` is the index in `config.details` of the aggregation to edit. None adds one.
    """
    open_dialog_on_result(
        parent,
        document_model,
        SuggestAggregation(document_model.document, source),
        lambda suggestion: AggregationDialog(
            parent, document_model, source, suggestion, aggregation_index
        ),
    )


class AggregationDialog(ConfigDialog):
    """Edits one `AggregationConfig`: its join keys, term column and aggregates."""

    def __init__(
        self,
        parent: QWidget,
        document_model: DocumentModel,
        source: SourceConfig | None,
        aggregation_options: AggregationSuggestion,
        aggregation_index: int | None,
    ) -> None:
        super().__init__(parent, _("Summarise a table"), _("Apply"))
        self._document_model = document_model
        self._source = source
        self._aggregation_options = aggregation_options
        self._aggregation_index = aggregation_index
        self._original_aggregation = original = (
            None if aggregation_index is None else document_model.config.details[aggregation_index]
        )
        self._aggregates = list(original.summaries if original else aggregation_options.aggregates)
        self._key_pairs = original.keys if original else aggregation_options.key_pairs
        term_column = original.term if original else aggregation_options.term_column
        self.left_key_combo, self.right_key_combo = (
            ColumnComboBox(lambda _name: self._update_controls()) for _side in range(2)
        )
        left_key, right_key = self._key_pairs[0] if self._key_pairs else (None, None)
        self.left_key_combo.set_column_names(aggregation_options.main_column_names, left_key)
        self.right_key_combo.set_column_names(aggregation_options.levels_by_column, right_key)
        self.term_combo = ColumnComboBox(lambda _name: self._update_controls())
        self.term_combo.set_column_names(
            aggregation_options.levels_by_column, term_column, allow_none=True
        )
        self.day_combo = ColumnComboBox(lambda _name: self._update_controls())
        self.day_combo.set_column_names(
            aggregation_options.levels_by_column,
            (original and original.day) or aggregation_options.day_column,
            allow_none=True,
        )
        self._points = {
            name: dict(points) for name, points in (original or aggregation_options).points.items()
        }
        self.points_button = create_button(_("Points of each grade…"), self._edit_points)
        self.term_count_spin = IntegerSpinBox(1, MAX_HORIZON_TERMS, lambda _term_count: None)
        self.term_count_spin.set_value_silently(original.terms if original else 1)
        self._timing_label = create_label(style_name="muted")
        self.statistic_combo = ValueComboBox(lambda _statistic: self._populate_column_combo())
        self.statistic_combo.set_options(_STATISTIC_TITLES.items(), AggregateFunction.MEAN)
        self.column_combo = ColumnComboBox(lambda _name: self._update_condition_controls())
        self.threshold_spin = QDoubleSpinBox(minimum=-1e9, maximum=1e9)
        self.threshold_spin.setMaximumWidth(90)
        self._threshold_field = create_panel(create_field(_("under"), self.threshold_spin))
        self.value_list = CheckableValueList(_("Values"))
        self.value_list.setFixedHeight(90)
        self.value_list.itemChanged.connect(lambda _item: self._update_controls())
        self.add_button = create_button(_("Add"), self._add_draft_aggregate)
        self.statistic_combo.setAccessibleName(translate_text(_("Summary")))
        self.column_combo.setAccessibleName(translate_text(_("Column")))
        self._aggregates_layout = create_vbox(spacing=4)
        aggregates_scroll_area = create_scroll_area(
            create_panel(create_vbox(self._aggregates_layout, STRETCH), margin=4), _("New columns")
        )
        aggregates_scroll_area.setMinimumHeight(190)
        editor_layout = create_vbox(
            create_hbox(
                self.statistic_combo,
                self.column_combo,
                self._threshold_field,
                STRETCH,
                self.add_button,
            ),
            self.value_list,
        )
        self._form_layout = QFormLayout()
        self._form_layout.setVerticalSpacing(5)
        for title, widget in (
            (_("Student in my table"), self.left_key_combo),
            (_("Student in the table to summarise"), self.right_key_combo),
            (_("Term or date of each row"), self.term_combo),
            (_("Day or date within the term"), self.day_combo),
            (_("Terms to use, from each student's entry"), self.term_count_spin),
        ):
            self._form_layout.addRow(create_label(title, word_wrap=False), widget)
            widget.setAccessibleName(translate_text(title))
        self.term_count_spin.setMaximumWidth(70)
        self.body_layout.addLayout(self._form_layout)
        self.body_layout.addWidget(self._timing_label)
        self.body_layout.addLayout(
            create_hbox(create_label(_("New columns"), "heading"), STRETCH, self.points_button)
        )
        self._form_layout.setRowVisible(self.day_combo, source is not None)
        self.body_layout.addWidget(aggregates_scroll_area, 1)
        self.body_layout.addWidget(create_panel(editor_layout, "card", margin=8))
        self.setMinimumWidth(660)
        self._populate_column_combo()
        self._populate_aggregate_list()
        self.accepted.connect(self._apply_changes)

    def _populate_column_combo(self) -> None:
        statistic = self.statistic_combo.value
        column_types = (
            (ColumnType.NUMBER, ColumnType.CATEGORY)
            if statistic in _CONDITIONAL_STATISTICS
            else (ColumnType.NUMBER,)
        )
        column_names = [
            name
            for name, levels in self._aggregation_options.levels_by_column.items()
            if levels.column_type in column_types or name in self._points
        ]
        selected_name = (
            self.column_combo.value
            if self.column_combo.value in column_names
            else next(iter(column_names), None)
        )
        self.column_combo.set_column_names(column_names, selected_name)
        self.column_combo.setVisible(statistic not in _COLUMNLESS_STATISTICS)
        self._update_condition_controls()

    def _update_condition_controls(self) -> None:
        levels = self._aggregation_options.levels_by_column.get(self.column_combo.value)
        condition_levels = levels if self.statistic_combo.value in _CONDITIONAL_STATISTICS else None
        is_categorical = (
            condition_levels is not None and condition_levels.column_type is ColumnType.CATEGORY
        )
        self.value_list.set_options(
            condition_levels.counts if condition_levels and is_categorical else {}
        )
        self.value_list.setVisible(is_categorical)
        self._threshold_field.setVisible(condition_levels is not None and not is_categorical)
        self._update_controls()

    def _build_draft_aggregate(self) -> AggregateSpec | None:
        """Return the aggregate that the editor's controls define, or None if it is incomplete."""
        statistic, column = self.statistic_combo.value, self.column_combo.value
        if statistic in _COLUMNLESS_STATISTICS:
            return AggregateSpec(statistic=statistic)
        if column is None or (
            not self.value_list.isHidden() and not self.value_list.get_checked_values()
        ):
            return None
        threshold = None if self._threshold_field.isHidden() else self.threshold_spin.value()
        return AggregateSpec(
            statistic=statistic,
            column=column,
            below=threshold,
            values=self.value_list.get_checked_values(),
        )

    def _edit_points(self) -> None:
        dialog = GradePointsDialog(self, self._aggregation_options.levels_by_column, self._points)

        def apply_points() -> None:
            self._points = dialog.points
            self._aggregates = [
                aggregate for aggregate in self._aggregates if self._is_computable(aggregate)
            ]
            self._populate_column_combo()
            self._populate_aggregate_list()

        dialog.accepted.connect(apply_points)
        dialog.open()

    def _is_computable(self, aggregate: AggregateSpec) -> bool:
        """Return whether `aggregate` needs no number that its column lacks."""
        levels = self._aggregation_options.levels_by_column.get(aggregate.column or "")
        return (
            levels is None
            or levels.column_type is ColumnType.NUMBER
            or aggregate.column in self._points
            or aggregate.statistic is AggregateFunction.VALUE
            or bool(aggregate.values)
        )

    def _add_draft_aggregate(self) -> None:
        if (aggregate := self._build_draft_aggregate()) and aggregate not in self._aggregates:
            self._aggregates.append(aggregate)
            self._populate_aggregate_list()

    def _remove_aggregate(self, aggregate: AggregateSpec) -> None:
        self._aggregates.remove(aggregate)
        self._populate_aggregate_list()

    def _populate_aggregate_list(self) -> None:
        row_widgets = [
            create_removable_row(
                build_aggregate_title(aggregate), partial(self._remove_aggregate, aggregate)
            )
            for aggregate in self._aggregates
        ]
        replace_layout_items(
            self._aggregates_layout,
            row_widgets or [create_label(_("None yet. Add one below."), "muted")],
        )
        update_tab_order(self)
        self._update_controls()

    def _update_controls(self) -> None:
        has_term_column = self.term_combo.value is not None
        is_per_term = self._document_model.config.is_per_term
        message = _("Later rows are never used, so nothing leaks in from after the prediction.")
        if not has_term_column and self.day_combo.value is not None:
            message = _("Choose the day on which the list is used under “Columns”.")
        elif not has_term_column:
            message = _("Without a term every row is used, so these columns count as known later.")
        elif is_per_term:
            message = _("Each summary is made for the latest term, and for all terms so far.")
        self._timing_label.setText(translate_text(message))
        self._form_layout.setRowVisible(self.term_count_spin, has_term_column and not is_per_term)
        self.add_button.setEnabled(self._build_draft_aggregate() is not None)
        self.accept_button.setEnabled(
            bool(self._aggregates and self.left_key_combo.value and self.right_key_combo.value)
        )

    def _apply_changes(self) -> None:
        self.term_count_spin.interpretText()
        aggregation = AggregationConfig(
            source=self._source,
            keys=((self.left_key_combo.value, self.right_key_combo.value), *self._key_pairs[1:]),
            term=self.term_combo.value,
            day=self.day_combo.value,
            points=self._points,
            terms=self.term_count_spin.value(),
            summaries=tuple(self._aggregates),
            language=self._original_aggregation.language
            if self._original_aggregation
            else get_language(),
        )
        extended_details = (*self._document_model.config.details, aggregation)
        self._document_model.patch_config(
            {
                "details": extended_details
                if self._aggregation_index is None
                else {self._aggregation_index: aggregation}
            }
        )
