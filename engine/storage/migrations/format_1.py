"""Converts a manifest of format 1 to format 2. The parts are the same in both.

Format 1 tags each object with `is`: a record name, `array`, `texts`, `map`, `set` or `number`.
"""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

_ENUM_TAGS = frozenset(
    {"encoding", "kind", "moment", "reading name", "resampling", "role", "severity", "validation"}
)
_CONFIG_TAGS = frozenset({"recipe", "term choices"})
_FLOAT_NAMES = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_COLUMN_KEYS = {
    "kind": "column_type",
    "typed": "raw_values",
    "ordered": "is_ordered",
    "integer_codes": "has_integer_codes",
    "added": "is_added",
}
# By record, the format 2 name of each key that was renamed.
_RENAMED_KEYS: dict[str, dict[str, str]] = {
    "check": {"applicable": "is_applicable"},
    "column": _COLUMN_KEYS,
    "column plan": {
        "reason": "exclusion_reason",
        "suspected_leak": "is_suspected_leak",
        "sensitive": "is_sensitive",
        "known": "availability_time",
    },
    "dataset": {"students": "student_codes"},
    "feature": {"kind": "column_type", "ordered": "is_ordered"},
    "grouping": {"names": "group_names"},
    "join report": {
        "matched": "matched_count",
        "unmatched": "unmatched_count",
        "unused": "unused_count",
    },
    "layout": {
        "sheets": "sheet_names",
        "sheet": "sheet_name",
        "header_rows": "header_row_count",
        "columns": "column_names",
        "rows": "row_count",
        "synthetic": "is_synthetic",
    },
    "outcome": {
        "column": "column_name",
        "readings": "variants",
        "reading": "variant_key",
        "decided_by": "override_indices",
        "disputed": "disputed_mask",
        "notes": "audit_reasons",
        "set_aside": "excluded_rows",
        "changed": "changed_mask",
        "unfinished": "unfinished_mask",
        "current": "current_student_mask",
        "made_from": "source_columns",
        "exits": "exit_groupings",
        "spells": "survival_times",
        "now": "as_of_term",
        "unfinished_kept": "includes_unfinished_terms",
        "known_from": "known_from_term_indices",
        "term_pattern": "annual_term_config",
    },
    "preparation": {
        "recipe": "config",
        "review": "check_report",
        "shared_students": "repeated_student_codes",
    },
    "protocol": {
        "entries": "model_specs",
        "folds": "fold_count",
        "repeats": "repeat_count",
        "steps": "preprocessing",
        "measure": "primary_metric_name",
        "threshold": "threshold_rule",
        "calibrated": "is_calibrated",
        "final_test": "has_final_test",
        "fewest_of_a_class": "min_class_size",
        "blend": "blend_member_names",
    },
    "reading": {"meaning": "description"},
    "result": {
        "shuffled": "permuted_probabilities",
        "settings": "hyperparameters",
        "training": "preprocessing_record",
        "seconds": "elapsed_seconds",
    },
    "review": {"plans": "column_plans", "checks": "check_results", "used_at": "prediction_time"},
    "set aside": {"count": "row_count", "students": "is_student_data", "rows": "row_addresses"},
    "spells": {"terms": "duration_terms", "left": "event_mask", "horizon": "horizon_terms"},
    "split": {
        "number": "index",
        "train": "train_indices",
        "test": "test_indices",
        "inner_fold": "inner_fold_indices",
    },
    "steps": {"pruned": "has_pruning"},
    "summary column": _COLUMN_KEYS,
    "table": {
        "lines": "row_numbers",
        "parts": "source_indices",
        "set_aside": "excluded_rows",
        "joins": "join_reports",
    },
    "terms": {"known_from": "known_from_term_indices"},
    "threshold rule": {"aim": "objective"},
    "training record": {
        "before": "original_class_counts",
        "outliers": "outlier_class_counts",
        "after": "resampled_class_counts",
        "inputs": "candidate_features",
        "kept": "selected_features",
    },
}
# Fields that the earliest files of format 1 lack.
_DEFAULT_FIELDS: dict[str, dict[str, Any]] = {
    "outcome": {"term_pattern": None},
    "review": {"used_at": "first_term"},
}
# Fields in which format 2 also refers to a JSON part. Any other `texts` value is inlined.
_STRING_PART_FIELDS = frozenset(
    {("coded cells", "levels"), ("feature", "levels"), ("grouping", "names"), ("terms", "names")}
)


