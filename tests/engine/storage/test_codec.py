"""Encoding a study and decoding it again."""

import ast
import importlib
import inspect
import io
import json
import math
import pkgutil
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

from engine.config.document import StudyDocument
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import SourceConfig, StudyConfig
from engine.core.messages import _, ngettext
from engine.models.calibration import Calibration
from engine.reports.report_builder import build_officer_report
from engine.storage import codec
from engine.storage.codec import enums
from engine.storage.saved_study import SavedStudy
from engine.storage.study_file import encode_study
from engine.validation.protocols import PROTOCOLS, QUICK_PROTOCOL
from tests.engine.storage.studies import (
    convert_to_comparable,
    create_descriptive_study,
    prepare_data,
    read_manifest,
    read_members,
    replace_benchmark,
    round_trip_study,
    run_study,
)
from tests.registers import load_register_config
from tests.students import add_term_column, create_study_config, generate_students
from tools.update_schema import SCHEMA_PATH, render_schema

PROTOCOL_OVERRIDES = {
    "recommended": {"models": ["logistic_regression", "xgboost"]},
    "terms": {},
    "imbalance": {"models": ["decision_tree", "decision_tree+smote"]},
    "nested": {"models": ["naive_bayes", "knn"], "repeats": 1},
}


@pytest.fixture(scope="module")
def quick_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("quick")
    return run_study(
        create_study_config(generate_students(), directory, protocol={"name": "quick"})
    )


def assert_same_prepared_data(actual, original):
    """The table differs by design: it loses its ignored columns and its import findings."""
    columns = tuple(original.table.get_column(column.name) for column in actual.table.columns)
    expected = replace(original, table=replace(original.table, columns=columns, findings=()))
    assert convert_to_comparable(actual) == convert_to_comparable(expected)


@pytest.mark.parametrize("name", [*PROTOCOL_OVERRIDES, "register"])
def test_run_round_trips_with_every_field_and_the_same_report(name, tmp_path):
    if name == "register":
        config = load_register_config().apply_patch({"protocol": {"name": "quick"}})
    else:
        frame = add_term_column(generate_students(400), 4)
        protocol = {"name": name, **PROTOCOL_OVERRIDES[name]}
        config = create_study_config(frame, tmp_path, protocol=protocol)
    study = run_study(config)
    decoded = round_trip_study(study)

    actual, expected = decoded.runs[3], study.runs[3]
    assert actual.library_versions == {"NumPy": "1.2.3"}
    assert actual.source_digests == {config.source.path: "cd" * 32}
    assert_same_prepared_data(actual.analysis.prepared_data, expected.analysis.prepared_data)
    assert convert_to_comparable(actual.analysis.benchmark) == convert_to_comparable(
        expected.analysis.benchmark
    )
    assert convert_to_comparable(build_officer_report(actual.analysis)) == convert_to_comparable(
        build_officer_report(expected.analysis)
    )
    assert encode_study(decoded) == encode_study(study)


def test_document_round_trips_with_recipe_keys_and_without_its_study_id():
    source = SourceConfig(path="año.csv", header_rows=2)
    document = StudyDocument(
        config=StudyConfig(source=source, smallest_group=20),
        scoring=ScoringConfig(source=source, factors={"grade": 10.0}, override="Pilot"),
        follow_up=FollowUpConfig(outcomes=source, as_of="2024-2"),
        study_id="workspace-7",
    )
    study = SavedStudy(document, scoring_digests={"año.csv": "ef" * 32})
    decoded = round_trip_study(study)
    assert decoded.document == document.model_copy(update={"study_id": ""})
    assert decoded.scoring_digests == {"año.csv": "ef" * 32}
    content = encode_study(study)
    assert read_manifest(content)["config"]["source"]["header_rows"] == 2
    assert b"workspace-7" not in read_members(content)["study.json"]


@pytest.mark.parametrize("has_filter", [False, True])
def test_ignored_column_is_saved_only_if_a_filter_uses_it(has_filter, tmp_path):
    frame = generate_students().assign(email=lambda frame: frame.student_id + "@a.example")
    filters = [{"column": "EMAIL", "values": ["S70001@a.example"], "exclude": True}]
    config = create_study_config(frame, tmp_path, filters=filters if has_filter else [])
    content = encode_study(create_descriptive_study(prepare_data(config)))
    saved_bytes = b"".join(read_members(content).values())
    assert (b"S70002@a.example" in saved_bytes) == has_filter
    assert b"S70002" in saved_bytes


def test_file_holds_only_json_and_plain_arrays(quick_study):
    for name, content in read_members(encode_study(quick_study)).items():
        assert b"engine." not in content
        assert b"sklearn" not in content
        if name.endswith(".npy"):
            np.load(io.BytesIO(content), allow_pickle=False)
        else:
            json.loads(content, parse_constant=pytest.fail)


