"""The main window and its menus."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import (
    QAction,
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMainWindow, QMenu

from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import LANGUAGE_NAMES, Text, _
from gui import preferences
from gui.dialogs.error_dialog import show_error_dialog
from gui.dialogs.help_dialog import show_about_dialog
from gui.document_controller import DocumentController
from gui.document_model import DocumentModel
from gui.engine_client import EngineClient
from gui.text import apply_language, format_caption, translate_text
from gui.theme import apply_theme
from gui.wizard import Wizard

StandardKey = QKeySequence.StandardKey
# Allowance for the title bar and borders, whose size is unknown until the window is shown.
_WINDOW_FRAME_SIZE = QSize(16, 56)
_SYSTEM_DEFAULT_TITLE = _("As the system")


class MainWindow(QMainWindow):
    """Owns the engine client, the document model and controller, the menus and the wizard."""

    def __init__(self) -> None:
        super().__init__()
        self.engine_client = EngineClient()
        self.document_model = DocumentModel(self.engine_client)
        self.document_controller = DocumentController(self, self.document_model)
        self._is_close_confirmed = self._is_waiting_for_writes = False
        self.setAcceptDrops(True)
        self.resize(
            (self.screen().availableSize() - _WINDOW_FRAME_SIZE).boundedTo(QSize(1280, 800))
        )
        self.restoreGeometry(preferences.load_window_geometry())
        self._build_ui()
        self.document_model.status_changed.connect(self._update_status)
        self.engine_client.request_failed.connect(partial(show_error_dialog, self))
        self.engine_client.write_finished.connect(self._resume_close)
        self.engine_client.start()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(len(urls) == 1 and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        path = Path(event.mimeData().urls()[0].toLocalFile())
        if not self.wizard.current_page.handle_dropped_file(path):
            self.document_controller.open_path(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        _commit_focused_editor()
        if self.engine_client.has_pending_writes:
            event.ignore()
            self._is_waiting_for_writes = True
            message = _("A file is still being saved. The window will close when it is complete.")
            finding = Finding(FindingCode.SAVED, Severity.INFO, message)
            self.document_model.findings_reported.emit([finding])
        elif self.document_model.has_unsaved_changes and not self._is_close_confirmed:
            event.ignore()
            self.document_controller.confirm_unsaved_changes(self._confirm_close)
        else:
            preferences.save_window_geometry(self.saveGeometry())
            self.engine_client.close()
            self.document_model.delete_autosaves()

    def _confirm_close(self) -> None:
        self._is_close_confirmed = True
        self.close()
        self._is_close_confirmed = False

    def _resume_close(self, is_written: bool) -> None:
        """Resume a deferred close after a write, unless it failed and its error needs a reply."""
        if self._is_waiting_for_writes:
            self._is_waiting_for_writes = False
            self.document_model.findings_reported.emit([])
            if is_written:
                self.close()

    def _build_ui(self) -> None:
        self.wizard = Wizard(self.document_model, self.document_controller)
        self.setCentralWidget(self.wizard)
        for menu in self.menuBar().findChildren(QMenu):
            menu.deleteLater()
        self.menuBar().clear()
        self._build_file_menu(self.menuBar().addMenu(translate_text(_("&File"))))
        edit_menu = self.menuBar().addMenu(translate_text(_("&Edit")))
        self.undo_action = _add_menu_action(
            edit_menu, _("&Undo"), self.document_model.undo, StandardKey.Undo
        )
        self.redo_action = _add_menu_action(
            edit_menu, _("&Redo"), self.document_model.redo, StandardKey.Redo
        )
        view_menu = self.menuBar().addMenu(translate_text(_("&View")))
        _add_menu_action(view_menu, _("&Next step"), self.wizard.next_button.click, "Ctrl+PgDown")
        _add_menu_action(view_menu, _("&Previous step"), self.wizard.back_button.click, "Ctrl+PgUp")
        view_menu.addSeparator()
        theme_titles = {"light": _("Light"), "dark": _("Dark")}
        self.language_menu = self._add_preference_menu(
            view_menu, _("&Language"), "language", LANGUAGE_NAMES
        )
        self.theme_menu = self._add_preference_menu(view_menu, _("&Theme"), "theme", theme_titles)
        help_menu = self.menuBar().addMenu(translate_text(_("&Help")))
        _add_menu_action(help_menu, _("&Help for this step"), self.wizard.show_help, "F1")
        _add_menu_action(help_menu, _("&About Permanencia"), partial(show_about_dialog, self))
        self._update_status()

    def _build_file_menu(self, file_menu: QMenu) -> None:
        controller = self.document_controller
        _add_menu_action(
            file_menu,
            _("&New study from a student file…"),
            controller.choose_student_file,
            StandardKey.New,
        )
        _add_menu_action(
            file_menu, _("&Open a study or recipe…"), controller.choose_study, StandardKey.Open
        )
        self._recent_menu = file_menu.addMenu(translate_text(_("Recen&t studies")))
        file_menu.aboutToShow.connect(self._populate_recent_menu)
        file_menu.addSeparator()
        self.save_action = _add_menu_action(
            file_menu, _("&Save"), controller.save_study, StandardKey.Save
        )
        self._document_actions = [
            self.save_action,
            _add_menu_action(
                file_menu,
                _("Save &as…"),
                lambda: controller.save_study(prompt_for_path=True),
                "Ctrl+Shift+S",
            ),
            _add_menu_action(
                file_menu, _("Save only the &choices, as a recipe…"), controller.export_recipe
            ),
            file_menu.addSeparator(),
            _add_menu_action(
                file_menu, _("&Read the files again"), self.document_model.reload_sources, "F5"
            ),
            _add_menu_action(
                file_menu, _("Re&peat on a newer file…"), controller.repeat_on_new_file
            ),
        ]
        file_menu.addSeparator()
        _add_menu_action(file_menu, _("&Quit"), self.close, StandardKey.Quit)

    def _populate_recent_menu(self) -> None:
        self._recent_menu.clear()
        for path in preferences.get_recent_studies():
            self._recent_menu.addAction(
                format_caption(path.name), partial(self.document_controller.open_path, path)
            )
        self._recent_menu.setEnabled(not self._recent_menu.isEmpty())

    def _add_preference_menu(
        self,
        parent_menu: QMenu,
        title: Text,
        key: preferences.PreferenceKey,
        options: Mapping[str, Text],
    ) -> QMenu:
        """Add a submenu of exclusive `options` (value to title) that sets the preference `key`."""
        menu = parent_menu.addMenu(translate_text(title))
        action_group = QActionGroup(menu)
        for value, option_title in {"": _SYSTEM_DEFAULT_TITLE, **options}.items():
            action = action_group.addAction(
                _add_menu_action(menu, option_title, partial(self._change_preference, key, value))
            )
            action.setCheckable(True)
            action.setChecked(value == preferences.get_preference(key))
        return menu

    def _change_preference(self, key: preferences.PreferenceKey, value: str) -> None:
        preferences.set_preference(key, value)
        # Deferred, because rebuilding deletes the menu whose signal is being handled.
        QTimer.singleShot(0, self._rebuild_ui)

    def _rebuild_ui(self) -> None:
        """Recreate the wizard and the menus in the current language and theme."""
        previous_wizard = self.wizard
        self.takeCentralWidget()
        previous_wizard.hide()
        application = cast(QApplication, QApplication.instance())
        apply_language(application)
        apply_theme(application)
        self._build_ui()
        self.wizard.restore_state(previous_wizard)
        previous_wizard.deleteLater()

    def _update_status(self) -> None:
        model = self.document_model
        # "[*]" is Qt's placeholder for the modified indicator. Doubling it escapes it.
        file_name = model.file_name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{file_name}[*] – Permanencia" if file_name else "Permanencia[*]")
        self.setWindowModified(model.has_unsaved_changes)
        for action in self._document_actions:
            action.setEnabled(model.is_open and not model.is_running)
        for menu in (self.language_menu, self.theme_menu):
            menu.setEnabled(not model.is_running)
        self.undo_action.setEnabled(model.can_undo)
        self.redo_action.setEnabled(model.can_redo)


def _add_menu_action(
    menu: QMenu, title: Text, on_trigger: Callable[[], object], shortcut: StandardKey | str = ""
) -> QAction:
    action = menu.addAction(translate_text(title))
    action.setShortcuts(shortcut if isinstance(shortcut, StandardKey) else [QKeySequence(shortcut)])
    action.triggered.connect(lambda: _commit_focused_editor())
    action.triggered.connect(lambda: on_trigger())
    return action


def _commit_focused_editor() -> None:
    """Apply text that is still being typed. A shortcut, unlike a menu, leaves the focus in it."""
    if isinstance(editor := QApplication.focusWidget(), QAbstractSpinBox | QLineEdit):
        editor.clearFocus()
        editor.setFocus()
