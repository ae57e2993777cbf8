"""The base class of the readers of workbooks."""

from abc import ABC, abstractmethod

from engine.tables.readers.sheet_grid import SheetGrid


class WorkbookFile(ABC):
    """A file of named sheets."""

    name: str
    sheet_names: tuple[str, ...]
    visible_sheet_names: tuple[str, ...]
    is_synthetic = False

    @abstractmethod
    def read_grid(self, sheet_name: str) -> SheetGrid:
        """Return the cells of the sheet. Raise InputError if it is damaged or too large."""

    def estimate_cell_count(self, sheet_name: str) -> int:
        """Return the number of filled cells, or an estimate if that is cheaper."""
        return int(self.read_grid(sheet_name).filled_counts.sum())
