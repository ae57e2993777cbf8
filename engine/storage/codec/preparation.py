"""Converts prepared data, with its outcome and checks."""

from dataclasses import replace

from engine.api.check_results import CheckReport, CheckResult, ColumnPlan
from engine.config.inclusion import TermConfig
from engine.config.study import ColumnRole, StudyConfig
from engine.outcomes.outcome import LabelVariant, Outcome, RowGrouping, SurvivalTimes
from engine.pipeline.prepared_data import PreparedData
from engine.storage.codec.common import Decoder, Encoder
from engine.storage.codec.enums import AVAILABILITY_TIMES, COLUMN_ROLES
from engine.storage.codec.risk_set import decode_risk_set, encode_risk_set
from engine.storage.codec.table import (
    decode_excluded_rows,
    decode_table,
    encode_excluded_rows,
    encode_table,
)
from engine.storage.schema.preparation import (
    StoredCheckReport,
    StoredCheckResult,
    StoredColumnPlan,
    StoredLabelVariant,
    StoredOutcome,
    StoredPreparedData,
    StoredRowGrouping,
    StoredSurvivalTimes,
)
from engine.tables.table import Table


def encode_prepared_data(prepared_data: PreparedData, encoder: Encoder) -> StoredPreparedData:
    return StoredPreparedData(
        config=prepared_data.config.model_dump(mode="json"),
        table=encode_table(_drop_ignored_columns(prepared_data), encoder),
        outcome=_encode_outcome(prepared_data.outcome, encoder),
        check_report=_encode_check_report(prepared_data.check_report, encoder),
        repeated_student_codes=encoder.encode_optional_array(prepared_data.repeated_student_codes),
        resolved_config=None
        if prepared_data.resolved_config == prepared_data.config
        else prepared_data.resolved_config.model_dump(mode="json"),
    )


def decode_prepared_data(stored: StoredPreparedData, decoder: Decoder) -> PreparedData:
    return PreparedData(
        config=StudyConfig.model_validate(stored.config),
        table=decode_table(stored.table, decoder),
        outcome=_decode_outcome(stored.outcome, decoder),
        check_report=_decode_check_report(stored.check_report, decoder),
        repeated_student_codes=decoder.decode_optional_array(stored.repeated_student_codes),
        resolved_config=StudyConfig.model_validate(stored.resolved_config or stored.config),
    )


def _drop_ignored_columns(prepared_data: PreparedData) -> Table:
    """Return the table without its ignored columns, such as names.

    A filter's column is kept. So is a ticked option, whose counts decide whether it may be named.
    """
    table = prepared_data.table
    ignored_names = set(prepared_data.check_report.get_column_names(ColumnRole.IGNORE))
    filter_columns = {
        table.find_column(filter_config.column) for filter_config in prepared_data.config.filters
    }
    columns = tuple(
        column
        for column in table.columns
        if column.name not in ignored_names or column in filter_columns or column.derived_from
    )
    return replace(table, columns=columns)


def _encode_outcome(outcome: Outcome, encoder: Encoder) -> StoredOutcome:
    return StoredOutcome(
        column_name=outcome.column_name,
        definition=encoder.encode_message(outcome.definition),
        variants={
            key: _encode_label_variant(variant, encoder)
            for key, variant in outcome.variants.items()
        },
        variant_key=outcome.variant_key,
        labels=encoder.encode_array(outcome.labels),
        override_indices=encoder.encode_array(outcome.override_indices),
        disputed_mask=encoder.encode_array(outcome.disputed_mask),
        audit_reasons=_encode_row_grouping(outcome.audit_reasons, encoder),
        groupings=tuple(_encode_row_grouping(grouping, encoder) for grouping in outcome.groupings),
        excluded_rows=tuple(
            encode_excluded_rows(exclusion, encoder) for exclusion in outcome.excluded_rows
        ),
        changed_mask=encoder.encode_array(outcome.changed_mask),
        unfinished_mask=encoder.encode_array(outcome.unfinished_mask),
        current_student_mask=encoder.encode_array(outcome.current_student_mask),
        source_columns=outcome.source_columns,
        exit_groupings=tuple(
            _encode_row_grouping(grouping, encoder) for grouping in outcome.exit_groupings
        ),
        survival_times=None
        if outcome.survival_times is None
        else _encode_survival_times(outcome.survival_times, encoder),
        as_of_term=outcome.as_of_term,
        domains=outcome.domains,
        findings=encoder.encode_findings(outcome.findings),
        includes_unfinished_terms=outcome.includes_unfinished_terms,
        known_from_term_indices=encoder.encode_optional_array(outcome.known_from_term_indices),
        annual_term_config=None
        if outcome.annual_term_config is None
        else outcome.annual_term_config.model_dump(mode="json"),
        follow_up_term_counts=encoder.encode_optional_array(outcome.follow_up_term_counts),
        risk_set=None if outcome.risk_set is None else encode_risk_set(outcome.risk_set, encoder),
    )


