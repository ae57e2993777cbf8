"""Footers, bookmarks and page references.

A page number that is not yet known is drawn as a named form, which is defined on save.
"""

from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from engine.core.messages import Language, _, render_text
from engine.core.palette import BORDER_COLOUR, MUTED_COLOUR, WARNING_COLOUR
from engine.rendering.pdf.text_styles import (
    CELL_STYLE,
    NOTE_STYLE,
    REGULAR_FONT,
    measure_text_width,
)

PAGE_MARGIN_POINTS, BOTTOM_MARGIN_POINTS = 42, 52
_FOOTER_BASELINE_POINTS, _MAX_FOOTER_WIDTH_POINTS = 28, 400


class NumberedCanvas(Canvas):
    """A canvas with `footer` and "Page n of m" on every page, and `notice` from page 2 on."""

    def __init__(
        self, *args: Any, footer: str, notice: str, language: Language, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        while measure_text_width(footer, NOTE_STYLE) > _MAX_FOOTER_WIDTH_POINTS:
            footer = footer[:-2] + "…"
        self._footer, self._notice, self._language = footer, notice, language
        self.section_start_pages: dict[int, int] = {}

    def showPage(self) -> None:
        self.doForm(f"footer{self.getPageNumber()}")
        super().showPage()

    def save(self) -> None:
        page_count, right_x = self.getPageNumber() - 1, A4[0] - PAGE_MARGIN_POINTS
        for page_number in range(1, page_count + 1):
            self._begin_text_form(f"footer{page_number}", NOTE_STYLE.fontSize)
            self.setStrokeColor(BORDER_COLOUR)
            rule_y = _FOOTER_BASELINE_POINTS + 11
            self.line(PAGE_MARGIN_POINTS, rule_y, right_x, rule_y)
            self.drawString(PAGE_MARGIN_POINTS, _FOOTER_BASELINE_POINTS, self._footer)
            page_label = _("Page {page} of {pages}", page=page_number, pages=page_count)
            self.drawRightString(
                right_x, _FOOTER_BASELINE_POINTS, render_text(page_label, self._language)
            )
            if page_number > 1:
                self.setFillColor(WARNING_COLOUR)
                self.drawRightString(right_x, A4[1] - _FOOTER_BASELINE_POINTS, self._notice)
            self.endForm()
        for section_index, page_number in self.section_start_pages.items():
            self._begin_text_form(f"start{section_index}", CELL_STYLE.fontSize + 1)
            self.drawRightString(PageReference.WIDTH_POINTS, 2, str(page_number))
            self.endForm()
        super().save()

    def _begin_text_form(self, form_name: str, font_size: float) -> None:
        self.beginForm(form_name)
        self.setFont(REGULAR_FONT, font_size)
        self.setFillColor(MUTED_COLOUR)


class SectionBookmark(Flowable):
    """An invisible flowable that records a section's first page and adds its outline entry."""

    canv: NumberedCanvas

    def __init__(self, section_index: int, title: str) -> None:
        super().__init__()
        self._section_index, self._title = section_index, title

    def draw(self) -> None:
        bookmark_name = f"section{self._section_index}"
        self.canv.section_start_pages[self._section_index] = self.canv.getPageNumber()
        self.canv.bookmarkHorizontal(bookmark_name, 0, 12)
        self.canv.addOutlineEntry(self._title, bookmark_name)


class PageReference(Flowable):
    """A section's first page number, in a link of `link_width` points that extends leftwards."""

    WIDTH_POINTS = 26

    def __init__(self, section_index: int, link_width: float) -> None:
        super().__init__()
        self._section_index, self._link_width = section_index, link_width
        self.width, self.height = self.WIDTH_POINTS, 10

    def draw(self) -> None:
        self.canv.doForm(f"start{self._section_index}")
        link_rectangle = (self.WIDTH_POINTS - self._link_width, -2, self.WIDTH_POINTS, 12)
        self.canv.linkRect("", f"section{self._section_index}", link_rectangle, relative=1)
