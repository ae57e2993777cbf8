"""Time whole commands against a scikit-learn script of the nested protocol, on the same cores."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.inputs import EVENT_VALUE, OUTCOME_COLUMN, ensure_input_file
from benchmarks.measurement import PERMANENCIA_COMMAND, create_argument_parser, measure_command


def compare_with_baseline(
    baseline_path: Path, table_path: Path, outcome_column: str, separator: str, repeat_count: int
) -> float:
    """Time both programs on `table_path`, print the results, and return the baseline's seconds."""
    frame = pd.read_csv(table_path, sep=separator, encoding="utf-8-sig")
    frame = frame.drop(columns=outcome_column)
    outcome_flags = ["--outcome", outcome_column, "--positive", EVENT_VALUE]
    study_arguments = [table_path, *outcome_flags, "--repeats", repeat_count]
    # The baseline's encoding: every column is a predictor, and digits are numbers.
    column_flags = ["--predictors", *frame, "--numbers", *frame.select_dtypes("number")]
    baseline_usage = measure_command(
        sys.executable, baseline_path, *study_arguments, "--separator", separator
    )
    with tempfile.TemporaryDirectory() as output_directory:
        run_flags = [*column_flags, "--protocol", "nested", "--out", output_directory]
        usage = measure_command(*PERMANENCIA_COMMAND, "run", *study_arguments, *run_flags)
    speedup = baseline_usage.seconds / usage.seconds
    print(
        f"nested, {table_path.name}, {repeat_count} repeats: {usage}; "
        f"baseline {baseline_usage}; {speedup:.1f} x",
        flush=True,
    )
    return baseline_usage.seconds


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("baseline", type=Path, help="the script to compare with")
    parser.add_argument("uci", type=Path, help="data.csv of UCI 697")
    options = parser.parse_args()
    for row_count, repeat_count in ((333, 3), (4424, 1)):
        table_path = ensure_input_file(options.inputs, f"survey-{row_count}.csv")
        compare_with_baseline(options.baseline, table_path, OUTCOME_COLUMN, ",", repeat_count)
    baseline_seconds = compare_with_baseline(options.baseline, options.uci, "Target", ";", 1)
    predictor_names = pd.read_csv(options.uci, sep=";", encoding="utf-8-sig").columns[:-1]
    with tempfile.TemporaryDirectory() as output_directory:
        outcome_flags = ["--outcome", "Target", "--positive", EVENT_VALUE]
        run_flags = ["--predictors", *predictor_names, "--out", output_directory]
        usage = measure_command(
            *PERMANENCIA_COMMAND, "run", options.uci, *outcome_flags, *run_flags
        )
    print(f"recommended, {options.uci.name}: {usage}; {baseline_seconds / usage.seconds:.1f} x")


if __name__ == "__main__":
    main()
