"""The grouping of findings by kind."""

from PySide6.QtWidgets import QLabel, QPushButton

from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from gui.widgets.findings import FindingList


def test_notes_of_one_kind_are_collapsed_and_questions_never_are(qtbot):
    findings = [
        Finding(code, severity, _("“{value}”", value=f"{code} {index}"))
        for index in range(4)
        for code, severity in (
            (FindingCode.RARE_LEVELS, Severity.INFO),
            (FindingCode.WRITTEN_ONCE, Severity.QUESTION),
        )
    ]
    finding_list = FindingList(lambda _patch: None)
    qtbot.addWidget(finding_list)
    finding_list.show_findings(findings)

    def count_cards(code):
        labels = finding_list.findChildren(QLabel)
        return sum(label.isVisible() and code in label.text() for label in labels)

    qtbot.waitUntil(lambda: (count_cards("rare_levels"), count_cards("written_once")) == (1, 4))
    (button,) = finding_list.findChildren(QPushButton)
    assert button.text() == "Show 3 more like this"
    button.click()
    qtbot.waitUntil(lambda: count_cards("rare_levels") == 4)
