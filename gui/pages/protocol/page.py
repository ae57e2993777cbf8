"""Step 5: choose the validation protocol."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QLabel, QRadioButton

from engine.api.progress import format_duration
from engine.api.requests.lifecycle import PrestartWorkers
from engine.api.requests.runs import GetProtocolSummary
from engine.api.responses.runs import ProtocolOption, ProtocolSummary
from engine.config.protocol import ProtocolName
from engine.config.titles import AVAILABILITY_TITLES
from engine.core.findings import Finding
from engine.core.messages import _
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.protocol.protocol_settings import ProtocolSettingsForm
from gui.pages.protocol.split_diagram import SplitDiagram
from gui.text import format_caption, translate_text
from gui.widgets.basics import (
    STRETCH,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
)


class ProtocolPage(Page):
    """Lists the protocols, with the splits, duration and settings of the selected one."""

    title = _("How is it tested?")
    next_button_text = _("Run the models")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self.protocol_buttons: dict[ProtocolName, QRadioButton] = {}
        self.protocol_summary_labels: dict[ProtocolName, QLabel] = {}
        self._button_group, self._cards_layout = QButtonGroup(self), create_vbox(spacing=6)
        self.suggestion_label, self.duration_label = create_label(), create_label(style_name="lead")
        self.split_diagram, self._splits_label = SplitDiagram(), create_label(style_name="muted")
        self.compare_times_checkbox = QCheckBox(
            format_caption(_("Also show how early the model becomes useful"))
        )
        self.compare_times_checkbox.clicked.connect(
            lambda is_checked: document_model.patch_config(
                {"protocol": {"compare_moments": is_checked}}
            )
        )
        self._compare_times_label = create_label(style_name="muted")
        self.settings_form = ProtocolSettingsForm(document_model)
        self.settings_form.hide()
        self.advanced_checkbox = QCheckBox(format_caption(_("Show advanced settings")))
        self.advanced_checkbox.toggled.connect(self.settings_form.setVisible)
        details_layout = create_vbox(
            self.duration_label,
            self.split_diagram,
            self._splits_label,
            self.compare_times_checkbox,
            self._compare_times_label,
            self.advanced_checkbox,
            self.settings_form,
            STRETCH,
        )
        columns_layout = create_hbox(
            create_scroll_area(create_panel(create_vbox(self._cards_layout, STRETCH)), self.title),
            create_scroll_area(create_panel(details_layout), _("Settings")),
            spacing=24,
        )
        self._content_panel = create_panel(create_vbox(self.suggestion_label, columns_layout))
        self.body_layout.addWidget(create_panel(create_vbox(self._content_panel)), 1)
        self.clear()

    def refresh(self) -> None:
        self.submit_request(GetProtocolSummary(self.document), self._show_summary)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.document_model.engine_client.submit_request(self, PrestartWorkers())

    def clear(self) -> None:
        self._content_panel.hide()

    def _show_summary(self, summary: ProtocolSummary) -> None:
        protocol_config = self.document_model.config.protocol
        for option in summary.protocol_options:
            self._show_protocol_option(option)
        self.protocol_buttons[protocol_config.name].setChecked(True)
        suggested_title = next(
            option.title
            for option in summary.protocol_options
            if option.name == summary.suggested_protocol
        )
        self.suggestion_label.setText(
            translate_text(
                _(
                    "Suggested: {protocol}. {why}",
                    protocol=suggested_title,
                    why=summary.suggestion_reason,
                )
            )
        )
        self.settings_form.show_settings(summary)
        can_compare_times = len(summary.availability_times) > 1
        self.compare_times_checkbox.setEnabled(can_compare_times)
        self.compare_times_checkbox.setChecked(
            can_compare_times and protocol_config.compare_moments
        )
        hint = _(
            "To compare moments, mark on the Columns step when the later columns become known."
        )
        if can_compare_times:
            time_titles = tuple(
                AVAILABILITY_TITLES[availability_time]
                for availability_time in summary.availability_times
            )
            hint = _(
                "A run for each of: {moments}. Unmarked columns count as known at entry.",
                moments=time_titles,
            )
        self._compare_times_label.setText(translate_text(hint))
        self._content_panel.show()
        if isinstance(summary.plan, Finding):
            self.error_list.show_findings([summary.plan])
            self.split_diagram.show_splits(())
            self._splits_label.clear()
            self.duration_label.clear()
            return
        self.split_diagram.show_splits(summary.plan.diagram_rows)
        self._splits_label.setText(translate_text(summary.plan.description))
        duration = format_duration(
            summary.plan.estimated_seconds
            * (len(summary.availability_times) if self.compare_times_checkbox.isChecked() else 1)
        )
        self.duration_label.setText(translate_text(_("The run should take {time}.", time=duration)))
        self.set_ready(True)

    def _show_protocol_option(self, protocol_option: ProtocolOption) -> None:
        """Update the card of `protocol_option`, creating it on first use."""
        if protocol_option.name not in self.protocol_buttons:
            radio_button = self.protocol_buttons[protocol_option.name] = QRadioButton()
            radio_button.setProperty("look", "strong")
            radio_button.clicked.connect(partial(self._select_protocol, protocol_option.name))
            self._button_group.addButton(radio_button)
            self.protocol_summary_labels[protocol_option.name] = create_label(style_name="muted")
            card_layout = create_vbox(
                radio_button, self.protocol_summary_labels[protocol_option.name], spacing=2
            )
            self._cards_layout.addWidget(create_panel(card_layout, "card", margin=9))
        duration = (
            _("not possible here")
            if protocol_option.estimated_seconds is None
            else format_duration(protocol_option.estimated_seconds)
        )
        self.protocol_buttons[protocol_option.name].setText(
            format_caption(_("{model} ({time})", model=protocol_option.title, time=duration))
        )
        self.protocol_buttons[protocol_option.name].setEnabled(
            protocol_option.unavailable_reason is None
        )
        self.protocol_summary_labels[protocol_option.name].setText(
            translate_text(protocol_option.unavailable_reason or protocol_option.summary)
        )

    def _select_protocol(self, protocol_name: ProtocolName, _checked: bool = True) -> None:
        self.document_model.patch_config(
            {"protocol": self.document_model.config.protocol.switch_protocol(protocol_name)}
        )
