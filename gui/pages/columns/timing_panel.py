"""The controls for when the list is used, with a description of who is then in and out."""

from PySide6.QtWidgets import QWidget

from engine.api.responses.preparation import TimingSummary
from engine.config.patches import TIMING_RESET_PATCH
from engine.config.study import MAX_PREDICTION_DAY, AvailabilityTime
from engine.core.messages import Message, _
from gui.document_model import DocumentModel
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    ValueComboBox,
    create_field,
    create_hbox,
    create_label,
    create_vbox,
)

# The option that stands for `StudyConfig.prediction_day`.
_DAY_OPTION = "day"
_DEFAULT_DAY = 30


class TimingPanel(QWidget):
    """Edits `used_at` and `prediction_day`."""

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self.used_at_combo = ValueComboBox(self._select_time)
        self.day_spin = IntegerSpinBox(0, MAX_PREDICTION_DAY, self._set_day)
        self.day_spin.setAccessibleName(translate_text(_("Day")))
        self.risk_set_label = create_label(style_name="muted")
        layout = create_vbox(
            create_hbox(
                create_field(_("When will you use the list?"), self.used_at_combo),
                self.day_spin,
                STRETCH,
            ),
            self.risk_set_label,
            spacing=4,
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_timing(self, timing: TimingSummary) -> None:
        config = self._document_model.config
        options = dict[str, Message](timing.options.items())
        if timing.accepts_day:
            options[_DAY_OPTION] = _("On a day of the term or course")
        has_day = config.prediction_day is not None
        self.used_at_combo.set_options(
            options.items(), _DAY_OPTION if has_day else timing.selected_time
        )
        self.day_spin.setVisible(has_day)
        self.day_spin.set_value_silently(config.prediction_day or 0)
        self.risk_set_label.setText(translate_text(timing.risk_set_text or ""))
        self.risk_set_label.setVisible(timing.risk_set_text is not None)

    def _select_time(self, option: str) -> None:
        if option != _DAY_OPTION:
            self._document_model.patch_config(
                TIMING_RESET_PATCH | {"used_at": AvailabilityTime(option), "prediction_day": None}
            )
        elif self._document_model.config.prediction_day is None:
            self._set_day(_DEFAULT_DAY)

    def _set_day(self, day: int) -> None:
        self._document_model.patch_config(TIMING_RESET_PATCH | {"prediction_day": day})
