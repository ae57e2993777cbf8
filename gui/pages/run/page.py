"""Step 6: run the models, and show their progress in a leaderboard."""

from collections.abc import Callable

from PySide6.QtWidgets import QGridLayout, QLabel, QProgressBar

from engine.api.progress import ModelProgress, RunProgress, format_duration
from engine.api.requests.base import Job
from engine.api.requests.runs import RevalidateRun, RunStudy
from engine.api.responses.study import StudyStatus
from engine.core.findings import Finding
from engine.core.messages import _
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
)

_PROGRESS_STEP_COUNT = 1000


class RunPage(Page):
    """Starts and cancels a run, and shows each model's progress and mean ROC AUC."""

    title = _("How long will it take?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self.status_label = create_label(style_name="lead")
        self.progress_bar = QProgressBar(maximum=_PROGRESS_STEP_COUNT, textVisible=False)
        self.cancel_button = create_button(_("Cancel"), self._cancel_run)
        self.run_button = create_button(_("Run the models"), self.start_run)
        self.model_progress: list[ModelProgress] = []
        self._leaderboard_rows: list[tuple[QLabel, QProgressBar, QLabel, QLabel]] = []
        self._leaderboard_layout = QGridLayout()
        self._leaderboard_layout.setHorizontalSpacing(24)
        self._leaderboard_layout.setVerticalSpacing(14)
        self._leaderboard_layout.setColumnStretch(1, 1)
        for column_index, title in enumerate(
            (_("Model"), _("Progress"), _("Tests"), _("ROC AUC so far"))
        ):
            self._leaderboard_layout.addWidget(
                create_label(title, "strong", word_wrap=False), 0, column_index
            )
        self._leaderboard_panel = create_panel(self._leaderboard_layout, "card", margin=16)
        status_layout = create_hbox(self.status_label, self.cancel_button, self.run_button)
        status_layout.setStretch(0, 1)
        self.body_layout.addLayout(status_layout)
        self.progress_bar.setAccessibleName(translate_text(_("Progress")))
        self.body_layout.addWidget(self.progress_bar)
        self.body_layout.addWidget(
            create_scroll_area(
                create_panel(create_vbox(self._leaderboard_panel, STRETCH)), _("Models")
            ),
            1,
        )
        document_model.engine_client.progress_changed.connect(self._show_progress)

    def refresh(self) -> None:
        is_running = self.document_model.is_running
        has_current_results = self.document_model.has_current_results
        self.cancel_button.setVisible(is_running)
        self.run_button.setVisible(not is_running)
        self.set_ready(has_current_results and not is_running)
        if has_current_results and not is_running:
            self.status_label.setText(translate_text(_("Finished. The results are ready.")))
            self.progress_bar.setValue(_PROGRESS_STEP_COUNT)
        elif not is_running:
            self.clear()
            self.status_label.setText(
                translate_text(_("Nothing has been run with these choices yet."))
            )

    def clear(self) -> None:
        self.model_progress = []
        self.progress_bar.setValue(0)
        self._leaderboard_panel.hide()

    def on_entered_via_next(self) -> None:
        if not self.document_model.has_current_results:
            self.start_run()

    def start_run(self) -> None:
        self._start_job(RunStudy(self.document), lambda: None)

    def revalidate(self, on_finished: Callable[[], object]) -> None:
        """Validate the current run with the installed libraries; call `on_finished` on success."""
        self._start_job(RevalidateRun(self.document), on_finished)

    def _start_job(self, job: Job[StudyStatus], on_finished: Callable[[], object]) -> None:
        self.clear()
        self.error_list.show_findings(())
        self.status_label.setText(translate_text(_("Starting…")))
        self.document_model.start_run()
        self.refresh()

        def finish_job(status: StudyStatus) -> None:
            self.document_model.finish_run(status)
            self.refresh()
            on_finished()

        self.document_model.engine_client.submit_request(self, job, finish_job, self.show_error)

    def show_error(self, finding: Finding) -> None:
        self.document_model.cancel_run()
        super().show_error(finding)
        self.refresh()

    def _cancel_run(self) -> None:
        self.document_model.cancel_run()
        self.clear()
        self.refresh()
        self.status_label.setText(
            translate_text(_("Cancelled. Run again to go on from where it stopped."))
        )

    def _show_progress(self, progress: RunProgress) -> None:
        if not self.document_model.is_running:
            return
        remaining_time = format_duration(progress.remaining_seconds)
        run_number, run_count = progress.run_number_and_count
        status_text = _("Running, with {time} left.", time=remaining_time)
        if run_count > 1:
            status_text = _(
                "Run {part} of {parts}, with {time} left in all.",
                part=run_number,
                parts=run_count,
                time=remaining_time,
            )
        self.status_label.setText(translate_text(status_text))
        self.progress_bar.setValue(
            max(
                self.progress_bar.value(), round(progress.completed_fraction * _PROGRESS_STEP_COUNT)
            )
        )
        # Sort by descending AUC. Models that have not started keep their execution order.
        self.model_progress = sorted(
            progress.model_progress, key=lambda model: -(model.mean_auc or -1)
        )
        while len(self._leaderboard_rows) < len(self.model_progress):
            row_widgets = (
                create_label(word_wrap=False),
                QProgressBar(textVisible=False),
                create_label(word_wrap=False),
                create_label(word_wrap=False),
            )
            row_widgets[1].setAccessibleName(translate_text(_("Progress")))
            self._leaderboard_rows.append(row_widgets)
            for column_index, widget in enumerate(row_widgets):
                self._leaderboard_layout.addWidget(
                    widget, len(self._leaderboard_rows), column_index
                )
        for row_index, row_widgets in enumerate(self._leaderboard_rows):
            for widget in row_widgets:
                widget.setVisible(row_index < len(self.model_progress))
        for model, (name_label, progress_bar, splits_label, auc_label) in zip(
            self.model_progress, self._leaderboard_rows, strict=False
        ):
            name_label.setText(translate_text(model.title))
            progress_bar.setMaximum(model.split_count)
            progress_bar.setValue(model.completed_split_count)
            splits_text = _(
                "{done} of {total}", done=model.completed_split_count, total=model.split_count
            )
            splits_label.setText(
                translate_text(_("Failed") if model.failure_message else splits_text)
            )
            auc_label.setText(
                ""
                if model.mean_auc is None
                else translate_text(_("{value:.3f}", value=model.mean_auc))
            )
        self._leaderboard_panel.show()
        failure_findings = [
            model.failure_finding for model in progress.model_progress if model.failure_finding
        ]
        if failure_findings != list(self.error_list.findings):
            self.error_list.show_findings(failure_findings)