def _decode_outcome(stored: StoredOutcome, decoder: Decoder) -> Outcome:
    return Outcome(
        column_name=stored.column_name,
        definition=decoder.decode_message(stored.definition),
        variants={
            key: _decode_label_variant(variant, decoder) for key, variant in stored.variants.items()
        },
        variant_key=stored.variant_key,
        labels=decoder.decode_array(stored.labels),
        override_indices=decoder.decode_array(stored.override_indices),
        disputed_mask=decoder.decode_array(stored.disputed_mask),
        audit_reasons=_decode_row_grouping(stored.audit_reasons, decoder),
        groupings=tuple(_decode_row_grouping(grouping, decoder) for grouping in stored.groupings),
        excluded_rows=tuple(
            decode_excluded_rows(exclusion, decoder) for exclusion in stored.excluded_rows
        ),
        changed_mask=decoder.decode_array(stored.changed_mask),
        unfinished_mask=decoder.decode_array(stored.unfinished_mask),
        current_student_mask=decoder.decode_array(stored.current_student_mask),
        source_columns=stored.source_columns,
        exit_groupings=tuple(
            _decode_row_grouping(grouping, decoder) for grouping in stored.exit_groupings
        ),
        survival_times=None
        if stored.survival_times is None
        else _decode_survival_times(stored.survival_times, decoder),
        as_of_term=stored.as_of_term,
        domains=stored.domains,
        findings=decoder.decode_findings(stored.findings),
        includes_unfinished_terms=stored.includes_unfinished_terms,
        known_from_term_indices=decoder.decode_optional_array(stored.known_from_term_indices),
        annual_term_config=None
        if stored.annual_term_config is None
        else TermConfig.model_validate(stored.annual_term_config),
        follow_up_term_counts=decoder.decode_optional_array(stored.follow_up_term_counts),
        risk_set=None if stored.risk_set is None else decode_risk_set(stored.risk_set, decoder),
    )


def _encode_label_variant(variant: LabelVariant, encoder: Encoder) -> StoredLabelVariant:
    return StoredLabelVariant(
        title=encoder.encode_message(variant.title),
        labels=encoder.encode_array(variant.labels),
        weights=encoder.encode_optional_array(variant.weights),
        description=encoder.encode_optional_message(variant.description),
    )


def _decode_label_variant(stored: StoredLabelVariant, decoder: Decoder) -> LabelVariant:
    return LabelVariant(
        title=decoder.decode_message(stored.title),
        labels=decoder.decode_array(stored.labels),
        weights=decoder.decode_optional_array(stored.weights),
        description=decoder.decode_optional_message(stored.description),
    )


def _encode_row_grouping(grouping: RowGrouping, encoder: Encoder) -> StoredRowGrouping:
    strings = [name for name in grouping.group_names if isinstance(name, str)]
    return StoredRowGrouping(
        title=encoder.encode_message(grouping.title),
        group_names=encoder.encode_strings(strings)
        if len(strings) == len(grouping.group_names)
        else tuple(map(encoder.encode_text, grouping.group_names)),
        codes=encoder.encode_array(grouping.codes),
    )


def _decode_row_grouping(stored: StoredRowGrouping, decoder: Decoder) -> RowGrouping:
    return RowGrouping(
        title=decoder.decode_message(stored.title),
        group_names=decoder.decode_strings(stored.group_names)
        if isinstance(stored.group_names, str)
        else tuple(map(decoder.decode_text, stored.group_names)),
        codes=decoder.decode_array(stored.codes),
    )


def _encode_survival_times(survival_times: SurvivalTimes, encoder: Encoder) -> StoredSurvivalTimes:
    return StoredSurvivalTimes(
        duration_terms=encoder.encode_array(survival_times.duration_terms),
        event_mask=encoder.encode_array(survival_times.event_mask),
        horizon_terms=survival_times.horizon_terms,
    )


def _decode_survival_times(stored: StoredSurvivalTimes, decoder: Decoder) -> SurvivalTimes:
    return SurvivalTimes(
        duration_terms=decoder.decode_array(stored.duration_terms),
        event_mask=decoder.decode_array(stored.event_mask),
        horizon_terms=stored.horizon_terms,
    )


def _encode_check_report(report: CheckReport, encoder: Encoder) -> StoredCheckReport:
    return StoredCheckReport(
        column_plans={
            name: _encode_column_plan(plan, encoder) for name, plan in report.column_plans.items()
        },
        check_results=tuple(
            _encode_check_result(result, encoder) for result in report.check_results
        ),
        prediction_time=AVAILABILITY_TIMES.encode(report.prediction_time),
    )


def _decode_check_report(stored: StoredCheckReport, decoder: Decoder) -> CheckReport:
    return CheckReport(
        column_plans={
            name: _decode_column_plan(plan, decoder) for name, plan in stored.column_plans.items()
        },
        check_results=tuple(
            _decode_check_result(result, decoder) for result in stored.check_results
        ),
        prediction_time=AVAILABILITY_TIMES.decode(stored.prediction_time),
    )


def _encode_column_plan(plan: ColumnPlan, encoder: Encoder) -> StoredColumnPlan:
    return StoredColumnPlan(
        role=COLUMN_ROLES.encode(plan.role),
        exclusion_reason=encoder.encode_optional_message(plan.exclusion_reason),
        is_suspected_leak=plan.is_suspected_leak,
        is_sensitive=plan.is_sensitive,
        availability_time=AVAILABILITY_TIMES.encode_optional(plan.availability_time),
    )


def _decode_column_plan(stored: StoredColumnPlan, decoder: Decoder) -> ColumnPlan:
    return ColumnPlan(
        role=COLUMN_ROLES.decode(stored.role),
        exclusion_reason=decoder.decode_optional_message(stored.exclusion_reason),
        is_suspected_leak=stored.is_suspected_leak,
        is_sensitive=stored.is_sensitive,
        availability_time=AVAILABILITY_TIMES.decode_optional(stored.availability_time),
    )


def _encode_check_result(result: CheckResult, encoder: Encoder) -> StoredCheckResult:
    return StoredCheckResult(
        code=result.code,
        title=encoder.encode_message(result.title),
        is_applicable=result.is_applicable,
        findings=encoder.encode_findings(result.findings),
    )


def _decode_check_result(stored: StoredCheckResult, decoder: Decoder) -> CheckResult:
    return CheckResult(
        code=stored.code,
        title=decoder.decode_message(stored.title),
        is_applicable=stored.is_applicable,
        findings=decoder.decode_findings(stored.findings),
    )
