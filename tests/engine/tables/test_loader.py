"""Tests of `TableLoader`: caching, release of sources and recovery from errors."""

import errno
import weakref
from pathlib import Path
from xml.parsers.expat import ExpatError

import pytest

from engine.config.patches import build_column_patch
from engine.config.study import ColumnType, JoinConfig
from engine.core.errors import InputError
from engine.tables import loader as loader_module
from engine.tables import stages
from engine.tables.loader import TableLoader
from engine.tables.readers import calamine_workbook, delimited
from engine.tables.source_store import SourceStore
from engine.tables.table import SYNTHETIC_MARK
from tests.engine.call_recording import record_calls
from tests.engine.tables.table_helpers import (
    create_config,
    create_source,
    get_column_names,
    get_finding,
    get_finding_codes,
    get_texts,
    load_table,
    load_with_fix,
)

ROWS = [["id", "age", "status"], ["A1", 18, "left"], ["A2", 19, "stayed"], ["A3", 25, "left"]]
MARK_ROWS = [["id", "mark"], ["A1", 3], ["A2", 4]]


def create_join(path, **fields):
    return JoinConfig(source=create_source(path, **fields), keys=[("id", "id")])


def test_config_changes_that_do_not_affect_parsing_return_the_same_table(file_factory):
    loader, config = TableLoader(), create_config(file_factory.write_csv(ROWS))
    table = loader.load_table(config)
    config = config.apply_patch(build_column_patch("age", role="ignore", known="later"))
    config = config.apply_patch({"outcome": {"rule": "values", "column": "status"}})
    assert loader.load_table(config.apply_patch({"protocol": {"seed": 3}})) is table


@pytest.mark.parametrize(
    ("name", "column_type", "expected_call_count"),
    # A join key is typed once in each of its two tables.
    [("age", ColumnType.CATEGORY, 1), ("mark", ColumnType.TEXT, 1), ("id", ColumnType.TEXT, 2)],
)
def test_changing_a_column_type_retypes_only_that_column(
    file_factory, monkeypatch, name, column_type, expected_call_count
):
    calls = record_calls(monkeypatch, stages, "build_typed_column")
    join = create_join(file_factory.write_csv(MARK_ROWS))
    config = create_config(file_factory.write_csv(ROWS), joins=[join])
    loader = TableLoader()
    old_table = loader.load_table(config)
    assert sorted(call[0].name for call in calls) == ["age", "id", "id", "mark", "status"]
    calls.clear()
    new_table = loader.load_table(config.apply_patch(build_column_patch(name, kind=column_type)))
    assert [call[0].name for call in calls] == [name] * expected_call_count
    retyped_names = [column.name for column in new_table.columns if column not in old_table.columns]
    assert retyped_names == [name]
    assert new_table.get_column(name).column_type is column_type


def test_option_columns_follow_a_change_to_their_multi_select_column(file_factory):
    config = file_factory.create_column_config(["a|b", "a", "b", "c"], tick_all=True)
    loader = TableLoader()
    assert get_texts(loader.load_table(config).get_column("x: a")) == ["yes", "yes", "no", "no"]
    table = loader.load_table(config.apply_patch(build_column_patch("x", merges={"c": "a"})))
    assert get_texts(table.get_column("x: a")) == ["yes", "yes", "no", "yes"]


def test_each_sheet_of_a_workbook_is_parsed_once(file_factory, monkeypatch):
    open_calls = record_calls(monkeypatch, loader_module, "open_source_file")
    parse_calls = record_calls(monkeypatch, calamine_workbook, "build_grid")
    path = file_factory.write_workbook({"Students": ROWS, "Marks": MARK_ROWS})
    loader = TableLoader()
    config = create_config(path)
    marks_source = create_source(path, sheet="Marks")
    assert loader.get_sheet_names(str(path)) == ("Students", "Marks")
    assert loader.get_layout(marks_source).row_count == 2
    table = loader.load_table(config)
    assert get_column_names(loader.load_detail_table(config, marks_source)) == ["id", "mark"]
    assert loader.suggest_keys(config, marks_source) == (("id", "id"),)
    assert loader.load_table(config) is table
    loader.load_table(create_config(path, joins=[create_join(path, sheet="Marks")]))
    assert (len(open_calls), len(parse_calls)) == (1, 2)


