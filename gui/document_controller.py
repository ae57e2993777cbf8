"""Creates, opens, saves and recovers studies, without losing the one that is open."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from engine.api.autosave_directory import (
    AutosaveDirectory,
    create_study_id,
    find_abandoned_autosaves,
)
from engine.api.requests.data import TransferConfig
from engine.api.requests.study_files import OpenStudy, RecoverStudy, SaveRecipe, SaveStudy
from engine.api.responses.study import OpenStudyResult
from engine.config.recipe_file import STUDENT_DATA_WARNING, STUDY_FILE_SUFFIX, read_recipe
from engine.config.study import SourceConfig, StudyConfig
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from gui.dialogs.dialog import show_action_prompt
from gui.dialogs.file_dialogs import (
    RECIPE_FILE_TYPES,
    STUDY_FILE_TYPES,
    choose_file,
    choose_table_file,
)
from gui.dialogs.save_flow import SaveFlow
from gui.document_model import DocumentModel
from gui.preferences import update_recent_studies
from gui.text import translate_text


class DocumentController(QObject):
    """Implements the File menu's commands on a `DocumentModel`."""

    def __init__(self, window: QWidget, document_model: DocumentModel) -> None:
        super().__init__(window)
        self._window, self._document_model = window, document_model
        document_model.save_requested.connect(lambda: self.save_study())

    def create_study(self, config: StudyConfig) -> None:
        self.confirm_unsaved_changes(partial(self._document_model.create_study, config))

    def open_path(self, path: Path) -> None:
        """Open `path` as a study, a recipe or a student file, according to its suffix."""
        path = path.absolute()
        if path.suffix.lower() == STUDY_FILE_SUFFIX:
            self.confirm_unsaved_changes(partial(self._open_study, path))
        elif path.suffix.lower() != ".json":
            self.create_study(StudyConfig(source=SourceConfig(path=str(path))))
        else:
            try:
                self.create_study(read_recipe(path))
            except InputError as error:
                self._report_finding(error.finding)

    def choose_student_file(self) -> None:
        if path := choose_table_file(self._window, _("Open a student file")):
            self.open_path(Path(path))

    def choose_study(self) -> None:
        file_types = {**STUDY_FILE_TYPES, **RECIPE_FILE_TYPES}
        if path := choose_file(self._window, _("Open a study"), file_types):
            self.open_path(Path(path))

    def recover_autosave(self, autosave: AutosaveDirectory) -> None:
        request = RecoverStudy(autosave, create_study_id())
        self.confirm_unsaved_changes(partial(self._load_study, request))

    def repeat_on_new_file(self) -> None:
        """Apply the config to a newer student file, as a new study so as to keep the saved one."""
        model = self._document_model

        def create_study(result: tuple[StudyConfig, Sequence[Finding]]) -> None:
            config, findings = result
            model.create_study(config, has_unsaved_changes=True)
            model.findings_reported.emit(findings)

        if path := choose_table_file(self._window, _("Repeat this study on a newer file")):
            self.confirm_unsaved_changes(
                lambda: model.engine_client.submit_request(
                    self, TransferConfig(model.document, path), create_study, self._report_finding
                )
            )

    def save_study(
        self, on_saved: Callable[[], object] = lambda: None, prompt_for_path: bool = False
    ) -> None:
        """Save the document as it is now, whatever is opened or edited before the write."""
        model, document = self._document_model, self._document_model.document
        previous_path = model.path

        def finish_save(path: Path) -> None:
            update_recent_studies(path)
            if path != previous_path:
                message = _(
                    "Saved as “{name}”. {warning}", name=path.name, warning=STUDENT_DATA_WARNING
                )
                self._report_finding(Finding(FindingCode.SAVED, Severity.INFO, message))
            model.mark_saved(document, path)
            on_saved()

        save_flow = SaveFlow(
            self._window,
            model.engine_client,
            _("Save the study, which holds student data"),
            STUDY_FILE_TYPES,
            lambda path: SaveStudy(document, path=path),
            finish_save,
        )
        if previous_path and not prompt_for_path:
            save_flow.save_to_path(previous_path)
        else:
            default_path = model.output_directory / model.file_name
            save_flow.save_as(default_path.with_suffix(STUDY_FILE_SUFFIX))

    def export_recipe(self) -> None:
        model, document = self._document_model, self._document_model.document
        SaveFlow(
            self._window,
            model.engine_client,
            _("Save a recipe"),
            RECIPE_FILE_TYPES,
            lambda path: SaveRecipe(document, path=path),
        ).save_as(model.output_directory / f"{translate_text(_('recipe'))}.json")

    def confirm_unsaved_changes(self, on_confirmed: Callable[[], object]) -> None:
        """Call `on_confirmed` once any unsaved changes have been saved or discarded."""
        if not self._document_model.has_unsaved_changes:
            on_confirmed()
            return

        def save_first() -> None:
            self._cancel_run()
            self.save_study(on_confirmed)

        question = _("This study has unsaved work. Save it as a study file?")
        show_action_prompt(
            self._window, question, {_("Save"): save_first, _("Do not save"): on_confirmed}
        )

    def _open_study(self, path: Path) -> None:
        """Open the study, first offering any work on it that a crash left unsaved."""
        open_saved = partial(self._load_study, OpenStudy(path, create_study_id()))
        if (autosave := _find_autosave(path)) is None:
            open_saved()
            return
        question = _(
            "Permanencia closed with unsaved work on “{name}”. Recover that work?", name=path.name
        )
        recover = partial(self._load_study, RecoverStudy(autosave, create_study_id()))
        show_action_prompt(
            self._window, question, {_("Recover it"): recover, _("Open as last saved"): open_saved}
        )

    def _load_study(self, request: OpenStudy | RecoverStudy) -> None:
        model = self._document_model

        def show_study(study: OpenStudyResult) -> None:
            model.set_loading(False)
            model.load_study(study, has_unsaved_changes=isinstance(request, RecoverStudy))
            if study.path:
                update_recent_studies(study.path)

        def show_error(finding: Finding) -> None:
            model.set_loading(False)
            if isinstance(request, OpenStudy):
                update_recent_studies(request.path, is_available=False)
            self._report_finding(finding)

        self._cancel_run()
        # Block editing: loading would discard any further edit without confirmation.
        model.set_loading(True)
        model.engine_client.submit_request(self, request, show_study, show_error)

    def _cancel_run(self) -> None:
        if self._document_model.is_running:
            self._document_model.cancel_run()
            self._document_model.document_changed.emit()

    def _report_finding(self, finding: Finding) -> None:
        self._document_model.findings_reported.emit([finding])


def _find_autosave(study_path: Path) -> AutosaveDirectory | None:
    """Return the latest abandoned autosave of the study file `study_path`."""
    for autosave in find_abandoned_autosaves():
        with suppress(InputError, OSError):
            _document, file_version = autosave.read_document()
            if file_version and file_version.path.samefile(study_path):
                return autosave
    return None