def migrate_format_1(
    manifest: dict[str, Any], read_json_part: Callable[[str], bytes]
) -> dict[str, Any]:
    converter = _Converter(read_json_part)
    prepared_data = converter.convert_value(manifest["described"])
    runs = [converter.convert_run(run) for run in manifest["runs"]]
    return {
        "format": 2,
        "library_versions": manifest["versions"],
        "config": converter.convert_value(manifest["recipe"]),
        "scoring": None,
        "follow_up": None,
        "scoring_digests": {},
        "description": prepared_data and {"prepared_data": prepared_data, "source_digests": {}},
        "runs": runs,
        "templates": converter.templates,
    }


class _Converter:
    def __init__(self, read_json_part: Callable[[str], bytes]) -> None:
        self._read_json_part = read_json_part
        self.templates: list[dict[str, Any]] = []
        self._template_indices: dict[str, int] = {}

    def convert_run(self, run: dict[str, Any]) -> dict[str, Any]:
        fields = {key: self.convert_value(value) for key, value in run.items()}
        return {
            "number": fields["number"],
            "library_versions": fields["versions"],
            "source_digests": fields["sources"],
            "prepared_data": fields["preparation"],
            "benchmark": {
                "plan": {
                    "dataset": fields["dataset"],
                    "protocol": _convert_protocol(fields["protocol"]),
                    "validation": fields["validation"],
                    "splits": fields["splits"],
                    "final_split": fields["final_split"],
                },
                "results": fields["results"],
                "final_results": fields["final_results"],
                "failures": fields["failures"],
            },
            "final_models": {},
            "reference_scores": fields["references"],
        }

    def convert_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.convert_value(item) for item in value]
        if not isinstance(value, dict):
            return value
        tag = value["is"]
        fields = {key: item for key, item in value.items() if key != "is"}
        if tag in _ENUM_TAGS:
            return fields["value"]
        if tag in _CONFIG_TAGS:
            return fields
        match tag:
            case "array":
                return fields["part"]
            case "texts":
                return json.loads(self._read_json_part(fields["part"]))
            case "number":
                return {"non_finite": fields["value"]}
            case "map":
                return dict(self.convert_value(fields["items"]))
            case "set":
                # Only the selected features were a set, and format 2 stores them as a list.
                return self.convert_value(fields["items"])
        return self._convert_record(tag, _DEFAULT_FIELDS.get(tag, {}) | fields)

    def _convert_record(self, tag: str, fields: dict[str, Any]) -> Any:
        record: dict[str, Any] = {}
        for key, value in fields.items():
            is_part = (tag, key) in _STRING_PART_FIELDS and isinstance(value, dict)
            new_key = _RENAMED_KEYS.get(tag, {}).get(key, key)
            record[new_key] = value["part"] if is_part else self.convert_value(value)
        match tag:
            case "message":
                record["template_index"] = self._add_template(
                    record.pop("template"), record.pop("plural"), record["count"]
                )
            case "input":
                return [record["feature"], record["level"]]
            case "column":
                record["aggregation"] = None
            case "summary column":
                record["aggregation"] = {
                    "availability_time": record.pop("known"),
                    "term_count": record.pop("terms"),
                }
            case "table":
                # Always saved empty.
                del record["findings"]
            case "result":
                calibration = record.pop("calibration")
                record["calibration_slope"] = _convert_float(calibration["slope"])
                record["calibration_intercept"] = _convert_float(calibration["intercept"])
                for key in ("inner_score", "threshold", "elapsed_seconds"):
                    record[key] = _convert_float(record[key])
        return record

    def _add_template(self, text: str, plural: str | None, count: int) -> int:
        translations = {
            language: forms if isinstance(forms, str) else forms[_get_plural_index(language, count)]
            for language, forms in _load_translations().get(text, {}).items()
        }
        template = {"text": text, "plural": plural, "translations": translations}
        key = json.dumps(template)
        if key not in self._template_indices:
            self._template_indices[key] = len(self.templates)
            self.templates.append(template)
        return self._template_indices[key]


def _convert_protocol(fields: dict[str, Any]) -> dict[str, Any]:
    protocol = {_RENAMED_KEYS["protocol"].get(key, key): value for key, value in fields.items()}
    protocol["model_specs"] = [
        {"name": name, "grid": grid} for name, grid in fields["entries"].items()
    ]
    return protocol


def _convert_float(value: Any) -> Any:
    return _FLOAT_NAMES[value["non_finite"]] if isinstance(value, dict) else value


def _get_plural_index(language: str, count: int) -> int:
    """Apply the plural rule of the released catalogue: one, whole millions, other."""
    if count == 1 or (count == 0 and language == "pt"):
        return 0
    return 1 if count != 0 and count % 1_000_000 == 0 else 2


@cache
def _load_translations() -> dict[str, dict[str, str | list[str]]]:
    """Return, by template and language, the released translation or its plural forms."""
    path = files("resources") / "migrations" / "format-1-translations.json"
    translations: dict[str, dict[str, str | list[str]]] = json.loads(path.read_bytes())
    return translations
