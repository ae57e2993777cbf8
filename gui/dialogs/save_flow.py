"""Saving a file through the engine, with Retry and Save as when it cannot be written."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, filterfalse
from pathlib import Path

import shiboken6
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from engine.api.requests.base import WriteCommand
from engine.api.requests.study_files import SaveStudy
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import Message, _
from gui.dialogs.dialog import show_action_prompt
from gui.dialogs.file_dialogs import FileTypes, choose_save_path
from gui.engine_client import EngineClient
from gui.text import translate_text
from gui.widgets.basics import create_button, create_hbox, create_label

_RETRYABLE_CODES = (
    FindingCode.CANNOT_SAVE,
    FindingCode.READ_ONLY_FILE,
    FindingCode.ENGINE_STOPPED,
    FindingCode.OUT_OF_MEMORY,
)
_OTHER_PATH_CODES = (
    FindingCode.CANNOT_SAVE,
    FindingCode.READ_ONLY_FILE,
    FindingCode.STUDY_CHANGED,
    FindingCode.WOULD_OVERWRITE_DATA,
)


@dataclass(frozen=True)
class SaveFlow:
    """Submits `create_command(path)`, then calls `on_saved(path)` or prompts about the error."""

    parent: QWidget
    engine_client: EngineClient
    title: Message
    file_types: FileTypes
    create_command: Callable[[Path], WriteCommand]
    # Not called if `parent` has been deleted meanwhile.
    on_saved: Callable[[Path], object] = lambda path: None

    def save_as(self, default_path: Path) -> None:
        """Prompt for a path, starting from `default_path`, and save unless the user cancels."""
        if path := choose_save_path(self.parent, self.title, self.file_types, default_path):
            self.save_to_path(path)

    def save_to_path(self, path: Path) -> None:
        self._submit_command(self.create_command(path))

    def _submit_command(self, command: WriteCommand) -> None:
        # The window owns the request, so that a failure is reported even if `parent` is deleted.
        window = self.parent.window()
        self.engine_client.submit_request(
            window,
            command,
            lambda _result: shiboken6.isValid(self.parent) and self.on_saved(command.path),
            partial(self._show_error, window, command),
        )

    def _show_error(self, window: QWidget, command: WriteCommand, finding: Finding) -> None:
        if finding.code == FindingCode.UNEXPECTED_ERROR:
            return
        actions: dict[Message, Callable[[], object]] = {}
        if shiboken6.isValid(self.parent):
            if finding.code in _RETRYABLE_CODES:
                actions[_("Retry")] = partial(self._submit_command, command)
            if finding.code in _OTHER_PATH_CODES:
                actions[_("Save as…")] = partial(self.save_as, _find_unused_path(command.path))
            if finding.code == FindingCode.STUDY_CHANGED and isinstance(command, SaveStudy):
                forced_command = replace(command, can_overwrite=True)
                actions[_("Replace it anyway")] = partial(self._submit_command, forced_command)
        show_action_prompt(window, finding.message, actions)


def _find_unused_path(path: Path) -> Path:
    """Return `path`, with the lowest number that makes it name no existing file."""
    numbered_paths = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(filterfalse(Path.exists, chain([path], numbered_paths)))


class SavedFileNotice(QWidget):
    """Shows the name of a saved file, with a button that opens it."""

    def __init__(self) -> None:
        super().__init__()
        self.path: Path | None = None
        self.status_label = create_label()
        layout = create_hbox(self.status_label, create_button(_("Open it"), self._open_file))
        layout.setStretch(0, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.hide()

    def show_path(self, path: Path) -> None:
        self.path = path
        self.status_label.setText(translate_text(_("Saved as {path}", path=path.name)))
        self.show()

    def _open_file(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.path)))
