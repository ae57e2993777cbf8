"""Time each step of a study in the real window, and the longest event-loop stall in each."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from unittest.mock import patch

import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.measurement import PROJECT_ROOT, create_argument_parser, measure_memory_megabytes
from engine.config.patches import StudyPatch
from engine.config.protocol import ProtocolName
from gui.main_window import MainWindow
from gui.pages.base import Page
from gui.pages.cohort.page import CohortPage
from gui.pages.export.page import ExportPage
from gui.pages.results.page import ResultsPage
from gui.pages.run.page import RunPage
from gui.theme import apply_theme

# Prepended to a startup script, so that it prints a line and exits on its window's first paint.
_EXIT_ON_PAINT_SCRIPT = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
QMainWindow.paintEvent = lambda self, event: (print(flush=True), os._exit(0))
"""
_EMPTY_WINDOW_SCRIPT = "app = QApplication([]); window = QMainWindow(); window.show(); app.exec()"
_MAIN_WINDOW_SCRIPT = "import main; main.main()"
_GENERATE_INPUT_SCRIPT = """
import sys
from pathlib import Path
from benchmarks.inputs import ensure_input_file
ensure_input_file(Path(sys.argv[1]), sys.argv[2])
"""


def measure_startup_seconds(script: str) -> float:
    """Run `script` in a new interpreter, and return the seconds until its window's first paint."""
    start_time = time.perf_counter()
    command = [sys.executable, "-c", _EXIT_ON_PAINT_SCRIPT + script]
    with subprocess.Popen(
        command, cwd=PROJECT_ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        if not (process.stdout and process.stdout.readline()):
            sys.exit("The window did not open.")
        return time.perf_counter() - start_time


class WindowDriver:
    """Opens a `MainWindow`, times actions on it, and tracks the peak memory of its processes."""

    def __init__(self) -> None:
        self.window = MainWindow()
        self.window.engine_client.request_failed.connect(lambda error: sys.exit(error.diagnostics))
        self.window.show()
        gc.freeze()
        self.peak_megabytes = 0.0

    def get_page[PageType: Page](self, page_class: type[PageType]) -> PageType:
        """Return the current page, or exit if it is not an instance of `page_class`."""
        page = self.window.wizard.current_page
        if not isinstance(page, page_class):
            sys.exit(f"Expected {page_class.__name__}, but stopped at {type(page).__name__}.")
        return page

    def time_action(
        self, title: str, action: Callable[[], object], is_done: Callable[[], object] | None = None
    ) -> None:
        """Run `action` in the event loop, and print the elapsed time and the longest stall.

        Timing ends when `is_done()` is true or, without `is_done`, when the engine client has been
        idle for three ticks of 5 ms.
        """
        loop = QEventLoop()
        tick_times = [time.perf_counter()]
        idle_tick_count = 0

        def record_tick() -> None:
            nonlocal idle_tick_count
            tick_times.append(time.perf_counter())
            if len(tick_times) % 100 == 2:
                self.peak_megabytes = max(
                    self.peak_megabytes, measure_memory_megabytes(psutil.Process())
                )
            idle_tick_count = 0 if self.window.engine_client.is_busy else idle_tick_count + 1
            if is_done() if is_done else idle_tick_count > 2:
                loop.quit()

        timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(record_tick)
        timer.start()
        QTimer.singleShot(0, action)
        loop.exec()
        timer.stop()
        stall_seconds = max(
            next_time - previous_time for previous_time, next_time in pairwise(tick_times)
        )
        elapsed_seconds = tick_times[-1] - tick_times[0]
        print(
            f"{title:34}{elapsed_seconds:7.2f} s   stall {1000 * stall_seconds:4.0f} ms", flush=True
        )

    def simulate_reading(self, seconds: float = 3) -> None:
        """Idle for `seconds`, as a user would between steps, so that the window can preload."""
        end_time = time.perf_counter() + seconds
        self.time_action("  (reading)", lambda: None, lambda: time.perf_counter() > end_time)

    def time_save(self, title: str, action: Callable[[], object], path: Path) -> None:
        """Time `action` with the save dialog patched to return `path`. Exit if no file results."""
        with patch("gui.dialogs.save_flow.choose_save_path", return_value=path):
            self.time_action(title, action)
        if not path.exists():
            sys.exit(f"{path.name} was not saved.")


def time_study(
    table_path: Path, cohort_path: Path | None, protocol_name: ProtocolName, output_directory: Path
) -> None:
    """Time every step from import to export, and scoring too if `cohort_path` is given."""
    driver = WindowDriver()
    window, click_next = driver.window, driver.window.wizard.next_button.click
    driver.simulate_reading()
    driver.time_action("Import", partial(window.document_controller.open_path, table_path))
    for title in ("Outcome", "Label audit", "Columns and checks"):
        driver.simulate_reading(1)
        driver.time_action(title, click_next)
    config_patch: StudyPatch = {"timing_confirmed": True, "protocol": {"name": protocol_name}}
    driver.time_action("An edit", partial(window.document_model.patch_config, config_patch))
    driver.simulate_reading(1)
    driver.time_action("Protocol", click_next)
    driver.simulate_reading()
    driver.time_action(
        "First model",
        click_next,
        lambda: any(
            progress.mean_auc
            for progress in getattr(window.wizard.current_page, "model_progress", ())
        ),
    )
    driver.time_action("Cancel", driver.get_page(RunPage).cancel_button.click)
    driver.time_action(f"Run {protocol_name}", driver.get_page(RunPage).run_button.click)
    driver.time_action("Results", click_next)
    section_list = driver.get_page(ResultsPage).section_list
    for section_index in range(1, section_list.count()):
        driver.time_action(
            f"  {section_list.item(section_index).text()}",
            partial(section_list.setCurrentRow, section_index),
        )
    driver.time_action("Export page", click_next)
    export_page = driver.get_page(ExportPage)
    driver.time_save(
        "Workbook", export_page.save_workbook_button.click, output_directory / "pack.xlsx"
    )
    driver.time_save("PDF", export_page.save_pdf_button.click, output_directory / "pack.pdf")
    study_path = output_directory / "study.permanencia"
    driver.time_save("Save", window.save_action.trigger, study_path)
    driver.time_action("Open", partial(window.document_controller.open_path, study_path))
    if cohort_path:
        for title in ("Export page", "New cohort page"):
            driver.time_action(title, click_next)
        cohort_page = driver.get_page(CohortPage)
        driver.time_action("Score", partial(cohort_page.handle_dropped_file, cohort_path))
        driver.time_action("Search", partial(cohort_page.student_table.search_edit.setText, "77"))
        driver.time_save(
            "List with reasons",
            cohort_page.student_table.save_button.click,
            output_directory / "list.xlsx",
        )
        # The scored file is an unsaved choice, for which closing would prompt.
        driver.time_save("Save again", window.save_action.trigger, study_path)
    print(f"Peak memory of all processes: {driver.peak_megabytes:.0f} MB")
    window.close()


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("table", help="such as survey-333.csv or register-100000.xlsx")
    parser.add_argument("protocol")
    options = parser.parse_args()
    file_names = dict.fromkeys([options.table, options.table.replace("register", "cohort")])
    for file_name in file_names:
        # In a subprocess, because the window's process must not import the numerical libraries.
        subprocess.run(
            [sys.executable, "-c", _GENERATE_INPUT_SCRIPT, options.inputs, file_name],
            cwd=PROJECT_ROOT,
            check=True,
        )
    table_path, *cohort_paths = (options.inputs / file_name for file_name in file_names)
    with tempfile.TemporaryDirectory() as output_directory:
        os.environ["PERMANENCIA_STATE"] = output_directory
        startup_times = [
            (
                measure_startup_seconds(_EMPTY_WINDOW_SCRIPT),
                measure_startup_seconds(_MAIN_WINDOW_SCRIPT),
            )
            for _repeat_index in range(5)
        ]
        empty_seconds, startup_seconds = map(median, zip(*startup_times, strict=True))
        print(
            f"On screen: {startup_seconds:.2f} s; an empty window {empty_seconds:.2f} s; "
            f"{startup_seconds / empty_seconds:.1f} x"
        )
        apply_theme(QApplication([]))
        time_study(
            table_path, next(iter(cohort_paths), None), options.protocol, Path(output_directory)
        )


if __name__ == "__main__":
    main()
