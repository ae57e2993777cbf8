"""Renders results.json. Its keys are documented, and scripts depend on them."""

from collections.abc import Iterable

from engine.analysis.imbalance import check_accuracy_paradox
from engine.analysis.results import Analysis
from engine.api.json_output import convert_nan_to_none, dump_json, serialize_findings
from engine.config.study import ColumnRole
from engine.core.findings import Finding
from engine.core.messages import Language, render_text
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.prepared_data import PreparedData
from engine.reports.sections.simple_rule import describe_rule
from engine.reports.sections.verdict import list_verdict_warnings
from engine.tables.arrays import IntArray


def render_results_json(analysis: Analysis, findings: Iterable[Finding], language: Language) -> str:
    """Return results.json for a run, adding leak, accuracy-paradox and fairness findings."""
    plan, prepared_data, verdict = analysis.plan, analysis.prepared_data, analysis.verdict
    findings = (
        *findings,
        *(leak.finding for leak in analysis.leaks),
        *check_accuracy_paradox(analysis),
        *analysis.fairness_audit.findings,
    )
    models = {
        model.spec.name: {
            **{
                key: convert_nan_to_none(estimate.value)
                for key, estimate in model.estimates.items()
            },
            "intervals": {
                key: [convert_nan_to_none(estimate.low), convert_nan_to_none(estimate.high)]
                for key, estimate in model.estimates.items()
            },
            "roc_auc_by_split": model.metrics_by_split["roc_auc"].tolist(),
            "calibration_slope": model.calibration_line.slope,
            "calibration_intercept": model.calibration_line.intercept,
            "threshold": float(model.thresholds.mean()),
            "recall_at_capacity": analysis.compute_recall_at_capacity(
                model.calibrated_probabilities
            ),
        }
        for model in analysis.models
    }
    exclusions = (*prepared_data.table.excluded_rows, *prepared_data.outcome.excluded_rows)
    set_aside = [{"code": exclusion.code, "rows": exclusion.row_count} for exclusion in exclusions]
    if gone_count := int((prepared_data.outcome.labels != UNKNOWN).sum()) - len(plan.dataset):
        set_aside.append({"code": "not_at_risk", "rows": gone_count})
    return dump_json(
        {
            "rows": len(plan.dataset),
            "events": int(plan.dataset.labels.sum()),
            "set_aside": set_aside,
            "synthetic": prepared_data.table.is_synthetic,
            "protocol": plan.protocol.name,
            "validation": plan.validation,
            "tested_rows": len(plan.test_indices),
            "splits": [render_text(split.name, language) or None for split in plan.splits],
            "terms": _summarize_model_terms(analysis),
            "prediction_point": prepared_data.point and prepared_data.point.model_dump(),
            "current_students": int(prepared_data.outcome.current_student_mask.sum()),
            "baseline": {
                "rule": render_text(describe_rule(analysis.simple_rule), language),
                "column": analysis.simple_rule.feature.name,
                "roc_auc": analysis.simple_rule.auc,
                "recall_at_capacity": analysis.compute_recall_at_capacity(
                    analysis.simple_rule.scores
                ),
            },
            "predictors": prepared_data.check_report.get_column_names(ColumnRole.PREDICTOR),
            "selected": analysis.selected_model.spec.name,
            "verdict": verdict.permitted_use,
            "verdict_reasons": [render_text(reason, language) for reason in verdict.reasons],
            "verdict_warnings": [
                render_text(warning, language) for warning in list_verdict_warnings(analysis)
            ],
            "latest_terms": _summarize_decline(analysis),
            "capacity": analysis.capacity,
            "has_probabilities": prepared_data.has_probabilities,
            "findings": serialize_findings(findings, language),
            "audit": {"changed": int(prepared_data.outcome.changed_mask.sum())},
            "models": models,
            "failed": {
                name: render_text(cause, language)
                for name, cause in analysis.benchmark.failures.items()
            },
            "importance": {
                name: importance.value for name, importance in analysis.feature_importance.items()
            },
        }
    )


def _summarize_decline(analysis: Analysis) -> dict[str, object] | None:
    """Return the terms and figures on which the verdict rests, or None if it rests on all."""
    if analysis.decline is None:
        return None
    auc, evaluation = analysis.verdict_auc, analysis.verdict_evaluation
    return {
        "terms": analysis.decline.term_names,
        "roc_auc": auc.value,
        "interval": [convert_nan_to_none(auc.low), convert_nan_to_none(auc.high)],
        "earlier_roc_auc": analysis.decline.earlier_auc,
        "recall_at_capacity": float(evaluation.flagged_mask[evaluation.labels == 1].mean()),
    }


def _summarize_model_terms(analysis: Analysis) -> dict[str, dict[str, float]]:
    """Return each term's rows and events and, if it was tested, the events that were expected."""
    dataset, tested_codes = analysis.plan.dataset, analysis.test_dataset.terms.codes
    summaries: dict[str, dict[str, float]] = {}
    for code, name in enumerate(dataset.terms.names):
        if len(labels := dataset.labels[dataset.terms.codes == code]):
            summaries[name] = {"rows": len(labels), "events": int(labels.sum())}
            probabilities = analysis.selected_model.calibrated_probabilities[tested_codes == code]
            if len(probabilities) == len(labels) and analysis.prepared_data.has_probabilities:
                summaries[name]["expected_events"] = float(probabilities.sum())
    return summaries


def render_description_json(
    prepared_data: PreparedData, findings: Iterable[Finding], language: Language
) -> str:
    """Return results.json for a descriptive study, which has no model."""
    outcome, rule = prepared_data.outcome, prepared_data.config.outcome
    has_events = rule is None or rule.has_events

    def summarize_labels(labels: IntArray) -> dict[str, float | None]:
        return {
            "rows": len(labels),
            "events": int(labels.sum()) if has_events else None,
            "rate": float(labels.mean()) if outcome.has_both_classes else None,
        }

    labelled_mask = outcome.labels != UNKNOWN
    summaries_by_term = {
        name: summarize_labels(labels)
        for term_column in map(
            prepared_data.table.get_column,
            prepared_data.check_report.get_column_names(ColumnRole.TERM),
        )
        for code, name in enumerate(term_column.values.levels)
        if len(labels := outcome.labels[labelled_mask & (term_column.values.codes == code)])
    }
    exclusions = (*prepared_data.table.excluded_rows, *outcome.excluded_rows)
    return dump_json(
        {
            **summarize_labels(outcome.labels[labelled_mask]),
            "terms": summaries_by_term,
            "set_aside": [
                {"code": exclusion.code, "rows": exclusion.row_count} for exclusion in exclusions
            ],
            "synthetic": prepared_data.table.is_synthetic,
            "predictors": [],
            "selected": None,
            "verdict": None,
            "findings": serialize_findings(findings, language),
            "audit": {"changed": int(outcome.changed_mask.sum())},
            "models": {},
        }
    )
