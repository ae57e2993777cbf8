import shutil

import psutil
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton, QScrollArea, QTabBar, QWidget

from gui.main_window import MainWindow
from gui.preferences import set_preference
from gui.text import apply_language
from gui.theme import apply_theme
from tests.files import FORMAT_1_STUDY_PATH

TIMEOUT_MS = 120_000


class WindowDriver:
    """Send mouse and keyboard events to the window, and wait for the engine's responses."""

    def __init__(self, qtbot, window, monkeypatch):
        self.qtbot, self.window, self.monkeypatch = qtbot, window, monkeypatch
        self.document_model = window.document_model

    @property
    def wizard(self):
        return self.window.wizard

    @property
    def message_box(self):
        return next((box for box in self.window.findChildren(QMessageBox) if box.isVisible()), None)

    @property
    def page(self):
        return self.wizard.current_page

    def wait_until_ready(self, condition=None):
        def is_idle():
            # Widgets added by a response may submit requests in the next event loop iteration.
            was_idle = not self.window.engine_client.is_busy
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            return was_idle and not self.window.engine_client.is_busy

        self.qtbot.waitUntil(condition or is_idle, timeout=TIMEOUT_MS)

    def click_button(self, button, wait=True):
        if isinstance(button, str):
            buttons = (self.message_box or self.window).findChildren(QPushButton)
            visible_buttons = [candidate for candidate in buttons if candidate.isVisible()]
            (button,) = [candidate for candidate in visible_buttons if candidate.text() == button]
        assert button.isVisible()
        assert button.isEnabled()
        position = button.rect().center()
        position.setX(8)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton, pos=position)
        if wait:
            self.wait_until_ready()

    def click_next(self, click_count=1):
        for _click_index in range(click_count):
            self.click_button(self.wizard.next_button)

    def go_to_step(self, step_title):
        step_list = self.wizard.step_list
        (item,) = step_list.findItems(step_title, Qt.MatchFlag.MatchContains)
        position = step_list.visualItemRect(item).center()
        self.qtbot.mouseClick(step_list.viewport(), Qt.MouseButton.LeftButton, pos=position)
        self.wait_until_ready()

    def select_option(self, combo_box, text):
        index = combo_box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0
        combo_box.setCurrentIndex(index)
        combo_box.activated.emit(index)
        self.wait_until_ready()

    def stub_file_dialog(self, path):
        self.monkeypatch.setattr(
            "gui.dialogs.file_dialogs._show_open_dialog", lambda *_arguments: str(path)
        )

    def stub_save_dialog(self, path):
        dialog = "PySide6.QtWidgets.QFileDialog"
        self.monkeypatch.setattr(f"{dialog}.exec", lambda _self: True)
        self.monkeypatch.setattr(f"{dialog}.selectedFiles", lambda _self: [str(path)])

    def open_file(self, path):
        self.go_to_step("Start")
        self.stub_file_dialog(path)
        self.click_button(self.wizard.start_page.open_button)
        if self.message_box:
            self.click_button("Do not save")


def get_column_values(table, column_index):
    model = table.model()
    return [model.index(row_index, column_index).data() for row_index in range(model.rowCount())]


def find_accessibility_issues(root):
    """Yield (issue, subject) for horizontal overflow and for tab stops with no accessible name."""
    QApplication.processEvents()
    for widget in filter(QWidget.isVisible, root.findChildren(QWidget)):
        if isinstance(widget, QScrollArea) and widget.horizontalScrollBar().maximum():
            yield "too wide", widget.accessibleName()
        uses_focus_proxy = widget.parentWidget().focusProxy() is widget or widget.focusProxy()
        is_tab_stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        if is_tab_stop and not uses_focus_proxy and not isinstance(widget, QTabBar):
            name = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
            if not name:
                yield "no name", widget


def list_spawned_processes():
    """Return the live spawned descendant processes, without multiprocessing's resource tracker."""
    processes = []
    for child in psutil.Process().children(recursive=True):
        try:
            if "spawn_main" in " ".join(child.cmdline()):
                processes.append(child)
        except psutil.Error:
            continue
    return processes


@pytest.fixture
def driver(qapp, qtbot, monkeypatch, tmp_path):
    monkeypatch.setenv("PERMANENCIA_STATE", str(tmp_path / "state"))
    set_preference("language", "en")
    apply_language(qapp)
    apply_theme(qapp)
    window = MainWindow()
    window.resize(1366, 720)
    window.show()
    yield WindowDriver(qtbot, window, monkeypatch)
    window.document_model.has_unsaved_changes = False
    window.close()
    assert window.engine_client.isFinished()
    assert not list_spawned_processes()
    window.deleteLater()


@pytest.fixture
def study_path(driver, tmp_path):
    """Open a copy of the format 1 study in the window and return its path."""
    path = shutil.copy(FORMAT_1_STUDY_PATH, tmp_path / "kept.permanencia")
    driver.window.document_controller.open_path(path)
    driver.wait_until_ready()
    return path
