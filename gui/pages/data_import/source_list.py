"""The list of a study's stacked, joined, aggregated and degree tables, and its codebook."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from engine.api.responses.preparation import ImportSummary
from engine.api.table_provenance import JoinReport
from engine.config.aggregate_names import list_aggregates
from engine.config.patches import StudyPatch
from engine.config.study import JoinConfig, SourceConfig
from engine.core.messages import Message, _
from gui.dialogs.add_table_dialog import AddTableDialog
from gui.dialogs.aggregation_dialog import open_aggregation_dialog
from gui.dialogs.file_dialogs import choose_table_file
from gui.document_model import DocumentModel
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.lists import set_accessible_subject


class SourceList(QWidget):
    """Shows a removable card for each secondary source, and buttons that add one."""

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self._unused_sheets: list[str] = []
        self._cards_layout = create_vbox()
        self.add_file_button = create_button(_("Add another file…"), self._add_file)
        self.add_sheet_button = create_button(_("Add another sheet…"), self._add_sheet)
        self.add_codebook_button = create_button(_("Load a codebook…"), self._add_codebook)
        self.aggregate_button = create_button(
            _("Summarise this table…"), lambda: open_aggregation_dialog(self, document_model, None)
        )
        buttons_layout = QGridLayout()
        for row_index, (button, description) in enumerate(
            (
                (
                    self.add_file_button,
                    _("More students, more columns about them, their subjects or degrees."),
                ),
                (self.add_sheet_button, _("The same, from another sheet of this workbook.")),
                (self.aggregate_button, _("If this table has a row for each subject or term.")),
                (
                    self.add_codebook_button,
                    _("A table of column, code and label that names the codes."),
                ),
            )
        ):
            buttons_layout.addWidget(button, row_index, 0)
            buttons_layout.addWidget(create_label(description, "muted"), row_index, 1)
        buttons_layout.setColumnStretch(1, 1)
        self.setLayout(create_vbox(self._cards_layout, buttons_layout, STRETCH, spacing=14))

    def show_sources(self, summary: ImportSummary | None) -> None:
        """Show a card for each secondary source of the config.

        `summary` is `None` if the import failed; sources can then be removed, but not added.
        """
        config, cards = self._document_model.config, []
        for index, source in enumerate(config.stacked):
            title = _("Rows added from {source}", source=_format_source_name(source))
            cards.append(
                self._create_source_card([title], {"stacked": _omit_index(config.stacked, index)})
            )
        for index, join in enumerate(config.joins):
            messages = _describe_join(join, summary.joins[index] if summary else None)
            cards.append(
                self._create_source_card(messages, {"joins": _omit_index(config.joins, index)})
            )
        aggregates = list_aggregates(config)
        for index, aggregation in enumerate(config.details):
            source_name = _format_source_name(aggregation.source or config.source)
            quoted_names = tuple(
                _("“{value}”", value=aggregate.name)
                for aggregate in aggregates
                if aggregate.aggregation_index == index
            )
            messages = [
                _("Summaries of {source}", source=source_name),
                _("{columns}.", columns=quoted_names),
            ]
            edit_aggregation = partial(
                open_aggregation_dialog, self, self._document_model, aggregation.source, index
            )
            removal_patch: StudyPatch = {"details": _omit_index(config.details, index)}
            cards.append(
                self._create_source_card(
                    messages, removal_patch, create_button(_("Change…"), edit_aggregation)
                )
            )
        if config.degrees:
            title = _("Degrees from {source}", source=_format_source_name(config.degrees.source))
            cards.append(self._create_source_card([title], {"degrees": None}))
        if config.codebook:
            title = _("Labels from the codebook {source}", source=Path(config.codebook).name)
            cards.append(self._create_source_card([title], {"codebook": None}))
        placeholder_label = create_label(
            _("The study uses one table. Most need no other."), "muted"
        )
        replace_layout_items(self._cards_layout, cards or [placeholder_label])
        if summary:
            main_layout = summary.layouts[0]
            used_sheets = {
                layout.sheet_name
                for layout in summary.layouts
                if layout.file_name == main_layout.file_name
            }
            used_sheets |= {source.sheet for source in config.detail_sources}
            self._unused_sheets = [
                sheet for sheet in main_layout.sheet_names if sheet not in used_sheets
            ]
        self.add_file_button.setEnabled(summary is not None)
        self.aggregate_button.setEnabled(summary is not None)
        self.add_codebook_button.setEnabled(summary is not None)
        self.add_sheet_button.setEnabled(summary is not None and bool(self._unused_sheets))

    def _create_source_card(
        self, messages: list[Message], removal_patch: StudyPatch, *extra_buttons: QPushButton
    ) -> QWidget:
        """Create a card titled `messages[0]`, whose Remove button applies `removal_patch`."""
        text_layout = create_vbox(
            create_label(messages[0], "strong"), *map(create_label, messages[1:]), spacing=4
        )
        buttons = (
            *extra_buttons,
            create_button(_("Remove"), partial(self._document_model.patch_config, removal_patch)),
        )
        layout = create_hbox(
            text_layout, *(set_accessible_subject(messages[0], button) for button in buttons)
        )
        layout.setStretch(0, 1)
        return create_panel(layout, "card", margin=10)

    def _add_file(self) -> None:
        if path := choose_table_file(
            self, _("Add a table"), self._document_model.config.source.path
        ):
            source = SourceConfig(path=path, encoding=self._document_model.config.source.encoding)
            AddTableDialog(self, self._document_model, source).open()

    def _add_sheet(self) -> None:
        source = SourceConfig(
            path=self._document_model.config.source.path, sheet=self._unused_sheets[0]
        )
        AddTableDialog(self, self._document_model, source).open()

    def _add_codebook(self) -> None:
        if path := choose_table_file(
            self, _("Load a codebook"), self._document_model.config.source.path
        ):
            self._document_model.patch_config({"codebook": path})


def _describe_join(join: JoinConfig, report: JoinReport | None) -> list[Message]:
    """Return the title of `join`, then its match counts and example keys if `report` is given."""
    key_columns = tuple(left_column for left_column, _right_column in join.keys)
    messages = [
        _(
            "Columns added from {source}, matched on {keys}",
            source=_format_source_name(join.source),
            keys=key_columns,
        )
    ]
    if report is None:
        return messages
    messages.append(
        _(
            "Rows matched: {matched}. Rows with no match: {unmatched}. Rows of the added table "
            "that match nobody: {unused}.",
            matched=report.matched_count,
            unmatched=report.unmatched_count,
            unused=report.unused_count,
        )
    )
    if report.unmatched_keys:
        messages.append(_("With no match, for example: {keys}", keys=report.unmatched_keys))
    if report.unused_keys:
        messages.append(_("Matching nobody, for example: {keys}", keys=report.unused_keys))
    return messages


def _format_source_name(source: SourceConfig) -> Message | str:
    file_name = Path(source.path).name
    return (
        _("{file}, sheet {sheet}", file=file_name, sheet=source.sheet)
        if source.sheet
        else file_name
    )


def _omit_index(items: tuple[Any, ...], index: int) -> tuple[Any, ...]:
    return items[:index] + items[index + 1 :]
