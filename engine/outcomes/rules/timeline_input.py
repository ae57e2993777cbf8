"""What a timed rule needs to build its timeline, and what it returns."""

from dataclasses import dataclass

from engine.config.study import StudyConfig
from engine.core.findings import Finding
from engine.outcomes.population.units import UnitAssignments
from engine.tables.arrays import IntArray
from engine.tables.table import Column, Table
from engine.timeline.calendar import TermCalendar
from engine.timeline.states import Timeline


@dataclass(frozen=True, eq=False)
class TimelineInput:
    """Arrays align with `records`."""

    records: Table
    config: StudyConfig
    calendar: TermCalendar
    term_column: Column
    # The term of entry in a register, and of enrolment in a history.
    term_indices: IntArray
    units: UnitAssignments
    degree_table: Table | None

    @property
    def unit_count(self) -> int:
        return int(self.units.all_term_unit_codes.max()) + 1


@dataclass(frozen=True, eq=False)
class RuleTimeline:
    timeline: Timeline
    current_term_name: str
    # Like `Timeline.record_indices`, but the record that says how the student's term ended.
    ending_record_indices: IntArray
    findings: tuple[Finding, ...]
