"""The questions by which the user confirms that the model's main columns are known in time."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.api.requests.runs import GetTimingQuestions
from engine.api.responses.runs import TimingQuestion
from engine.config.patches import TIMING_RESET_PATCH, StudyPatch, build_column_patch
from engine.config.study import ColumnRole
from engine.core.messages import _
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


class TimingQuestionList(QWidget):
    """Shows a card for each open question. Answering the last one sets `timing_confirmed`."""

    # The number of open questions.
    count_changed = Signal(int)

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self.open_questions: list[TimingQuestion] = []
        self._cards_layout = create_vbox(spacing=6)
        self.setLayout(create_vbox(self._cards_layout, STRETCH))

    def refresh(self) -> None:
        config = self._document_model.config
        if config.timing_confirmed and not config.confirmed_columns:
            # A recipe or the command line confirmed every column at once.
            self._show_questions(())
            return
        self.setEnabled(False)
        if not self.open_questions:
            label = create_label(_("Finding the columns that carry the model…"), "muted")
            replace_layout_items(self._cards_layout, [label])
        self._document_model.engine_client.submit_request(
            self,
            GetTimingQuestions(self._document_model.document),
            self._show_questions,
            lambda _finding: self.clear(),
        )

    def clear(self) -> None:
        self.open_questions = []
        replace_layout_items(self._cards_layout, ())
        self.count_changed.emit(0)

    def _show_questions(self, questions: Sequence[TimingQuestion]) -> None:
        config = self._document_model.config
        self.open_questions = [
            question
            for question in questions
            if question.column_name not in config.confirmed_columns
        ]
        if config.confirmed_columns and config.timing_confirmed == bool(self.open_questions):
            # A change of predictors has raised a new question, or removed the last open one.
            patch: StudyPatch = {"timing_confirmed": not self.open_questions}
            self._document_model.patch_config(patch, is_undoable=False)
            return
        cards = [self._create_question_card(question) for question in self.open_questions]
        replace_layout_items(self._cards_layout, cards or [self._create_closing_card()])
        self.setEnabled(True)
        self.count_changed.emit(len(self.open_questions) or int(not config.timing_confirmed))

    def _create_question_card(self, question: TimingQuestion) -> QWidget:
        config, name = self._document_model.config, question.column_name
        confirming_patch: StudyPatch = {
            "confirmed_columns": (*config.confirmed_columns, name),
            "timing_confirmed": len(self.open_questions) == 1,
        }
        excluding_patch = build_column_patch(name, role=ColumnRole.IGNORE)
        buttons = [
            create_button(title, partial(self._document_model.patch_config, patch))
            for title, patch in (
                (_("It is as it was then"), confirming_patch),
                (_("It was updated later: leave it out"), excluding_patch),
            )
        ]
        layout = create_vbox(
            create_label(question.question, "strong"),
            create_label(question.evidence),
            create_hbox(*buttons, STRETCH),
            spacing=4,
        )
        return create_panel(layout, "question", margin=8)

    def _create_closing_card(self) -> QWidget:
        patch: StudyPatch
        if self._document_model.config.timing_confirmed:
            text = _("You have confirmed that the model's columns are known in time.")
            title, patch = _("Ask again"), TIMING_RESET_PATCH
        else:
            text = _(
                "There is no column to ask about. Were all the records as they are now at the "
                "time that they are dated?"
            )
            title, patch = _("They were"), {"timing_confirmed": True}
        button = create_button(title, partial(self._document_model.patch_config, patch))
        return create_panel(
            create_vbox(create_label(text), create_hbox(button, STRETCH)), "card", margin=8
        )
