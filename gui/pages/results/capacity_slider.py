"""The capacity slider of the Results page."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QLabel, QSlider, QWidget

from engine.api.report_model import SliderBlock
from engine.core.messages import _
from gui.document_model import DocumentModel
from gui.text import translate_text
from gui.widgets.basics import create_hbox, create_label, create_vbox

_DEBOUNCE_MS = 700


class CapacitySlider(QWidget):
    """Updates `sentence_label` immediately, and the config's `capacity` after a debounce."""

    def __init__(
        self, block: SliderBlock, sentence_label: QLabel, document_model: DocumentModel
    ) -> None:
        super().__init__()
        self._block = block
        self._sentence_label = sentence_label
        self._document_model = document_model
        self._capacity_fractions = list(block.messages_by_value)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(len(self._capacity_fractions) - 1)
        nearest_fraction = min(
            self._capacity_fractions, key=lambda fraction: abs(fraction - block.value)
        )
        self.slider.setValue(self._capacity_fractions.index(nearest_fraction))
        self._fraction_label = create_label(
            _("{value:.0%}", value=block.value), "strong", word_wrap=False
        )
        self._fraction_label.setMinimumWidth(44)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._commit_capacity)
        self.slider.valueChanged.connect(self._on_value_changed)
        self.slider.sliderReleased.connect(self._debounce_timer.start)
        self.slider.setAccessibleName(translate_text(block.title))
        self.setLayout(
            create_vbox(
                create_label(block.title), create_hbox(self.slider, self._fraction_label), spacing=2
            )
        )
        self.setFocusProxy(self.slider)
        self.setEnabled(document_model.has_current_results)

    def _on_value_changed(self, fraction_index: int) -> None:
        fraction = self._capacity_fractions[fraction_index]
        self._fraction_label.setText(translate_text(_("{value:.0%}", value=fraction)))
        self._sentence_label.setText(translate_text(self._block.messages_by_value[fraction]))
        self._debounce_timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._debounce_timer.isActive():
            self._debounce_timer.stop()
            # Defer the patch, because the page that contains this slider is being cleared.
            document_model = self._document_model
            fraction = self._capacity_fractions[self.slider.value()]
            QTimer.singleShot(0, lambda: document_model.patch_config({"capacity": fraction}))

    def _commit_capacity(self) -> None:
        if not self.slider.isSliderDown():
            self._document_model.patch_config(
                {"capacity": self._capacity_fractions[self.slider.value()]}
            )
