"""Tests of patching, comparing, writing and reading a `StudyConfig`."""

import pytest
from pydantic import ValidationError

from engine.config.patches import build_column_patch
from engine.config.recipe_file import encode_recipe, read_recipe
from engine.config.study import SourceConfig, StudyConfig
from engine.core.errors import InputError

CONFIG = StudyConfig(source=SourceConfig(path="año.xlsx")).apply_patch(
    {
        "outcome": {"rule": "values", "column": "Estado", "positive": ["Retirado"]},
        "joins": [{"source": {"path": "notas.csv"}, "keys": [["id", "id"]]}],
        **build_column_patch("Edad", kind="number"),
    }
)


def test_apply_patch_changes_only_the_patched_fields():
    patched_config = CONFIG.apply_patch(
        {"joins": {0: {"drop_unmatched": True}}, **build_column_patch("Edad", role="ignore")}
    )
    join = patched_config.joins[0]
    assert (join.drop_unmatched, join.keys) == (True, (("id", "id"),))
    column_config = patched_config.get_column_config("Edad")
    assert (column_config.kind, column_config.role) == ("number", "ignore")
    assert patched_config.outcome == CONFIG.outcome


def test_apply_patch_with_unknown_field_raises_validation_error():
    with pytest.raises(ValidationError):
        CONFIG.apply_patch({"protocol": {"repeat": 2}})


def test_has_same_run_settings_ignores_only_presentation_fields():
    assert CONFIG.has_same_run_settings(CONFIG.apply_patch({"smallest_group": 20}))
    assert not CONFIG.has_same_run_settings(CONFIG.apply_patch({"protocol": {"seed": 1}}))


def test_config_round_trips_through_a_recipe_file(tmp_path):
    (tmp_path / "recipe.json").write_bytes(encode_recipe(CONFIG))
    assert read_recipe(tmp_path / "recipe.json") == CONFIG


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[1]", b'{"source": {"paht": "x"}}'])
def test_invalid_recipe_file_raises_input_error_with_its_name(tmp_path, content):
    (tmp_path / "mine.json").write_bytes(content)
    with pytest.raises(InputError, match=r"mine\.json"):
        read_recipe(tmp_path / "mine.json")
