"""The form that maps a new cohort's files, sheet and columns to those of the study."""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.api.responses.scoring import ScoringSummary
from engine.config.patches import ScoringPatch
from engine.config.scoring import ScoringConfig
from engine.core.messages import _
from gui.dialogs.file_dialogs import choose_table_file
from gui.document_model import DocumentModel
from gui.pages.data_import.source_options import SourceOptionsForm, build_sheet_patch
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)

# A file with more missing columns than this is probably the wrong file. Further missing columns are
# listed as these are matched.
_MAX_MATCH_ROW_COUNT = 8


class CohortFileForm(QWidget):
    """Edits the file settings of a `ScoringConfig`.

    `on_patch` receives a patch of that config. `on_remove_factor` receives the name of the column
    whose scale factor is to be removed.
    """

    def __init__(
        self,
        document_model: DocumentModel,
        on_patch: Callable[[ScoringPatch], object],
        on_remove_factor: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._document_model = document_model
        self._on_patch = on_patch
        self._on_remove_factor = on_remove_factor
        self._scoring_config: ScoringConfig | None = None
        self.match_combos: dict[str, ValueComboBox] = {}
        self._file_name_label = create_label(style_name="strong", word_wrap=False)
        self.sheet_combo = ValueComboBox(
            lambda sheet_name: on_patch({"source": build_sheet_patch(sheet_name)})
        )
        self._sheet_field = create_panel(create_field(_("Sheet"), self.sheet_combo))
        self.as_of_edit = QLineEdit(placeholderText=translate_text(_("The file's latest term")))
        self.as_of_edit.editingFinished.connect(
            lambda: on_patch({"as_of": self.as_of_edit.text().strip() or None})
        )
        self._as_of_field = create_panel(create_field(_("Data taken during"), self.as_of_edit))
        self.source_form = SourceOptionsForm(
            document_model, lambda patch: on_patch({"source": patch}), has_sheet_field=False
        )
        self._other_files_layout = create_vbox(spacing=4)
        self._matches_layout = create_vbox(spacing=4)
        layout = create_vbox(
            create_hbox(self._file_name_label, self._sheet_field, self._as_of_field, STRETCH),
            self.source_form,
            self._other_files_layout,
            self._matches_layout,
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_config(self, scoring_config: ScoringConfig | None) -> None:
        """Show the files and scale factors of `scoring_config`, or hide if it has no source."""
        previous_config, self._scoring_config = self._scoring_config, scoring_config
        self.setVisible(bool(scoring_config and scoring_config.source))
        if scoring_config is None or scoring_config.source is None:
            return
        if previous_config is None or previous_config.source != scoring_config.source:
            self._sheet_field.hide()
            replace_layout_items(self._matches_layout, ())
        self._file_name_label.setText(Path(scoring_config.source.path).name)
        self.source_form.show_source(scoring_config.source)
        rule = self._document_model.config.outcome
        self._as_of_field.setVisible(rule is not None and rule.accepts_as_of)
        self.as_of_edit.setText(scoring_config.as_of or "")
        secondary_paths = self._document_model.config.secondary_table_paths
        file_rows = [
            self._create_other_file_row(path, scoring_config.other_files.get(path))
            for path in secondary_paths
        ]
        replace_layout_items(
            self._other_files_layout,
            [*file_rows, *starmap(self._create_factor_row, scoring_config.factors.items())],
        )

    def show_column_matches(self, summary: ScoringSummary) -> None:
        """Show the sheet selector, and a combo box for each matched or missing study column."""
        self.sheet_combo.set_options(
            ((name, name) for name in summary.sheet_names), summary.sheet_name
        )
        self._sheet_field.setVisible(len(summary.sheet_names) > 1)
        matches = self._scoring_config.matches if self._scoring_config else {}
        self.match_combos = {}
        for name in dict.fromkeys([*matches, *summary.missing_columns[:_MAX_MATCH_ROW_COUNT]]):
            combo = self.match_combos[name] = ValueComboBox(partial(self._set_column_match, name))
            combo.setPlaceholderText(translate_text(_("Choose a column")))
            combo.set_options(
                ((column, column) for column in summary.file_columns), matches.get(name)
            )
        match_rows = (
            create_panel(
                create_hbox(
                    create_field(_("“{column}” is here called", column=name), combo), STRETCH
                )
            )
            for name, combo in self.match_combos.items()
        )
        replace_layout_items(self._matches_layout, match_rows)

    def _create_factor_row(self, column_name: str, factor: float) -> QWidget:
        description = _("“{column}” is multiplied by {factor}.", column=column_name, factor=factor)
        if factor == 1:
            description = _("“{column}” is taken as it is.", column=column_name)
        remove_button = create_button(
            _("Remove"), partial(self._on_remove_factor, column_name), "quiet"
        )
        return create_panel(
            create_hbox(create_label(description, word_wrap=False), remove_button, STRETCH)
        )

    def _set_column_match(self, study_column: str, file_column: str) -> None:
        self._on_patch({"matches": {study_column: file_column}})

    def _create_other_file_row(self, original_path: str, replacement_path: str | None) -> QWidget:
        description = _("The study also reads “{old}”.", old=Path(original_path).name)
        if replacement_path:
            description = _(
                "“{new}” stands for “{old}”.",
                old=Path(original_path).name,
                new=Path(replacement_path).name,
            )
        choose_button = create_button(
            _("Choose this cohort's…"), partial(self._choose_replacement_file, original_path)
        )
        return create_panel(
            create_hbox(create_label(description, word_wrap=False), choose_button, STRETCH)
        )

    def _choose_replacement_file(self, original_path: str) -> None:
        if path := choose_table_file(self, _("Open the new cohort's file")):
            self._on_patch({"other_files": {original_path: path}})
