from typing import get_args

import pytest

from engine.config import patches, study
from engine.config.inclusion import TermConfig
from engine.config.protocol import ProtocolConfig
from engine.config.rules import OutcomeRule
from engine.config.scoring import FollowUpConfig, ScoringConfig


@pytest.mark.parametrize(
    ("patch_type", "models"),
    [
        (patches.StudyPatch, [study.StudyConfig]),
        (patches.SourcePatch, [study.SourceConfig]),
        (patches.JoinPatch, [study.JoinConfig]),
        (patches.ColumnPatch, [study.ColumnConfig]),
        (patches.AggregationPatch, [study.AggregationConfig]),
        (patches.TermPatch, [TermConfig]),
        (patches.RulePatch, get_args(OutcomeRule.__value__)),
        (patches.ProtocolPatch, [ProtocolConfig]),
        (patches.ScoringPatch, [ScoringConfig]),
        (patches.FollowUpPatch, [FollowUpConfig]),
    ],
)
def test_patch_type_has_exactly_the_fields_of_its_model(patch_type, models):
    assert patch_type.__optional_keys__ == {name for model in models for name in model.model_fields}