def test_retrying_a_failed_join_does_not_parse_its_files_again(file_factory, monkeypatch):
    calls = record_calls(monkeypatch, delimited, "build_grid")
    join = create_join(file_factory.write_csv([["id", "mark"], ["B1", 3], ["B2", 4]]))
    loader, config = TableLoader(), create_config(file_factory.write_csv(ROWS), joins=[join])
    for _attempt in range(3):
        with pytest.raises(InputError, match="No row"):
            loader.load_table(config)
    assert len(calls) == 2


@pytest.mark.parametrize("file_format", ["csv", "workbook"])
def test_deleted_file_stays_readable_until_it_is_released(file_factory, file_format):
    path, store = file_factory.write_rows(ROWS, file_format), SourceStore()
    loader, config = TableLoader(store), create_config(path)
    loader.load_table(config)
    path.unlink()
    assert len(loader.load_table(config.apply_patch({"source": {"last_row": 3}}))) == 2
    store.release_file(path)
    with pytest.raises(InputError, match="no file"):
        loader.load_table(config)


def test_released_file_is_parsed_again_only_if_its_digest_changed(file_factory):
    path, store = file_factory.write_csv(ROWS, "students.csv"), SourceStore()
    loader, config = TableLoader(store), create_config(path)
    table = loader.load_table(config)
    store.release_file(path)
    assert loader.load_table(config) is table
    file_factory.write_csv(ROWS[:3], "students.csv")
    assert loader.load_table(config) is table
    store.release_file(path)
    assert len(loader.load_table(config)) == 2


def test_source_that_is_no_longer_used_is_dropped_and_read_from_disk_again(file_factory):
    loader, config = TableLoader(), create_config(file_factory.write_csv(ROWS, "first.csv"))
    column_reference = weakref.ref(loader.load_table(config).columns[0])
    loader.load_table(create_config(file_factory.write_csv(ROWS)))
    assert column_reference() is None
    file_factory.write_csv(ROWS[:3], "first.csv")
    assert len(loader.load_table(config)) == 2


def test_only_the_latest_previewed_table_is_kept(file_factory):
    loader, config = TableLoader(), create_config(file_factory.write_csv(ROWS))
    marks_source = create_source(file_factory.write_csv(MARK_ROWS))
    reference = weakref.ref(loader.load_detail_table(config, marks_source))
    loader.load_table(config)
    assert reference() is not None
    loader.load_detail_table(config, create_source(file_factory.write_csv(MARK_ROWS)))
    assert reference() is None


def test_loader_does_not_release_a_file_that_another_loader_uses(file_factory):
    path, store = file_factory.write_workbook(ROWS), SourceStore()
    loader, other_loader = TableLoader(store), TableLoader(store)
    table = loader.load_table(create_config(path))
    path.unlink()
    with pytest.raises(InputError, match="no sheet"):
        other_loader.get_layout(create_source(path, sheet="Absent"))
    other_loader.load_table(create_config(path))
    other_loader.load_table(create_config(file_factory.write_csv(ROWS)))
    assert loader.load_table(create_config(path)) is table


def test_failed_load_keeps_the_loaded_table(file_factory):
    path = file_factory.write_csv(ROWS)
    loader, config = TableLoader(), create_config(path)
    table = loader.load_table(config)
    path.unlink()
    for invalid_config in (
        create_config(file_factory.write_file("")),
        create_config(create_source(path, last_row=1)),
    ):
        with pytest.raises(InputError):
            loader.load_table(invalid_config)
    assert loader.load_table(config) is table


@pytest.mark.parametrize("invalid_rows", [[], ROWS[:1]], ids=["empty", "header_only"])
def test_file_that_failed_to_load_is_read_from_disk_again(file_factory, invalid_rows):
    loader = TableLoader()
    config = create_config(file_factory.write_csv(invalid_rows, "students.csv"))
    with pytest.raises(InputError):
        loader.load_table(config)
    file_factory.write_csv(ROWS, "students.csv")
    assert len(loader.load_table(config)) == 3


def test_listing_sheets_does_not_keep_a_file_that_fails_to_read(file_factory):
    loader, path = TableLoader(), file_factory.write_file("", "students.xlsx")
    with pytest.raises(InputError):
        loader.get_sheet_names(str(path))
    file_factory.write_workbook(ROWS[:1], "students.xlsx")
    assert loader.get_sheet_names(str(path)) == ("Data",)
    with pytest.raises(InputError):
        loader.load_table(create_config(path))
    file_factory.write_workbook(ROWS, "students.xlsx")
    assert len(loader.load_table(create_config(path))) == 3


