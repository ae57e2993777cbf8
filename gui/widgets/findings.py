"""Inline display of findings and their suggested fixes."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from engine.config.titles import SEVERITY_TITLES
from engine.core.findings import Finding
from engine.core.messages import _, ngettext
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)

# Cards added by each "Show more" click. Creating hundreds at once would stall the event loop.
_BATCH_SIZE = 25
_MIN_GROUP_SIZE = 3


def _group_findings(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Group the non-blocking findings of each frequent kind, at the position of its first."""
    kind_counts = Counter((finding.code, finding.severity) for finding in findings)
    groups: dict[Hashable, list[Finding]] = {}
    for index, finding in enumerate(findings):
        kind = finding.code, finding.severity
        is_grouped = kind_counts[kind] >= _MIN_GROUP_SIZE and not finding.is_blocking
        groups.setdefault(kind if is_grouped else index, []).append(finding)
    return list(groups.values())


class FindingList(QWidget):
    """Shows findings, grouped by kind. Clicking a fix calls `on_patch` with its patch.

    That is a StudyPatch, ScoringPatch or FollowUpPatch, according to the finding's source.
    """

    def __init__(self, on_patch: Callable[[Any], object]) -> None:
        super().__init__()
        self._on_patch = on_patch
        self._cards_layout = create_vbox(spacing=6)
        self._cards_layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._cards_layout)
        self.findings: Sequence[Finding] = ()
        self.hide()

    def show_findings(
        self, findings: Sequence[Finding], max_visible_count: int = _BATCH_SIZE
    ) -> None:
        """Replace the cards with those of `findings`, and hide the widget if there are none."""
        self.findings = findings
        groups = _group_findings(findings)
        cards = [self._create_group_widget(group) for group in groups[:max_visible_count]]
        if (hidden_count := len(groups) - max_visible_count) > 0:
            caption = ngettext(
                "Show {count} more", "Show {count} more", min(hidden_count, _BATCH_SIZE)
            )
            cards.append(
                create_button(
                    caption, lambda: self.show_findings(findings, max_visible_count + _BATCH_SIZE)
                )
            )
        replace_layout_items(self._cards_layout, cards)
        self.setVisible(bool(findings))

    def _create_group_widget(self, findings: Sequence[Finding]) -> QWidget:
        """Return the card of the first of `findings`, with a button that shows the others."""
        widget = QWidget()
        layout = create_vbox(spacing=6)
        layout.setContentsMargins(0, 0, 0, 0)
        widget.setLayout(layout)

        def show_cards(visible_count: int) -> None:
            cards = [self._create_finding_card(finding) for finding in findings[:visible_count]]
            if (hidden_count := len(findings) - visible_count) > 0:
                caption = ngettext(
                    "Show {count} more like this",
                    "Show {count} more like this",
                    min(hidden_count, _BATCH_SIZE),
                )
                cards.append(
                    create_button(caption, lambda: show_cards(visible_count + _BATCH_SIZE))
                )
            replace_layout_items(layout, cards)

        show_cards(1)
        return widget

    def _create_finding_card(self, finding: Finding) -> QWidget:
        severity_title = SEVERITY_TITLES[finding.severity]
        card_layout = create_vbox(
            create_label(
                _("{setting}: {value}", setting=severity_title, value=finding.message_with_location)
            ),
            spacing=6,
        )
        if finding.fixes:
            fix_buttons = [
                create_button(fix.label, partial(self._on_patch, fix.patch))
                for fix in finding.fixes
            ]
            card_layout.addLayout(create_hbox(*fix_buttons, STRETCH))
        return create_panel(card_layout, finding.severity, margin=8)
