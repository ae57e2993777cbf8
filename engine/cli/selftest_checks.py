"""The engine's self-test checks.

Each check imports its own libraries, so that an import error is reported as a failed check.
"""

import csv
import os
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from importlib.resources import files
from math import exp
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from engine.api.requests.exports import ExportOptions, ExportResults
from engine.api.requests.runs import RunStudy
from engine.api.requests.study_files import OpenStudy, SaveStudy
from engine.api.selftest_check import CheckSkippedError, SelfTestCheck, assert_equal
from engine.config.document import StudyDocument
from engine.config.protocol import ProtocolName
from engine.config.study import SourceConfig, StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import LOCALES, _, render_text
from resources.selftest import HEADINGS, ROWS, WORKBOOK_SUFFIXES

if TYPE_CHECKING:
    from engine.analysis.results import Analysis
    from engine.services.dispatcher import Dispatcher

_WORKER_COUNT = 2
_STUDENT_COUNT = 240
# Far above chance, and well below the AUC of any working model on the synthetic data.
_MIN_AUC = 0.7
# The separator and encoding for each file suffix.
_TEXT_FORMATS = {"csv": (";", "cp1252"), "tsv": ("\t", "utf-8"), "txt": ("\t", "utf-16")}
# Together these cover every model and resampling method. Subsequent checks use the last run.
TESTED_PROTOCOLS: tuple[ProtocolName, ...] = ("nested", "imbalance", "recommended")


def build_engine_checks() -> list[SelfTestCheck]:
    study = _SelfTestStudy()
    return [
        SelfTestCheck(_("Start worker processes"), _check_worker_startup),
        *(
            SelfTestCheck(
                _("Read a file of type {suffix}", suffix=suffix),
                partial(_check_file_format, suffix),
            )
            for suffix in (*WORKBOOK_SUFFIXES, *_TEXT_FORMATS)
        ),
        SelfTestCheck(_("Write in each language"), _check_localization),
        *(
            SelfTestCheck(
                _("Fit each model of the protocol “{name}”", name=name),
                partial(study.check_protocol, name),
            )
            for name in TESTED_PROTOCOLS
        ),
        SelfTestCheck(_("Write the workbook"), study.check_workbook_export),
        SelfTestCheck(_("Write the PDF"), study.check_pdf_export),
        SelfTestCheck(_("Draw a figure"), study.check_figure_rendering),
        SelfTestCheck(_("Save and reopen a study"), study.check_save_and_reopen),
    ]


def _check_worker_startup(_directory: Path) -> None:
    from engine.validation.worker_pool import run_jobs

    job_results = dict(
        run_jobs(_get_process_id, None, iter(range(_WORKER_COUNT)), _WORKER_COUNT, lambda: None)
    )
    worker_process_ids = {result for result in job_results.values() if isinstance(result, int)} - {
        os.getpid()
    }
    assert_equal(len(worker_process_ids), _WORKER_COUNT)


def _get_process_id(_shared_payload: None, _job: int) -> int:
    return os.getpid()


def _check_file_format(suffix: str, directory: Path) -> None:
    from engine.tables.loader import TableLoader

    path = directory / f"año e ação.{suffix}"
    if suffix in _TEXT_FORMATS:
        _write_delimited_file(path, [HEADINGS, *ROWS], *_TEXT_FORMATS[suffix])
    else:
        path.write_bytes((files("resources.selftest") / f"synthetic.{suffix}").read_bytes())
    table = TableLoader().load_table(StudyConfig(source=SourceConfig(path=str(path))))
    assert_equal(tuple(column.name for column in table.columns), HEADINGS)
    name_column, programme_column, grade_column = table.columns
    texts = [
        map(column.raw_values.get_text, range(len(table)))
        for column in (name_column, programme_column)
    ]
    numbers = [] if grade_column.numbers is None else grade_column.numbers.tolist()
    assert_equal(tuple(zip(*texts, numbers, strict=False)), ROWS)


def _check_localization(_directory: Path) -> None:
    message = _("{first} {rest}", first=1.5, rest=("A", "B"))
    texts_by_language = {language: render_text(message, language) for language in LOCALES}
    assert_equal(texts_by_language, {"en": "1.5 A and B", "es": "1,5 A y B", "pt": "1,5 A e B"})
    assert_equal([render_text(_("Yes"), language) for language in LOCALES], ["Yes", "Sí", "Sim"])


