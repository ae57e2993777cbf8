"""The base class of the readers of text files, which decodes their bytes."""

import re
from abc import ABC, abstractmethod

from charset_normalizer import from_bytes

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.tables.readers.sheet_grid import SheetGrid

SAMPLE_CHARACTER_COUNT = 300_000
_DEFAULT_ENCODING = "cp1252"
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0e-\x19]")


class TextFile(ABC):
    """A text file that holds one grid, and is decoded on first use."""

    sheet_names: tuple[str, ...] = ()
    is_synthetic = False

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self._encoded_content = content
        self._grid_cache: dict[tuple[str | None, str | None], SheetGrid] = {}

    def read_grid(self, separator: str | None, encoding: str | None = None) -> SheetGrid:
        """Return the cells. Only the grid of the latest arguments is cached.

        `encoding` applies to content that is not UTF-8 or UTF-16; None means Windows-1252. Raises
        InputError if the content is not text.
        """
        if (key := (separator, encoding)) not in self._grid_cache:
            self._grid_cache = {key: self._parse_text(self._decode_content(encoding), separator)}
        return self._grid_cache[key]

    @abstractmethod
    def _parse_text(self, text: str, separator: str | None) -> SheetGrid:
        """Return the cells of the decoded `text`."""

    def _decode_content(self, encoding: str | None) -> str:
        # charset-normalizer scores tables as noise, so `threshold` must not reject any decoding.
        # It can rank "PeÃ±a" above "Peña", although text that decodes as UTF-8 is always UTF-8.
        matches = from_bytes(
            self._encoded_content,
            cp_isolation=["utf_8", "utf_16", encoding or _DEFAULT_ENCODING],
            threshold=99,
        )
        best_match = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
        text = str(best_match or "").rstrip("\x00\x1a")
        sample_text = text[:SAMPLE_CHARACTER_COUNT]
        control_count = len(_CONTROL_CHARACTER_PATTERN.findall(sample_text))
        if best_match is None or control_count > len(sample_text) / 100:
            message = _(
                "“{file}” is not a workbook, or text that can be read. If it is text, choose "
                "another encoding. Otherwise open it in Excel and save it as an Excel Workbook or "
                "as CSV UTF-8.",
                file=self.name,
            )
            raise create_input_error(FindingCode.WRONG_KIND_OF_FILE, message)
        return text
