"""The stored name of each enumeration member. Renaming a member changes no file."""

from collections.abc import Mapping
from enum import Enum

from engine.config.prediction_point import TermPhase
from engine.config.protocol import ResamplingMethod, ThresholdObjective, ValidationScheme
from engine.config.study import AvailabilityTime, ColumnRole, ColumnType
from engine.core.findings import Severity
from engine.models.preprocessing.encoding import EncodingScheme
from engine.storage.schema.common import ColumnTypeName, SeverityName
from engine.storage.schema.preparation import AvailabilityTimeName, ColumnRoleName, TermPhaseName
from engine.storage.schema.validation import (
    EncodingSchemeName,
    ResamplingMethodName,
    ThresholdObjectiveName,
    ValidationSchemeName,
)


class EnumCodec[Name: str, Member: Enum]:
    def __init__(self, members: Mapping[Name, Member]) -> None:
        self.members = members
        self._names = {member: name for name, member in members.items()}

    def encode(self, member: Member) -> Name:
        return self._names[member]

    def decode(self, name: Name) -> Member:
        return self.members[name]

    def encode_optional(self, member: Member | None) -> Name | None:
        return None if member is None else self.encode(member)

    def decode_optional(self, name: Name | None) -> Member | None:
        return None if name is None else self.decode(name)


SEVERITIES = EnumCodec[SeverityName, Severity](
    {
        "info": Severity.INFO,
        "warning": Severity.WARNING,
        "question": Severity.QUESTION,
        "error": Severity.ERROR,
    }
)
COLUMN_TYPES = EnumCodec[ColumnTypeName, ColumnType](
    {
        "number": ColumnType.NUMBER,
        "category": ColumnType.CATEGORY,
        "date": ColumnType.DATE,
        "term": ColumnType.TERM,
        "text": ColumnType.TEXT,
        "identifier": ColumnType.IDENTIFIER,
    }
)
COLUMN_ROLES = EnumCodec[ColumnRoleName, ColumnRole](
    {
        "predictor": ColumnRole.PREDICTOR,
        "describe": ColumnRole.DESCRIBE,
        "audit": ColumnRole.AUDIT,
        "ignore": ColumnRole.IGNORE,
        "student": ColumnRole.STUDENT,
        "term": ColumnRole.TERM,
    }
)
AVAILABILITY_TIMES = EnumCodec[AvailabilityTimeName, AvailabilityTime](
    {
        "entry": AvailabilityTime.ENTRY,
        "first_term": AvailabilityTime.FIRST_TERM,
        "second_term": AvailabilityTime.SECOND_TERM,
        "later": AvailabilityTime.LATER,
        "during_term": AvailabilityTime.DURING_TERM,
        "term_end": AvailabilityTime.TERM_END,
    }
)
TERM_PHASES = EnumCodec[TermPhaseName, TermPhase](
    {"during": TermPhase.DURING, "day": TermPhase.DAY, "end": TermPhase.END}
)
VALIDATION_SCHEMES = EnumCodec[ValidationSchemeName, ValidationScheme](
    {
        "folds": ValidationScheme.FOLDS,
        "holdout": ValidationScheme.HOLDOUT,
        "forward": ValidationScheme.FORWARD,
        "term_left_out": ValidationScheme.TERM_LEFT_OUT,
    }
)
ENCODING_SCHEMES = EnumCodec[EncodingSchemeName, EncodingScheme](
    {
        "plain": EncodingScheme.PLAIN,
        "thorough": EncodingScheme.THOROUGH,
        "compact": EncodingScheme.COMPACT,
    }
)
RESAMPLING_METHODS = EnumCodec[ResamplingMethodName, ResamplingMethod](
    {
        "none": ResamplingMethod.NONE,
        "undersample": ResamplingMethod.UNDERSAMPLE,
        "smote": ResamplingMethod.SMOTE,
        "adasyn": ResamplingMethod.ADASYN,
    }
)
THRESHOLD_OBJECTIVES = EnumCodec[ThresholdObjectiveName, ThresholdObjective](
    {
        "balanced_accuracy": ThresholdObjective.BALANCED_ACCURACY,
        "sensitivity": ThresholdObjective.SENSITIVITY,
        "capacity": ThresholdObjective.CAPACITY,
        "fixed": ThresholdObjective.FIXED,
    }
)
