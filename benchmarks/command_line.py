"""Time each command as a whole process, and the importer against pandas."""

import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.inputs import EVENT_VALUE, OUTCOME_COLUMN, ensure_input_file
from benchmarks.measurement import PERMANENCIA_COMMAND, create_argument_parser, measure_command
from engine.api.requests.data import GetImportSummary, GetPreviewRows
from engine.config.document import StudyDocument
from engine.config.protocol import PROTOCOL_NAMES
from engine.config.study import SourceConfig, StudyConfig
from engine.services.dispatcher import Dispatcher

_STUDY_FLAGS = ("--outcome", OUTCOME_COLUMN, "--positive", EVENT_VALUE, "--confirm-timing")


def time_command(title: str, *arguments: object) -> None:
    """Run Permanencia with `arguments`, and print its resource usage after `title`."""
    print(f"{title:44}{measure_command(*PERMANENCIA_COMMAND, *arguments)}", flush=True)


def time_commands(input_directory: Path, row_count: int, output_directory: Path) -> None:
    """Time `inspect`, `run`, `score` and `follow-up` on a register of `row_count` rows."""
    table_path = ensure_input_file(input_directory, f"register-{row_count}.xlsx")
    cohort_path = ensure_input_file(input_directory, f"cohort-{row_count}.xlsx")
    study_path = output_directory / "study.permanencia"
    time_command(f"inspect, {row_count} rows", "inspect", table_path)
    time_command(f"inspect with the checks, {row_count} rows", "inspect", table_path, *_STUDY_FLAGS)
    run_flags = ("--protocol", "quick", "--out", output_directory)
    time_command(f"run quick, {row_count} rows", "run", table_path, *_STUDY_FLAGS, *run_flags)
    score_flags = ("--out", output_directory / "list.xlsx", "--override", "Timing")
    time_command(
        f"score with reasons, {row_count} rows", "score", study_path, cohort_path, *score_flags
    )
    outcomes_path = ensure_input_file(input_directory, f"outcomes-{row_count}.xlsx")
    time_command(f"follow-up, {row_count} rows", "follow-up", study_path, outcomes_path)


def time_import(path: Path) -> None:
    """Time the import and preview of the workbook `path` against `pandas.read_excel`."""
    start_time = time.perf_counter()
    pd.read_excel(path, engine="openpyxl")
    pandas_end_time = time.perf_counter()
    dispatcher = Dispatcher()
    document = StudyDocument(config=StudyConfig(source=SourceConfig(path=str(path))))
    dispatcher.dispatch_request(GetImportSummary(document))
    dispatcher.dispatch_request(GetPreviewRows(document, False, 0, 200))
    pandas_seconds = pandas_end_time - start_time
    import_seconds = time.perf_counter() - pandas_end_time
    speedup = pandas_seconds / import_seconds
    print(
        f"import {path.name}: {import_seconds:.1f} s; "
        f"pandas {pandas_seconds:.1f} s; {speedup:.1f} x"
    )


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 10_000, 100_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as output_directory:
        for row_count in options.rows:
            time_commands(options.inputs, row_count, Path(output_directory, str(row_count)))
        table_path = ensure_input_file(options.inputs, "terms-1000.xlsx")
        for protocol_name in PROTOCOL_NAMES:
            flags = ("--protocol", protocol_name, "--out", Path(output_directory, protocol_name))
            title = f"run {protocol_name}, 1000 rows in five terms"
            time_command(title, "run", table_path, *_STUDY_FLAGS, *flags)
    time_import(ensure_input_file(options.inputs, "register-50000.xlsx"))


if __name__ == "__main__":
    main()