def test_runs_share_parts_and_keep_their_order(quick_study):
    run = quick_study.runs[3]
    study = replace(quick_study, runs={9: run, 2: run})
    assert (
        read_members(encode_study(study)).keys() == read_members(encode_study(quick_study)).keys()
    )
    assert list(round_trip_study(study).runs) == [9, 2]


def test_long_string_list_is_stored_as_a_part(tmp_path):
    prepared_data = prepare_data(create_study_config(generate_students(10_050), tmp_path))
    study = create_descriptive_study(prepared_data)
    assert b"S79999" not in read_members(encode_study(study))["study.json"]
    description = round_trip_study(study).description
    assert_same_prepared_data(description.prepared_data, prepared_data)
    assert (
        description.prepared_data.table.get_column("student_id").raw_values.get_text(9999)
        == "S79999"
    )
    assert description.source_digests == {"students.csv": "ab" * 32}


def test_long_group_names_may_mix_strings_and_messages(quick_study):
    prepared_data = quick_study.runs[3].analysis.prepared_data
    names = (*map(str, range(300)), _("a blank"))
    grouping = replace(prepared_data.outcome.audit_reasons, group_names=names)
    outcome = replace(prepared_data.outcome, audit_reasons=grouping)
    decoded = round_trip_study(create_descriptive_study(replace(prepared_data, outcome=outcome)))
    assert decoded.description.prepared_data.outcome.audit_reasons.group_names == names


def test_hyperparameter_types_and_non_finite_numbers_survive(quick_study):
    hyperparameters = {
        "count": 1,
        "fraction": 1.0,
        "flag": True,
        "depth": None,
        "layers": (10, 5),
        "members": frozenset({1, "a"}),
        "text": "NaN",
        "limits": (math.inf, -math.inf, math.nan),
    }
    result = replace(
        quick_study.runs[3].analysis.benchmark.results["xgboost"][0],
        hyperparameters=hyperparameters,
        inner_score=math.nan,
        threshold=math.inf,
        calibration=Calibration(0.1 + 0.2, -math.inf),
    )
    study = replace_benchmark(quick_study, final_results={"xgboost": result})
    json.loads(read_members(encode_study(study))["study.json"], parse_constant=pytest.fail)
    actual = round_trip_study(study).runs[3].analysis.benchmark.final_results["xgboost"]
    assert convert_to_comparable(actual) == convert_to_comparable(result)
    assert actual.hyperparameters["layers"] == (10, 5)


def test_message_parameters_keep_their_types(quick_study):
    message = ngettext(
        "{count} row",
        "{count} rows",
        2,
        integer=np.int64(3),
        number=np.float32(2),
        undefined=math.nan,
        text="Infinity",
        items=("a", _("“{value}”", value="b")),
    )
    study = replace_benchmark(quick_study, failures={"knn": message})
    actual = round_trip_study(study).runs[3].analysis.benchmark.failures["knn"]
    assert convert_to_comparable(actual) == convert_to_comparable(message)


def test_protocol_is_read_as_run_after_its_defaults_change(quick_study, monkeypatch):
    model_specs = tuple(spec.replace_grid(other=(7,)) for spec in QUICK_PROTOCOL.model_specs)
    changed = replace(QUICK_PROTOCOL, model_specs=model_specs, fold_count=9, is_calibrated=False)
    monkeypatch.setitem(PROTOCOLS, "quick", changed)
    assert round_trip_study(quick_study).runs[3].analysis.plan.protocol == QUICK_PROTOCOL


def test_every_enumeration_member_has_a_stored_name():
    codecs = [value for value in vars(enums).values() if isinstance(value, enums.EnumCodec)]
    assert codecs
    for enum_codec in codecs:
        members = list(enum_codec.members.values())
        assert set(members) == set(type(members[0]))


def test_codec_passes_every_field_of_each_dataclass_by_keyword():
    """mypy does not notice a new field that has a default, and it would silently go unsaved."""
    omitted_fields = {}
    for module_info in pkgutil.iter_modules(codec.__path__, f"{codec.__name__}."):
        module = importlib.import_module(module_info.name)
        for node in ast.walk(ast.parse(inspect.getsource(module))):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                callee = getattr(module, node.func.id, None)
                if is_dataclass(callee):
                    names = {field.name for field in fields(callee) if field.init}
                    names -= {keyword.arg for keyword in node.keywords}
                    omitted_fields.setdefault(node.func.id, set()).update(names)
    assert "Outcome" in omitted_fields
    assert {name: names for name, names in omitted_fields.items() if names} == {}


def test_committed_json_schema_is_current():
    assert SCHEMA_PATH.read_text(encoding="utf-8") == render_schema(), (
        "The file format changed. If older files still open, run `python -m tools.update_schema`; "
        "otherwise add a migration first."
    )
