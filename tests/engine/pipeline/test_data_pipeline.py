"""Tests of which `DataPipeline` stages rerun after a config change."""

import weakref

import openpyxl
import pytest

from engine.config.patches import build_column_patch
from engine.config.study import StudyConfig
from engine.pipeline import config_views, data_pipeline
from engine.pipeline.data_pipeline import DataPipeline
from engine.tables import loader, stages
from engine.tables.source_store import SourceStore
from tests.engine.call_recording import record_calls

STUDENT_COUNT = 40
STAGES = (
    (loader, "open_source_file"),
    (loader, "read_source_region"),
    (stages, "type_column"),
    (data_pipeline, "build_population"),
    (data_pipeline, "add_aggregate_columns"),
    (data_pipeline, "label_population"),
    (data_pipeline, "exclude_duplicate_rows"),
    (data_pipeline, "run_checks"),
)


@pytest.fixture
def config(tmp_path):
    """Return the config of a workbook where every fourth student left and the first is repeated."""
    workbook = openpyxl.Workbook()
    students_sheet, marks_sheet = workbook.active, workbook.create_sheet("Marks")
    students_sheet.append(["student id", "age", "dropout reason", "status"])
    marks_sheet.append(["student id", "mark"])
    for index in (*range(STUDENT_COUNT), 0):
        status = "stayed" if index % 4 else "left"
        students_sheet.append(
            [f"A{index:03}", 18 + index % 9, ("work", "cost")[index % 8 // 4], status]
        )
    for index in range(2 * STUDENT_COUNT):
        marks_sheet.append([f"A{index // 2:03}", 1.5 + index % 4])
    path = str(tmp_path / "students.xlsx")
    workbook.save(path)
    aggregation = {
        "source": {"path": path, "sheet": "Marks"},
        "keys": [("student id", "student id")],
        "summaries": [{"statistic": "mean", "column": "mark"}],
    }
    return StudyConfig(
        source={"path": path, "sheet": students_sheet.title},
        details=[aggregation],
        outcome={"rule": "values", "column": "status", "positive": ["left"]},
        drop_duplicates=True,
    )


@pytest.fixture
def pop_call_counts(monkeypatch):
    """Return a function that gives each stage's non-zero call count since its previous call."""
    calls_by_stage = {name: record_calls(monkeypatch, module, name) for module, name in STAGES}

    def pop_call_counts():
        counts = {name: len(calls) for name, calls in calls_by_stage.items() if calls}
        for calls in calls_by_stage.values():
            calls.clear()
        return counts

    return pop_call_counts


@pytest.fixture
def pipeline():
    return DataPipeline(SourceStore())


def test_each_stage_runs_once_per_input(pipeline, config, pop_call_counts):
    prepared_data = pipeline.prepare_data(config)
    pipeline.collect_import_findings(config)
    pipeline.suggest_join_keys(config, config.details[0].source)
    assert pipeline.prepare_data(config.apply_patch({})) is prepared_data
    # Two sheets have six columns. The key suggestion types the two of "Marks" as joined columns.
    expected_counts = {name: 1 for _module, name in STAGES} | {
        "read_source_region": 2,
        "type_column": 8,
    }
    assert pop_call_counts() == expected_counts


@pytest.mark.parametrize(
    "patch",
    [
        build_column_patch("age", role="ignore", known="later"),
        build_column_patch("student id", role="student"),
        build_column_patch("dropout reason", role="describe"),
        build_column_patch("Mean mark", role="describe"),
        {"capacity": 0.2},
        {"protocol": {"seed": 3}},
    ],
)
def test_role_capacity_or_protocol_change_reruns_only_the_checks(
    pipeline, config, pop_call_counts, patch
):
    old_data = pipeline.prepare_data(config)
    pop_call_counts()
    new_data = pipeline.prepare_data(config.apply_patch(patch))
    assert pop_call_counts() == {"run_checks": 1}
    assert new_data.table is old_data.table
    assert new_data.outcome.labels is old_data.outcome.labels
    assert new_data.config == config.apply_patch(patch)


def test_changing_an_aggregate_does_not_rebuild_the_population(pipeline, config, pop_call_counts):
    assert pipeline.prepare_data(config).table.get_column("Mean mark").numbers[0] == 2
    pop_call_counts()
    config = config.apply_patch({"details": {0: {"summaries": {0: {"statistic": "sum"}}}}})
    assert pipeline.prepare_data(config).table.get_column("Total mark").numbers[0] == 4
    assert pop_call_counts() == {"add_aggregate_columns": 1, "run_checks": 1}


@pytest.mark.parametrize(
    ("patch", "expected_event_count"),
    [
        ({"drop_duplicates": False}, 11),
        ({"outcome": {"positive": ["stayed"]}}, 30),
        ({"filters": [{"column": "dropout reason", "values": ["work"]}]}, 5),
        ({"drop_duplicates": False, "unit": "person"}, 10),
    ],
)
def test_labels_are_recomputed_when_their_config_fields_change(
    pipeline, config, patch, expected_event_count
):
    assert (pipeline.get_labels(config)[1].labels == 1).sum() == 10
    outcome = pipeline.get_labels(config.apply_patch(patch))[1]
    assert (outcome.labels == 1).sum() == expected_event_count


def test_ignoring_an_exit_reason_column_removes_its_grouping(pipeline, config):
    grouping_count = len(pipeline.get_labels(config)[1].exit_groupings)
    config = config.apply_patch(build_column_patch("dropout reason", role="ignore"))
    assert len(pipeline.get_labels(config)[1].exit_groupings) == grouping_count - 1


def test_table_of_a_removed_aggregation_is_dropped(pipeline, config):
    reference = weakref.ref(pipeline.load_detail_table(config, config.details[0].source))
    pipeline.prepare_data(config)
    assert reference() is not None
    pipeline.prepare_data(config.apply_patch({"details": ()}))
    assert reference() is None


def test_config_view_raises_for_a_field_that_it_omits(config):
    view = config_views.select_population_config(config)
    assert view.outcome == config.outcome
    with pytest.raises(AttributeError, match="keep_unfinished"):
        _ = view.keep_unfinished
    assert config.keep_unfinished is False
