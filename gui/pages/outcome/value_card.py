"""The card that assigns a label to each value of the outcome column."""

from collections.abc import Callable

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QWidget

from engine.api.responses.preparation import OutcomeSummary
from engine.api.wording import OutcomeWording
from engine.config.study import OutcomeLabel
from engine.core.messages import _
from gui.text import format_caption
from gui.widgets.basics import create_label, create_panel, create_vbox, replace_layout_items
from gui.widgets.lists import set_accessible_subject


class ValueCard(QWidget):
    """Shows each outcome value with its row count and a radio button for each label.

    `on_change` receives the values labelled as the event, and those labelled unknown.
    """

    def __init__(self, on_change: Callable[[list[str], list[str]], object]) -> None:
        super().__init__()
        self._on_change = on_change
        self.buttons: dict[str, dict[OutcomeLabel, QRadioButton]] = {}
        self._content_key: object = None
        self._body_layout = create_vbox()
        self._body_layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._body_layout)

    def show_values(self, summary: OutcomeSummary, wording: OutcomeWording) -> None:
        content_key = [entry[:2] for entry in summary.value_labels], summary.missing_count, wording
        # Rebuild only if the content changed, to preserve the keyboard focus.
        if content_key != self._content_key:
            self._content_key, self.buttons = content_key, {}
            replace_layout_items(
                self._body_layout,
                [self._create_card(summary, wording)] if summary.value_labels else [],
            )
        for value, _row_count, label in summary.value_labels:
            self.buttons[value][label].setChecked(True)
        self.setVisible(bool(summary.value_labels))

    def _create_card(self, summary: OutcomeSummary, wording: OutcomeWording) -> QWidget:
        grid_layout = QGridLayout()
        card = create_panel(grid_layout, "card", margin=14)
        grid_layout.setHorizontalSpacing(28)
        grid_layout.setVerticalSpacing(10)
        max_value_length = max(len(value) for value, _row_count, _label in summary.value_labels)
        grid_layout.setColumnMinimumWidth(
            0, min(max(220, max_value_length * self.fontMetrics().averageCharWidth()), 400)
        )
        grid_layout.setColumnStretch(5, 1)
        for column_index, title in enumerate((_("Value"), _("Rows"), _("Counts as"))):
            grid_layout.addWidget(create_label(title, "strong", word_wrap=False), 0, column_index)
        for row_index, (value, row_count, _label) in enumerate(summary.value_labels, start=1):
            grid_layout.addWidget(create_label(value), row_index, 0)
            grid_layout.addWidget(
                create_label(_("{value}", value=row_count), word_wrap=False), row_index, 1
            )
            button_group, self.buttons[value] = QButtonGroup(card), {}
            for column_index, label in enumerate(OutcomeLabel, start=2):
                radio_button = QRadioButton(format_caption(wording.get_label_text(label)))
                set_accessible_subject(value, radio_button)
                radio_button.clicked.connect(self._notify_label_change)
                button_group.addButton(radio_button)
                grid_layout.addWidget(radio_button, row_index, column_index)
                self.buttons[value][label] = radio_button
        if summary.missing_count:
            missing_row_texts = (
                _("Blank or missing"),
                _("{value}", value=summary.missing_count),
                _("Unknown"),
            )
            for column_index, text in enumerate(missing_row_texts):
                grid_layout.addWidget(
                    create_label(text, "muted", word_wrap=False),
                    len(summary.value_labels) + 1,
                    column_index,
                )
        return card

    def _notify_label_change(self) -> None:
        def get_values_with_label(label: OutcomeLabel) -> list[str]:
            return [value for value, buttons in self.buttons.items() if buttons[label].isChecked()]

        self._on_change(
            get_values_with_label(OutcomeLabel.EVENT), get_values_with_label(OutcomeLabel.UNKNOWN)
        )
