"""Display titles of enumeration members, for the GUI and the reports."""

from engine.config.inclusion import AnalysisUnit
from engine.config.rules import AllocationParseMode, CutoffOperator
from engine.config.study import AvailabilityTime, ColumnRole, ColumnType
from engine.core.findings import Severity
from engine.core.messages import _

COLUMN_TYPE_TITLES = {
    ColumnType.NUMBER: _("Number"),
    ColumnType.CATEGORY: _("Category"),
    ColumnType.DATE: _("Date"),
    ColumnType.TERM: _("Term"),
    ColumnType.TEXT: _("Free text"),
    ColumnType.IDENTIFIER: _("Identifier"),
}

ROLE_TITLES = {
    ColumnRole.PREDICTOR: _("Predictor"),
    ColumnRole.DESCRIBE: _("Describe only"),
    ColumnRole.AUDIT: _("Audit only"),
    ColumnRole.IGNORE: _("Ignore"),
    ColumnRole.STUDENT: _("Student ID"),
    ColumnRole.TERM: _("Term"),
}

AVAILABILITY_TITLES = {
    AvailabilityTime.ENTRY: _("At entry"),
    AvailabilityTime.FIRST_TERM: _("After term 1"),
    AvailabilityTime.SECOND_TERM: _("After term 2"),
    AvailabilityTime.LATER: _("Later"),
    AvailabilityTime.DURING_TERM: _("During the term"),
    AvailabilityTime.TERM_END: _("At the end of the term"),
}

PARSE_MODE_TITLES = {
    AllocationParseMode.LITERAL: _("Literal"),
    AllocationParseMode.POSITIONAL: _("Positional"),
    AllocationParseMode.AUDITED: _("Audited"),
}

UNIT_TITLES = {
    AnalysisUnit.PERSON: _("Each person"),
    AnalysisUnit.ENROLMENT: _("Each enrolment"),
}

CUTOFF_OPERATOR_TITLES = {
    CutoffOperator.AT_LEAST: _("at least"),
    CutoffOperator.OVER: _("over"),
    CutoffOperator.AT_MOST: _("at most"),
    CutoffOperator.UNDER: _("under"),
}

SEVERITY_TITLES = {
    Severity.INFO: _("Note"),
    Severity.WARNING: _("Warning"),
    Severity.QUESTION: _("Question"),
    Severity.ERROR: _("Problem"),
}
