"""Studies of format 1, against the results that their release reported."""

import json
import math

import pytest

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.config.recipe_file import read_recipe
from engine.outcomes.population.aggregates import AggregateColumn
from engine.reports.description import build_description_sections
from engine.reports.report_builder import build_committee_report
from engine.storage.study_file import decode_study, encode_study
from tests.engine.storage.studies import (
    FORMAT_1_PATHS,
    convert_to_comparable,
    decode_fixture,
    read_manifest,
    read_members,
    replace_manifest,
    round_trip_study,
    write_members,
)

RELEASED_NAMES = [name for name in FORMAT_1_PATHS if name != "two_runs"]


def build_reports(study):
    if study.description:
        return build_description_sections(study.description.prepared_data, NO_DISCLOSURE_CONTROL)
    analyses = {number: run.analysis for number, run in study.runs.items()}
    return [build_committee_report(analysis, analyses) for analysis in analyses.values()]


@pytest.mark.parametrize("name", FORMAT_1_PATHS)
def test_fixture_is_saved_again_with_the_same_content_and_reports(name):
    study = decode_fixture(name)
    decoded = round_trip_study(study)
    assert convert_to_comparable(decoded) == convert_to_comparable(study)
    assert encode_study(decoded) == encode_study(study)
    expected_reports = convert_to_comparable(build_reports(study))
    assert expected_reports
    assert convert_to_comparable(build_reports(decoded)) == expected_reports


@pytest.mark.parametrize("name", RELEASED_NAMES)
def test_fixture_has_its_released_recipe_and_aucs(name):
    study, path = round_trip_study(decode_fixture(name)), FORMAT_1_PATHS[name]
    assert study.document.config == read_recipe(path.with_name("recipe.json"))
    models = json.loads(path.with_name("results.json").read_bytes()).get("models", {})
    aucs = {
        model.spec.name: model.auc.value
        for run in study.runs.values()
        for model in run.analysis.models
    }
    assert aucs == pytest.approx({name: model["roc_auc"] for name, model in models.items()})


def test_references_become_reference_scores():
    (run,) = decode_fixture("xgboost").runs.values()
    content = FORMAT_1_PATHS["xgboost"].read_bytes()
    ((model_name, array),) = read_manifest(content)["runs"][0]["references"]["items"]
    assert list(run.reference_scores) == [model_name] == ["xgboost"]
    assert read_members(content)[array["part"]].endswith(run.reference_scores[model_name].tobytes())
    assert (run.final_models, run.library_versions["XGBoost"]) == ({}, "3.2.0")
    assert list(run.source_digests) == ["students.csv"]


def test_description_has_no_source_digests():
    study = decode_fixture("descriptive")
    assert (study.description.source_digests, study.runs) == ({}, {})


def test_summary_columns_become_aggregate_columns():
    (run,) = decode_fixture("register").runs.values()
    columns = run.analysis.prepared_data.table.columns
    term_counts = [column.term_count for column in columns if isinstance(column, AggregateColumn)]
    (aggregation,) = run.analysis.config.details
    assert set(term_counts) == {aggregation.terms}


def test_non_finite_numbers_are_migrated():
    content = FORMAT_1_PATHS["xgboost"].read_bytes()
    manifest = read_manifest(content)
    model_name, results = manifest["runs"][0]["results"]["items"][0]
    results[0]["inner_score"] = {"is": "number", "value": "nan"}
    results[0]["threshold"] = {"is": "number", "value": "inf"}
    results[0]["settings"]["items"] = [["C", {"is": "number", "value": "-inf"}]]
    (run,) = decode_study(replace_manifest(content, manifest), "edited").runs.values()
    result = run.analysis.benchmark.results[model_name][0]
    assert math.isnan(result.inner_score)
    assert (result.threshold, result.hyperparameters) == (math.inf, {"C": -math.inf})


def test_long_list_is_inlined_where_format_2_has_no_part():
    content = FORMAT_1_PATHS["descriptive"].read_bytes()
    manifest, part_name = read_manifest(content), f"parts/{'0' * 32}.json"
    column_names = tuple(f"question {number}" for number in range(250))
    manifest["described"]["table"]["layouts"][0]["columns"] = {"is": "texts", "part": part_name}
    content = write_members(read_members(content) | {part_name: json.dumps(column_names)})
    study = decode_study(replace_manifest(content, manifest), "edited")
    assert study.description.prepared_data.table.layouts[0].column_names == column_names