def test_invalid_codebook_is_read_from_disk_again(file_factory):
    rows = [["column", "code", "label"], ["age", 18, "minor"], ["age", 18, "adult"]]
    codebook_path = file_factory.write_csv(rows, "codebook.csv")
    loader = TableLoader()
    config = create_config(file_factory.write_csv(ROWS), codebook=str(codebook_path))
    with pytest.raises(InputError, match="second label"):
        loader.load_table(config)
    file_factory.write_csv([*rows[:2], ["age", 19, "adult"]], "codebook.csv")
    assert get_texts(loader.load_table(config).get_column("age"))[:2] == ["minor", "adult"]


def test_name_mapping_renames_the_columns_of_every_table(file_factory):
    loader = TableLoader(name_mapping={"codigo": "id", "age": "status"})
    marks_path = file_factory.write_csv([["Código", "mark"], *MARK_ROWS[1:]])
    config = create_config(file_factory.write_csv(ROWS), joins=[create_join(marks_path)])
    table = loader.load_table(config)
    assert get_column_names(table) == ["id", "status", "status (2)", "mark"]
    assert get_texts(table.get_column("status")) == ["18", "19", "25"]
    detail_table = loader.load_detail_table(config, create_source(marks_path))
    assert get_column_names(detail_table) == ["id", "mark"]
    assert loader.get_layout(create_source(marks_path)).column_names == ("id", "mark")
    assert loader.get_original_column_names(create_source(marks_path)) == ("Código", "mark")
    assert loader.load_table(config) is table


class PanicException(BaseException):
    """A stub of the exception that PyO3 raises for a Rust panic."""


def create_wrapped_memory_error():
    error = TypeError("expected <class 'int'>")
    error.__context__ = MemoryError()
    return error


@pytest.mark.parametrize(
    ("file_format", "owner", "function_name", "error"),
    [
        ("csv", Path, "read_bytes", OSError(errno.ENOMEM, "Cannot allocate memory")),
        ("csv", delimited, "build_grid", MemoryError()),
        ("workbook", calamine_workbook, "build_grid", MemoryError()),
        ("workbook", calamine_workbook, "build_grid", PanicException("PyObject pointer is null")),
        (
            "workbook",
            calamine_workbook,
            "build_grid",
            ExpatError("out of memory: line 1, column 0"),
        ),
        ("workbook", calamine_workbook, "build_grid", create_wrapped_memory_error()),
    ],
)
def test_running_out_of_memory_raises_memory_error(
    file_factory, monkeypatch, file_format, owner, function_name, error
):
    def raise_error(*arguments, **keywords):
        raise error

    loader, config = TableLoader(), create_config(file_factory.write_rows(ROWS, file_format))
    with monkeypatch.context() as patch:
        patch.setattr(owner, function_name, raise_error)
        with pytest.raises(MemoryError):
            loader.load_table(config)
    assert len(loader.load_table(config)) == 3


def test_config_for_an_absent_column_is_reported(file_factory):
    loader, config = TableLoader(), create_config(file_factory.write_csv(ROWS))
    assert get_finding_codes(loader.load_table(config)) == []
    table = loader.load_table(config.apply_patch(build_column_patch("sex", role="audit")))
    assert get_finding(table, "choice_for_absent_column").columns == ("sex",)


def test_workbook_with_the_synthetic_keyword_is_synthetic(file_factory):
    def add_keyword(document):
        document.properties.keywords = f"sample, {SYNTHETIC_MARK}"

    assert load_table(file_factory.write_workbook(ROWS, edit_workbook=add_keyword)).is_synthetic
    assert not load_table(file_factory.write_workbook(ROWS)).is_synthetic


def test_value_written_once_per_group_reports_a_fill_down_question(file_factory):
    cells = ["Law", "", "", "Nursing", "", "", "", "Art", ""]
    config = file_factory.create_column_config(cells, "programme")
    assert get_finding(load_table(config), "written_once").is_blocking
    filled_table = load_with_fix(config, "written_once", 0)
    unfilled_table = load_with_fix(config, "written_once", 1)
    expected_texts = ["Law"] * 3 + ["Nursing"] * 4 + ["Art"] * 2
    assert get_texts(filled_table.get_column("programme")) == expected_texts
    assert unfilled_table.get_column("programme").missing_mask.sum() == 6
    assert "written_once" not in get_finding_codes(filled_table) + get_finding_codes(unfilled_table)
    repeated_value_config = file_factory.create_column_config(["Law", "", "", "Law", "", ""])
    assert "written_once" not in get_finding_codes(load_table(repeated_value_config))
