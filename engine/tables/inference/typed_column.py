"""Construction of a typed `Column` from a `RawColumn` and its `ColumnConfig`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from engine.config.study import ColumnConfig, ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.tables.inference import multi_select
from engine.tables.inference.categorical import (
    parse_category_column,
    parse_identifier_column,
    parse_text_column,
)
from engine.tables.inference.column_parsing import ColumnParseContext, ParsedValues
from engine.tables.inference.fill_down import fill_blanks_down, suggest_fill_down
from engine.tables.inference.levels import apply_level_merges
from engine.tables.inference.missing_values import resolve_missing_values
from engine.tables.inference.numeric import parse_number_column
from engine.tables.inference.raw_column import RawColumn
from engine.tables.inference.temporal import (
    parse_date_column,
    parse_term_column,
    remove_placeholder_dates,
)
from engine.tables.inference.type_detection import infer_column_type
from engine.tables.parsing.markers import is_missing_marker, is_not_applicable
from engine.tables.parsing.numbers import detect_number_format
from engine.tables.table import Column

_PARSERS_BY_COLUMN_TYPE = {
    ColumnType.NUMBER: parse_number_column,
    ColumnType.DATE: parse_date_column,
    ColumnType.TERM: parse_term_column,
    ColumnType.TEXT: parse_text_column,
    ColumnType.IDENTIFIER: parse_identifier_column,
}


@dataclass(frozen=True)
class TypedColumnResult:
    """A typed column with the findings and derived columns that parsing it produced."""

    column: Column
    findings: tuple[Finding, ...]
    # The option columns of a multi-select column, not yet typed.
    derived_columns: tuple[RawColumn, ...]


def extract_parsing_config(column_config: ColumnConfig) -> ColumnConfig:
    """Return `column_config` with the fields that do not affect parsing reset to their defaults."""
    return column_config.model_copy(update={"role": None, "known": None, "known_beforehand": False})


def build_typed_column(
    raw_column: RawColumn, column_config: ColumnConfig, codebook_labels: Mapping[str, str]
) -> TypedColumnResult:
    """Parse `raw_column` as its configured type, or as its inferred type if none is configured.

    `codebook_labels` maps `normalize_key(code)` to a label, and is empty if the column has none.
    """
    if column_config.fill_down:
        raw_column = replace(raw_column, cells=fill_blanks_down(raw_column))
    context = ColumnParseContext(
        raw_column, column_config, apply_level_merges(raw_column.cells, column_config.merges)
    )
    if codebook_labels and all(map(is_missing_marker, codebook_labels.values())):
        # Labels that are all missing markers ("99: no data") define missing codes, and must not
        # make a column such as age categorical.
        context.column_config = column_config.model_copy(
            update={"missing": (*column_config.missing, *codebook_labels)}
        )
        codebook_labels = {}
    resolve_missing_values(context)
    remove_placeholder_dates(context)
    column_type = column_config.kind or (
        ColumnType.CATEGORY
        if codebook_labels
        else infer_column_type(raw_column.name, context.cells)
    )
    derived_columns: tuple[RawColumn, ...] = ()
    can_detect_multi_select = (
        column_config.tick_all is None
        and not codebook_labels
        and column_config.kind in (None, ColumnType.TEXT)
    )
    if column_config.tick_all or (
        can_detect_multi_select
        and column_type in (ColumnType.CATEGORY, ColumnType.TEXT)
        and multi_select.is_multi_select(context.cells)
    ):
        column_type = ColumnType.TEXT
        derived_columns = _derive_option_columns(context)
    if column_type in (ColumnType.NUMBER, ColumnType.DATE, ColumnType.TERM):
        context.cells = context.cells.clear_entries(context.cells.match_shapes(is_not_applicable))
    parsed_values = (
        parse_category_column(context, codebook_labels)
        if column_type is ColumnType.CATEGORY
        else _PARSERS_BY_COLUMN_TYPE[column_type](context)
    )
    if column_type in (ColumnType.CATEGORY, ColumnType.TEXT) and not (
        column_config.kind or codebook_labels or derived_columns
    ):
        _report_partly_numeric(context, parsed_values)
    if (
        column_config.fill_down is None
        and column_type not in (ColumnType.NUMBER, ColumnType.DATE)
        and not raw_column.is_added
    ):
        suggest_fill_down(context)
    column = Column(
        raw_column.name,
        column_type,
        raw_column.cells.to_categorical(),
        parsed_values.values,
        parsed_values.numbers,
        is_ordered=parsed_values.is_ordered,
        unit=parsed_values.unit,
        has_integer_codes=parsed_values.has_integer_codes,
        is_added=raw_column.is_added,
        derived_from=raw_column.derived_from,
        number_format=raw_column.cells.number_format,
    )
    return TypedColumnResult(column, tuple(context.findings), derived_columns)


def _report_partly_numeric(context: ColumnParseContext, parsed_values: ParsedValues) -> None:
    cells = context.cells
    if (
        parsed_values.is_ordered
        or parsed_values.has_integer_codes
        or not cells.has_matching_share(detect_number_format, 0.5)
    ):
        return
    if (non_numeric_mask := ~cells.match_shapes(detect_number_format)).any():
        message = _(
            "“{column}” was not read as numbers, because many of its cells hold other things, such "
            "as {examples}.",
            column=context.column_name,
            examples=cells.quote_examples(non_numeric_mask),
        )
        fix = context.raw_column.create_fix(_("Read the column as numbers"), kind=ColumnType.NUMBER)
        context.add_finding(
            FindingCode.PARTLY_NUMBERS, Severity.WARNING, message, non_numeric_mask, fix
        )


def _derive_option_columns(context: ColumnParseContext) -> tuple[RawColumn, ...]:
    """Return a yes/no column for each option of a multi-select column, and report them."""
    raw_column = context.raw_column
    expansion = multi_select.expand_options(context.cells)
    message = ngettext(
        "“{column}” holds lists of ticked options. {count} yes/no column was added for them.",
        "“{column}” holds lists of ticked options. {count} yes/no columns were added, one for each "
        "option.",
        len(expansion.cells_by_option),
        column=raw_column.name,
    )
    fix = raw_column.create_fix(_("Keep each answer whole"), tick_all=False)
    context.add_finding(FindingCode.TICK_ALL, Severity.INFO, message, None, fix)
    if expansion.omitted_option_count:
        message = ngettext(
            "The rarest option in “{column}” has no column of its own.",
            "The {count} rarest options in “{column}” have no column of their own.",
            expansion.omitted_option_count,
            column=raw_column.name,
        )
        context.add_finding(FindingCode.RARE_OPTIONS, Severity.INFO, message)
    return tuple(
        replace(
            raw_column,
            name=f"{raw_column.name}: {option}",
            cells=cells,
            is_added=True,
            derived_from=raw_column.name,
        )
        for option, cells in expansion.cells_by_option.items()
    )
