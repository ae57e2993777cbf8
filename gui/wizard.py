"""The wizard: a step list on the left, the current page, and Back and Next buttons below it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QStackedWidget,
    QWidget,
)

from engine.api.cell_format import SYNTHETIC_NOTICE
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from gui.dialogs.help_dialog import show_help_dialog
from gui.dialogs.help_texts import HELP_TOPICS_BY_STEP
from gui.document_controller import DocumentController
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.start.page import StartPage
from gui.steps import STEP_INDICES, WIZARD_STEPS
from gui.text import format_caption, format_tooltip, translate_text
from gui.theme import load_icon
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
)
from gui.widgets.findings import FindingList
from gui.widgets.tab_order import update_tab_order

if TYPE_CHECKING:
    from gui.pages.run.page import RunPage

# Showing the indicator for shorter requests would make it flicker.
_BUSY_INDICATOR_DELAY_MS = 300
_PRELOAD_INTERVAL_MS = 100
# A narrower window, as at 200% scale, shows only the steps' icons.
_MIN_WIDTH_FOR_STEP_TITLES = 1150


class Wizard(QWidget):
    """Navigates between the pages of `WIZARD_STEPS`, and shows study-level findings above them."""

    def __init__(
        self, document_model: DocumentModel, document_controller: DocumentController
    ) -> None:
        super().__init__()
        self._document_model = document_model
        self._current_step_index = 0
        self._max_visited_step_index = 0
        self.start_page = StartPage(document_model, document_controller)
        # The other pages are created lazily, to shorten startup. The keys are step indices.
        self._pages: dict[int, Page] = {}
        self._page_scroll_areas: dict[int, QWidget] = {}
        self._page_stack = QStackedWidget()
        self.step_list = QListWidget()
        self.step_list.setWordWrap(True)
        self.step_list.setIconSize(QSize(18, 18))
        self.step_list.setProperty("look", "steps")
        self.step_list.ensurePolished()
        self.step_list.setAccessibleName(translate_text(_("Steps")))
        self.step_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for wizard_step in WIZARD_STEPS:
            self.step_list.addItem(QListWidgetItem(load_icon(wizard_step.name), ""))
        self.back_button = create_button(
            _("Back"), lambda: self.go_to_step(self._get_adjacent_step_index(-1))
        )
        self.next_button = create_button(_("Next"), self._go_to_next_step, "primary")
        self.help_button = create_button(_("Help"), self.show_help, "quiet")
        self.help_button.setIcon(load_icon("help"))
        self.synthetic_notice = create_label(SYNTHETIC_NOTICE, "notice")
        self.notice_list = FindingList(document_model.patch_config)
        dismiss_button = create_button(_("Dismiss"), lambda: self._show_notices(()), "quiet")
        notice_layout = create_hbox(self.notice_list, dismiss_button)
        notice_layout.setStretch(0, 1)
        self._notice_bar = create_panel(notice_layout, margin=8)
        self._busy_indicator = create_panel(
            create_hbox(create_label(_("Working…"), "muted"), QProgressBar(maximum=0))
        )
        self._busy_timer = QTimer(self, singleShot=True, interval=_BUSY_INDICATOR_DELAY_MS)
        self._busy_timer.timeout.connect(
            lambda: self._busy_indicator.setVisible(not document_model.is_running)
        )

        self._preload_timer = QTimer(self, singleShot=True, interval=_PRELOAD_INTERVAL_MS)
        self._preload_timer.timeout.connect(self._run_next_preload_task)
        self._preload_tasks: list[Callable[[], object]] = [
            step.load_page_class for step in WIZARD_STEPS
        ]
        # The first clear button makes Qt load its icons, which takes as long as creating a page.
        self._preload_tasks.append(lambda: QLineEdit(clearButtonEnabled=True))
        self._preload_timer.start()

        self._brand_label = create_label("Permanencia", "brand")
        self._sidebar = create_panel(
            create_vbox(self._brand_label, self.step_list, spacing=14), "side", 12
        )
        button_bar = create_panel(
            create_hbox(
                self.help_button, self._busy_indicator, STRETCH, self.back_button, self.next_button
            ),
            "bar",
            margin=10,
        )
        content_layout = create_vbox(
            self.synthetic_notice, self._notice_bar, self._page_stack, button_bar, spacing=0
        )
        content_layout.setStretchFactor(self._page_stack, 1)
        layout = create_hbox(self._sidebar, content_layout, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self._busy_indicator.hide()
        self._notice_bar.hide()

        self.step_list.currentRowChanged.connect(self.go_to_step)
        document_model.opened.connect(self._reset_pages)
        document_model.validation_requested.connect(self._revalidate)
        document_model.document_changed.connect(self._refresh_current_page)
        document_model.results_changed.connect(self._refresh_results_page)
        document_model.status_changed.connect(self._update_navigation)
        document_model.engine_client.busy_changed.connect(self._update_busy_indicator)
        document_model.findings_reported.connect(self._show_notices)
        self.go_to_step(0)

    @property
    def current_page(self) -> Page:
        return self._pages[self._current_step_index]

    def go_to_step(self, step_index: int) -> None:
        if step_index not in self._pages:
            self._add_page(step_index)
        if all(finding.severity is Severity.INFO for finding in self.notice_list.findings):
            self._show_notices(())
        self._current_step_index = step_index
        self._max_visited_step_index = max(self._max_visited_step_index, step_index)
        self._page_stack.setCurrentWidget(self._page_scroll_areas[step_index])
        self.current_page.refresh()
        self._update_navigation()
        update_tab_order(self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_navigation()

    def restore_state(self, previous_wizard: Wizard) -> None:
        """Restore the position of `previous_wizard`, after a change of language or theme."""
        self._max_visited_step_index = previous_wizard._max_visited_step_index
        self.go_to_step(previous_wizard._current_step_index)

    def show_help(self) -> None:
        step = WIZARD_STEPS[self._current_step_index]
        topics = [
            *HELP_TOPICS_BY_STEP[step.name].items(),
            *self.current_page.get_visible_glossary().items(),
        ]
        show_help_dialog(self.window(), step.title, topics)

    def _add_page(self, step_index: int) -> None:
        page = self._pages[step_index] = (
            WIZARD_STEPS[step_index].load_page_class()(self._document_model)
            if step_index
            else self.start_page
        )
        page.readiness_changed.connect(self._update_navigation)
        scroll_area = self._page_scroll_areas[step_index] = create_scroll_area(page)
        scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._page_stack.addWidget(scroll_area)

    def _run_next_preload_task(self) -> None:
        """Run one preload task, or create the next page, while idle, so that Next responds fast."""
        next_step_index = self._current_step_index + 1
        if self._preload_tasks:
            self._preload_tasks.pop(0)()
            self._preload_timer.start()
        elif (
            self._document_model.is_open
            and next_step_index < len(WIZARD_STEPS)
            and next_step_index not in self._pages
        ):
            self._add_page(next_step_index)

    def _revalidate(self) -> None:
        """Show the validation's progress on the Run page, then return to the current page."""
        origin_index = self._current_step_index
        self.go_to_step(STEP_INDICES["run"])
        cast("RunPage", self.current_page).revalidate(lambda: self.go_to_step(origin_index))

    def _go_to_next_step(self) -> None:
        self.go_to_step(self._get_adjacent_step_index(1))
        self.current_page.on_entered_via_next()

    def _get_visible_step_indices(self) -> list[int]:
        """Return the listed steps' indices. A descriptive study goes from Columns to Export."""
        is_descriptive = self._document_model.config.is_descriptive
        return [
            index
            for index, step in enumerate(WIZARD_STEPS)
            if index == self._current_step_index or not (is_descriptive and step.is_modelling_step)
        ]

    def _get_adjacent_step_index(self, direction: int) -> int:
        """Return the index of the next (`direction` 1) or previous (-1) visible step."""
        step_indices = self._get_visible_step_indices()
        return step_indices[step_indices.index(self._current_step_index) + direction]

    def _refresh_current_page(self) -> None:
        self.current_page.refresh()

    def _refresh_results_page(self) -> None:
        if self._current_step_index >= STEP_INDICES["run"]:
            self.current_page.refresh()

    def _reset_pages(self) -> None:
        model = self._document_model
        # Delete all but the start page, so that no state of the previous study remains.
        self._current_step_index = 0
        for step_index in [step_index for step_index in self._pages if step_index]:
            scroll_area = self._page_scroll_areas.pop(step_index)
            self._page_stack.removeWidget(scroll_area)
            scroll_area.deleteLater()
            del self._pages[step_index]
        self._show_notices(())
        is_resumed = model.path is not None or model.has_results or model.has_unsaved_changes
        last_step_name = "export" if model.config.is_descriptive else "protocol"
        self._max_visited_step_index = (
            STEP_INDICES[last_step_name] if is_resumed and model.config.outcome else 0
        )
        if model.has_results:
            self._max_visited_step_index = len(WIZARD_STEPS) - 1
        should_show_results = model.has_results and not model.config.is_descriptive
        self.go_to_step(STEP_INDICES["results" if should_show_results else "import"])

    def _show_notices(self, findings: Sequence[Finding]) -> None:
        self.notice_list.show_findings(findings)
        self._notice_bar.setVisible(bool(findings))

    def _update_navigation(self) -> None:
        model, current_index = self._document_model, self._current_step_index
        visible_indices = self._get_visible_step_indices()
        is_predictive = not model.config.is_descriptive
        is_wide = self.width() >= _MIN_WIDTH_FOR_STEP_TITLES
        self._brand_label.setVisible(is_wide)
        self._sidebar.setFixedWidth(204 if is_wide else 64)
        with QSignalBlocker(self.step_list):
            for step_index, step in enumerate(WIZARD_STEPS):
                item, title = self.step_list.item(step_index), step.title
                item.setHidden(step_index not in visible_indices)
                requires_results = step.requires_results and is_predictive
                if step.name == "results" and model.has_results and not model.has_current_results:
                    title = _("{step} (out of date)", step=title)
                is_reachable = (
                    model.has_results
                    if requires_results
                    else step_index <= self._max_visited_step_index
                )
                item.setText(translate_text(title) if is_wide else "")
                item.setToolTip("" if is_wide else format_tooltip(title))
                item.setData(Qt.ItemDataRole.AccessibleTextRole, translate_text(title))
                enabled_flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
                is_enabled = step_index == current_index or (is_reachable and not model.is_running)
                item.setFlags(enabled_flags if is_enabled else Qt.ItemFlag.NoItemFlags)
            self.step_list.setCurrentRow(current_index)
        self.setEnabled(not model.is_loading)
        self.synthetic_notice.setVisible(model.is_synthetic)
        self.back_button.setEnabled(current_index > 0 and not model.is_running)
        self.next_button.setText(format_caption(self.current_page.next_button_text))
        self.next_button.setVisible(current_index != visible_indices[-1])
        self.next_button.setEnabled(
            self.current_page.is_ready and current_index != visible_indices[-1]
        )

    def _update_busy_indicator(self, is_busy: bool) -> None:
        if not is_busy:
            # Any response may have created new widgets.
            update_tab_order(self)
            self._preload_timer.start()
            self._busy_timer.stop()
            self._busy_indicator.hide()
        elif not self._busy_timer.isActive():
            self._busy_timer.start()