class _SelfTestStudy:
    """The checks that share one synthetic study and its most recent run."""

    _last_run_document: StudyDocument | None = None

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        from engine.services.dispatcher import Dispatcher

        return Dispatcher()

    @property
    def _document(self) -> StudyDocument:
        if self._last_run_document is None:
            raise CheckSkippedError(_("It needs a run, and none finished."))
        return self._last_run_document

    def _get_analysis(self, study_id: str = "") -> Analysis:
        from engine.services.presentation import get_current_analysis

        return get_current_analysis(self._dispatcher.get_workspace(study_id), self._document.config)

    def check_protocol(self, name: ProtocolName, directory: Path) -> None:
        """Run the protocol `name`, and require every model to exceed `_MIN_AUC`."""
        from engine.validation.protocols import PROTOCOLS

        protocol, path = PROTOCOLS[name], directory / "synthetic students.csv"
        _write_delimited_file(path, _generate_student_rows(), ",", "utf-8")
        # One candidate per model: tuning would only repeat the same fits.
        grids = {
            spec.name: {key: values[:1] for key, values in spec.grid.items()}
            for spec in protocol.model_specs
        }
        config = StudyConfig.model_validate(
            {
                "source": {"path": str(path)},
                "outcome": {"rule": "values", "column": "Result", "positive": ["Left"]},
                "protocol": {"name": name, "folds": 2, "repeats": 1, "grids": grids},
            }
        )
        document = StudyDocument(config=config)
        self._dispatcher.dispatch_request(RunStudy(document, _WORKER_COUNT))
        self._last_run_document = document
        analysis = self._get_analysis()
        for failure in analysis.benchmark.failures.values():
            raise create_input_error(FindingCode.SELFTEST_FAILED, failure)
        passing_model_names = [
            model.spec.name for model in analysis.models if model.auc.value > _MIN_AUC
        ]
        assert_equal(sorted(passing_model_names), sorted(model.name for model in protocol.models))

    def check_workbook_export(self, directory: Path) -> None:
        from openpyxl import load_workbook

        path = directory / "committee.xlsx"
        self._dispatcher.dispatch_request(
            ExportResults(self._document, ExportOptions("es"), path=path)
        )
        cells = {cell for sheet in load_workbook(path) for row in sheet.values for cell in row}
        titles = [render_text(model.spec.title, "es") for model in self._get_analysis().models]
        assert_equal([title for title in titles if title in cells], titles)

    def check_pdf_export(self, directory: Path) -> None:
        path = directory / "committee.pdf"
        self._dispatcher.dispatch_request(
            ExportResults(self._document, ExportOptions("pt"), path=path)
        )
        content = path.read_bytes().strip()
        assert_equal((content[:4], content[-5:]), (b"%PDF", b"%%EOF"))

    def check_figure_rendering(self, _directory: Path) -> None:
        from engine.api.report_model import Chart
        from engine.rendering.figures.chart_image import render_chart_file
        from engine.reports.report_builder import build_committee_report

        sections = build_committee_report(self._get_analysis()).sections
        chart = next(
            block for section in sections for block in section.blocks if isinstance(block, Chart)
        )
        assert_equal(render_chart_file(chart, "en", "png")[1:4], b"PNG")
        assert_equal(render_chart_file(chart, "en", "svg").strip()[-6:], b"</svg>")

    def check_save_and_reopen(self, directory: Path) -> None:
        path = directory / "synthetic.permanencia"
        self._dispatcher.dispatch_request(SaveStudy(self._document, path=path))
        reopened_document = self._dispatcher.dispatch_request(OpenStudy(path, "reopened")).document
        assert_equal(reopened_document.config, self._document.config)
        reopened_aucs, original_aucs = (
            {model.spec.name: model.auc for model in self._get_analysis(study_id).models}
            for study_id in (reopened_document.study_id, self._document.study_id)
        )
        assert_equal(reopened_aucs, original_aucs)


def _generate_student_rows() -> Iterable[Sequence[object]]:
    """Yield a header, then seeded rows in which grade and attendance strongly predict dropout."""
    random = Random(0)
    yield "Programme", "Grade", "Attendance", "Result"
    for _student in range(_STUDENT_COUNT):
        grade, attendance = random.uniform(2, 5), random.uniform(50, 100)
        log_odds = -4 - 8 * (grade - 3.5) - 0.2 * (attendance - 75)
        result = "Left" if random.random() < 1 / (1 + exp(-log_odds)) else "Stayed"
        yield random.choice(["Law", "Music"]), round(grade, 2), round(attendance, 1), result


def _write_delimited_file(
    path: Path, rows: Iterable[Sequence[object]], separator: str, encoding: str
) -> None:
    with path.open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(rows)
