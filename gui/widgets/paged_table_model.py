"""A table whose rows stay in the engine and are fetched a page at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from PySide6.QtCore import Qt, Signal

from engine.api.requests.base import Query
from engine.api.responses.preparation import TextRows
from engine.core.messages import Text
from gui.engine_client import EngineClient
from gui.text import format_tooltip, translate_text
from gui.widgets.table import (
    ROOT_INDEX,
    ClipboardRows,
    DataRole,
    ModelIndex,
    RemoteTableModel,
    format_clipboard_rows,
)

# Takes the index of the first row, and the number of rows.
type PageQueryFactory = Callable[[int, int], Query[TextRows]]

_CELLS_PER_PAGE = 5000
_MAX_CACHED_PAGE_COUNT = 40
_REQUEST_TOPIC_COUNT = 4


class PagedTableModel(RemoteTableModel):
    first_page_loaded = Signal()

    def __init__(self, engine_client: EngineClient) -> None:
        super().__init__()
        self._engine_client = engine_client
        self._headings: Sequence[Text] = ()
        self._row_count, self._page_size = 0, 1
        self._create_query: PageQueryFactory | None = None
        self._page_cache: dict[int, TextRows] = {}
        self._pending_page_by_topic: dict[int, int] = {}

    def set_row_source(
        self, headings: Sequence[Text], row_count: int, create_query: PageQueryFactory | None
    ) -> None:
        self.beginResetModel()
        self._headings, self._row_count, self._create_query = headings, row_count, create_query
        self._page_size = min(200, max(25, _CELLS_PER_PAGE // max(1, len(headings))))
        self._page_cache, self._pending_page_by_topic = {}, {}
        self.endResetModel()
        if row_count:
            self._request_page(0)

    def clear(self) -> None:
        self.set_row_source((), 0, None)

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return self._row_count

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self._headings)

    def data(self, index: ModelIndex, role: int = DataRole.DisplayRole) -> Any:
        if role not in (DataRole.DisplayRole, DataRole.ToolTipRole):
            return None
        page_index, row_offset = divmod(index.row(), self._page_size)
        if page_index not in self._page_cache:
            self._request_page(page_index)
            return None
        cell = self._page_cache[page_index][row_offset][index.column()]
        return translate_text(cell) if role == DataRole.DisplayRole else format_tooltip(cell)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole
    ) -> Any:
        if orientation is Qt.Orientation.Horizontal and section < len(self._headings):
            if role == DataRole.DisplayRole:
                return translate_text(self._headings[section])
            if role == DataRole.ToolTipRole:
                return format_tooltip(self._headings[section])
        return None

    def fetch_clipboard_rows(
        self, row_ranges: Sequence[range], on_result: Callable[[ClipboardRows], object]
    ) -> None:
        create_query, page_size = self._create_query, self._page_size
        if create_query is None:
            return
        queries = (
            create_query(start_index, min(page_size, row_range.stop - start_index))
            for row_range in row_ranges
            for start_index in row_range[::page_size]
        )

        def format_pages(pages: Iterator[TextRows]) -> ClipboardRows:
            return format_clipboard_rows(chain.from_iterable(pages), self.number_column_indices)

        self._engine_client.submit_queries(self, queries, format_pages, on_result, topic="copy")

    def _request_page(self, page_index: int) -> None:
        # Only a few topics, so that dragging the scroll bar supersedes the pages that it passed.
        topic = page_index % _REQUEST_TOPIC_COUNT
        if self._create_query is None or self._pending_page_by_topic.get(topic) == page_index:
            return
        self._pending_page_by_topic[topic] = page_index
        page_cache, start_index = self._page_cache, page_index * self._page_size

        def store_page(rows: TextRows) -> None:
            # The row source has been replaced since the request.
            if page_cache is not self._page_cache:
                return
            del self._pending_page_by_topic[topic]
            is_first_page = not page_cache
            if len(page_cache) >= _MAX_CACHED_PAGE_COUNT:
                del page_cache[next(iter(page_cache))]
            page_cache[page_index] = rows
            last_index = self.index(start_index + len(rows) - 1, len(self._headings) - 1)
            self.dataChanged.emit(self.index(start_index, 0), last_index)
            if is_first_page:
                self.first_page_loaded.emit()

        query = self._create_query(start_index, self._page_size)
        self._engine_client.submit_request(self, query, store_page, topic=topic)
