"""Applies a study's config to a later export, and reports what no longer matches."""

from collections.abc import Iterator, Mapping

from engine.config.patches import StudyPatch
from engine.config.study import ColumnType, SourceConfig, StudyConfig
from engine.config.titles import COLUMN_TYPE_TITLES
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _
from engine.core.text_normalization import normalize_text
from engine.pipeline.data_pipeline import DataPipeline
from engine.tables.cells import MAX_LISTED_ITEMS, quote_texts
from engine.tables.table import Table


def transfer_config(
    config: StudyConfig,
    source: SourceConfig,
    other_files: Mapping[str, str],
    pipeline: DataPipeline,
) -> StudyConfig:
    """Return `config` with `source` as its main source.

    `other_files` maps the paths of joined, aggregated and degree files to their replacements.
    Settings that apply only to the old file are dropped: row positions, stacked sources, label
    overrides and the `as_of` date. The encoding and `hidden_rows` of `source` apply to every
    replaced file, and a file keeps the encoding of the one that it replaces by default.
    """

    def transfer_source(old_source: SourceConfig) -> SourceConfig:
        path = (
            source.path
            if old_source.path == config.source.path
            else other_files.get(old_source.path, old_source.path)
        )
        sheet_names = {normalize_text(name): name for name in pipeline.get_sheet_names(path)}
        if path == old_source.path != source.path:
            hidden_rows = old_source.hidden_rows or source.hidden_rows
            return old_source.model_copy(update={"hidden_rows": hidden_rows})
        return SourceConfig(
            path=path,
            sheet=sheet_names.get(normalize_text(old_source.sheet or "")),
            encoding=source.encoding or old_source.encoding,
            hidden_rows=source.hidden_rows,
            unpivot=old_source.unpivot,
            zero_is_absent=old_source.zero_is_absent,
        )

    patch: StudyPatch = {
        "source": transfer_source(config.source).model_copy(
            update=source.model_dump(exclude_defaults=True)
        ),
        "stacked": (),
        "joins": {
            index: {"source": transfer_source(join.source)}
            for index, join in enumerate(config.joins)
        },
        "details": {
            index: {"source": transfer_source(aggregation.source)}
            for index, aggregation in enumerate(config.details)
            if aggregation.source
        },
        "degrees": config.degrees and {"source": transfer_source(config.degrees.source)},
        "decisions": (),
        "outcome": config.outcome.copy_for_later_file() if config.outcome else None,
    }
    return config.apply_patch(patch)


def compare_tables(
    old_table: Table, old_column_names: set[str], new_table: Table, config: StudyConfig
) -> Iterator[Finding]:
    """Yield a warning for removed, added and retyped columns, and for new outcome values.

    `old_table` may hold only the columns that were in use; `old_column_names` names all of them.
    """

    def create_warning(code: FindingCode, message: Message) -> Finding:
        return Finding(code, Severity.WARNING, message)

    if removed_names := [
        column.name
        for column in old_table.columns
        if not column.is_added and not new_table.find_column(column.name)
    ]:
        yield create_warning(
            FindingCode.COLUMNS_GONE,
            _(
                "These columns are no longer in the file: {names}.",
                names=quote_texts(removed_names[:MAX_LISTED_ITEMS]),
            ),
        )
    normalized_old_names = set(map(normalize_text, old_column_names))
    if added_names := [
        column.name
        for column in new_table.columns
        if normalize_text(column.name) not in normalized_old_names
    ]:
        yield create_warning(
            FindingCode.COLUMNS_NEW,
            _(
                "These columns are new, so check their roles: {names}.",
                names=quote_texts(added_names[:MAX_LISTED_ITEMS]),
            ),
        )
    outcome_column_names = config.outcome.source_columns if config.outcome else ()
    for old_column in old_table.columns:
        column = new_table.find_column(old_column.name)
        if column is None or {old_column.column_type, column.column_type} == {
            ColumnType.DATE,
            ColumnType.TERM,
        }:
            continue
        if column.column_type is not old_column.column_type:
            message = _(
                "“{column}” was read as {before} and is now read as {now}.",
                column=old_column.name,
                before=COLUMN_TYPE_TITLES[old_column.column_type],
                now=COLUMN_TYPE_TITLES[column.column_type],
            )
            yield create_warning(FindingCode.KIND_CHANGED, message)
        elif (
            old_column.name in outcome_column_names
            and old_column.column_type is ColumnType.CATEGORY
        ):
            old_levels = set(map(normalize_text, old_column.values.levels))
            if new_levels := [
                level for level in column.values.levels if normalize_text(level) not in old_levels
            ]:
                message = _(
                    "“{column}” has new values, so check what they count as: {values}.",
                    column=old_column.name,
                    values=quote_texts(new_levels[:MAX_LISTED_ITEMS]),
                )
                yield create_warning(FindingCode.OUTCOME_VALUES_NEW, message)
