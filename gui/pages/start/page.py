"""The first page: open a student file, a saved study, a sample or an autosave."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDateTime, QLocale
from PySide6.QtWidgets import QGridLayout, QWidget

from engine.api.autosave_directory import AutosaveDirectory, find_abandoned_autosaves
from engine.config.patches import AggregationPatch
from engine.config.recipe_file import SAMPLES
from engine.config.study import StudyConfig
from engine.core.errors import InputError
from engine.core.messages import _
from gui.dialogs.dialog import show_action_prompt
from gui.document_controller import DocumentController
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.preferences import get_recent_studies
from gui.text import format_tooltip, get_language
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)


class StartPage(Page):
    """Lists the ways to open a study, and offers to recover abandoned autosaves."""

    title = _("Where do I begin?")

    def __init__(
        self, document_model: DocumentModel, document_controller: DocumentController
    ) -> None:
        super().__init__(document_model)
        self._document_controller = document_controller
        self._recovery_layout, self._recent_layout = create_vbox(), create_vbox(spacing=0)
        self.open_button = create_button(
            _("Open a student file…"), document_controller.choose_student_file, "primary"
        )
        new_study_layout = create_vbox(
            create_label(_("Begin with the file you already have"), "heading"),
            create_label(
                _(
                    "An Excel workbook or a CSV file that says who left, or gives entries and "
                    "exits, or lists each term's enrolments. You can also drop the file on this "
                    "window. It is never changed, and nothing leaves this computer."
                )
            ),
            STRETCH,
            create_hbox(self.open_button, STRETCH),
        )
        saved_study_layout = create_vbox(
            create_label(_("Go on with a saved study"), "heading"),
            self._recent_layout,
            STRETCH,
            create_hbox(
                create_button(_("Open a study…"), document_controller.choose_study), STRETCH
            ),
        )
        self.sample_buttons = {
            sample.name: create_button(
                _("Try this sample"), partial(self._open_sample, sample.load_config)
            )
            for sample in SAMPLES
        }
        cards_layout = QGridLayout()
        cards_layout.setSpacing(12)
        cards_layout.addWidget(create_panel(new_study_layout, "card", margin=16), 0, 0)
        cards_layout.addWidget(create_panel(saved_study_layout, "card", margin=16), 0, 1)
        cards_layout.addWidget(
            create_label(_("Or try a sample of invented students"), "heading"), 1, 0, 1, 2
        )
        for sample_index, sample in enumerate(SAMPLES):
            sample_layout = create_vbox(
                create_label(sample.title, "strong"),
                create_label(sample.description, "muted"),
                STRETCH,
                create_hbox(self.sample_buttons[sample.name], STRETCH),
                spacing=6,
            )
            cards_layout.addWidget(
                create_panel(sample_layout, "card", margin=14),
                2 + sample_index // 2,
                sample_index % 2,
            )
            cards_layout.setColumnStretch(sample_index % 2, 1)
        self.body_layout.addLayout(self._recovery_layout)
        self.body_layout.addLayout(cards_layout)
        self.body_layout.addStretch(1)

    def refresh(self) -> None:
        self.set_ready(self.document_model.is_open)
        replace_layout_items(
            self._recovery_layout, map(self._create_recovery_card, find_abandoned_autosaves())
        )
        placeholder_text = _("The studies that you save will be listed here.")
        replace_layout_items(
            self._recent_layout,
            list(map(self._create_recent_link, get_recent_studies()))
            or [create_label(placeholder_text, "muted")],
        )

    def _create_recent_link(self, path: Path) -> QWidget:
        link_button = create_button(
            path.stem, partial(self._document_controller.open_path, path), "quiet"
        )
        link_button.setToolTip(format_tooltip(str(path)))
        link_button.setMinimumWidth(1)
        return link_button

    def _create_recovery_card(self, autosave: AutosaveDirectory) -> QWidget:
        file_name = "?"
        with suppress(InputError):
            document, file_version = autosave.read_document()
            file_name = Path(
                file_version.path if file_version else document.config.source.path
            ).name
        modified_time = QDateTime.fromSecsSinceEpoch(
            round(autosave.get_modified_time().timestamp())
        )
        message = _(
            "Permanencia closed with unsaved work on “{name}” ({time}).",
            name=file_name,
            time=QLocale().toString(modified_time, QLocale.FormatType.ShortFormat),
        )
        card_layout = create_hbox(
            create_label(message),
            create_button(
                _("Recover it"),
                partial(self._document_controller.recover_autosave, autosave),
                "primary",
            ),
            create_button(_("Discard"), partial(self._confirm_discard, autosave)),
        )
        card_layout.setStretch(0, 1)
        return create_panel(card_layout, "warning", margin=12)

    def _confirm_discard(self, autosave: AutosaveDirectory) -> None:
        def discard_autosave() -> None:
            autosave.delete_files()
            self.refresh()

        show_action_prompt(
            self, _("Discard this unsaved work for good?"), {_("Discard"): discard_autosave}
        )

    def _open_sample(self, config_factory: Callable[[], StudyConfig]) -> None:
        """Create a study from a sample, with its aggregates named in the interface language."""
        config = config_factory()
        language_patch: dict[int, AggregationPatch] = {
            index: {"language": get_language()} for index in range(len(config.details))
        }
        self._document_controller.create_study(config.apply_patch({"details": language_patch}))
