"""Dialogs for choosing a file to open or to save."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from engine.core.messages import Message, _
from gui.preferences import get_preference, set_preference
from gui.text import translate_text

# Maps the title of a file type to its space-separated suffixes.
FileTypes = Mapping[Message, str]

TABLE_FILE_TYPES: FileTypes = {
    _("Workbooks and text tables"): ".xlsx .xlsm .xls .xlsb .ods .csv .tsv .txt"
}
STUDY_FILE_TYPES: FileTypes = {_("Permanencia studies"): ".permanencia"}
RECIPE_FILE_TYPES: FileTypes = {_("Recipes"): ".json"}
WORKBOOK_FILE_TYPES: FileTypes = {_("Excel workbooks"): ".xlsx"}
PDF_FILE_TYPES: FileTypes = {_("PDF documents"): ".pdf"}


def choose_table_file(parent: QWidget, title: Message, sibling_path: str = "") -> str | None:
    return choose_file(parent, title, TABLE_FILE_TYPES, sibling_path)


def choose_file(
    parent: QWidget, title: Message, file_types: FileTypes, sibling_path: str = ""
) -> str | None:
    """Prompt for an existing file and return its path, or None if the user cancels.

    The dialog starts in the directory of `sibling_path`, or else in the one that was last used.
    """
    name_filters = ";;".join(
        [*_build_name_filters(file_types), f"{translate_text(_('All files'))} (*)"]
    )
    directory = str(Path(sibling_path).parent) if sibling_path else get_preference("folder")
    if path := _show_open_dialog(parent, title, directory, name_filters):
        set_preference("folder", str(Path(path).parent))
    return path


def choose_save_path(
    parent: QWidget, title: Message, file_types: FileTypes, default_path: Path
) -> Path | None:
    """Prompt for an output file and return its path, or None if the user cancels.

    Each of `file_types` must have exactly one suffix. The returned path has one of these suffixes.
    """
    suffixes_by_filter = dict(
        zip(_build_name_filters(file_types), file_types.values(), strict=True)
    )
    dialog = QFileDialog(
        parent, translate_text(title), str(default_path), ";;".join(suffixes_by_filter)
    )
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # The dialog appends the suffix itself, so that its overwrite confirmation checks the full name.
    dialog.setDefaultSuffix(next(iter(suffixes_by_filter.values())))
    dialog.filterSelected.connect(
        lambda name_filter: dialog.setDefaultSuffix(suffixes_by_filter[name_filter])
    )
    while dialog.exec():
        path = Path(dialog.selectedFiles()[0])
        if path.suffix.lower() in suffixes_by_filter.values():
            return path
        # The dialog appends no suffix to a name with a dot, such as "Report 2026.1".
        path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
        if not path.exists():
            return path
        dialog.selectFile(path.name)
    return None


def _build_name_filters(file_types: FileTypes) -> list[str]:
    return [
        f"{translate_text(title)} ({suffixes.replace('.', '*.')})"
        for title, suffixes in file_types.items()
    ]


def _show_open_dialog(
    parent: QWidget, title: Message, directory: str, name_filters: str
) -> str | None:
    return (
        QFileDialog.getOpenFileName(parent, translate_text(title), directory, name_filters)[0]
        or None
    )
