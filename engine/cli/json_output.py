"""The `--json` output of the `inspect` and `follow-up` commands."""

from collections.abc import Iterable

from engine.api.json_output import convert_nan_to_none, dump_json, serialize_findings
from engine.api.responses.preparation import ImportSummary
from engine.api.responses.scoring import FollowUpSummary
from engine.core.findings import Finding
from engine.core.messages import Language


def render_inspection_json(
    import_summary: ImportSummary, findings: Iterable[Finding], language: Language
) -> str:
    columns = [
        {
            "name": column.name,
            "kind": column.column_type,
            "missing": column.missing_count,
            "distinct": column.distinct_count,
            "min": column.min_value,
            "max": column.max_value,
        }
        for column in import_summary.columns
    ]
    return dump_json(
        {
            "rows": import_summary.row_count,
            "synthetic": import_summary.is_synthetic,
            "findings": serialize_findings(findings, language),
            "columns": columns,
        }
    )


def render_follow_up_json(follow_up_summary: FollowUpSummary) -> str:
    return dump_json(
        {"advice": follow_up_summary.advice}
        | {name: convert_nan_to_none(value) for name, value in follow_up_summary.metrics.items()}
    )
