"""Everything that the user has chosen for one open study."""

from pathlib import Path

from engine.config.base import ConfigModel
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import StudyConfig


class StudyDocument(ConfigModel):
    config: StudyConfig
    scoring: ScoringConfig | None = None
    follow_up: FollowUpConfig | None = None
    # Names the engine's workspace for this study while it is open. It is not saved.
    study_id: str = ""

    @property
    def file_paths(self) -> tuple[Path, ...]:
        """Every file that the document reads. No output may replace one."""
        parts = (self.config, self.scoring, self.follow_up)
        return tuple(path for part in parts if part for path in part.file_paths)

    def replace_config(self, config: StudyConfig) -> StudyDocument:
        return self.model_copy(update={"config": config})
