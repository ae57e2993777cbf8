"""Progress reports of a run."""

from dataclasses import dataclass

from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, ngettext


@dataclass(frozen=True)
class ModelProgress:
    """The progress of one model, shown as one row of the leaderboard."""

    name: str
    title: Message
    completed_split_count: int
    split_count: int
    # The mean over the completed splits.
    mean_auc: float | None
    failure_message: Message | None

    @property
    def failure_finding(self) -> Finding | None:
        if self.failure_message is None:
            return None
        message = _(
            "{model} failed and is left out; the other models go on. {cause}",
            model=self.title,
            cause=self.failure_message,
        )
        return Finding(FindingCode.MODEL_FAILED, Severity.WARNING, message)


@dataclass(frozen=True)
class RunProgress:
    """The progress of a run, overall and by model."""

    model_progress: tuple[ModelProgress, ...]
    completed_fraction: float
    elapsed_seconds: float
    remaining_seconds: float
    # The 1-based number of this run, and the number of runs in the job.
    run_number_and_count: tuple[int, int] = (1, 1)


def format_duration(seconds: float) -> Message:
    """Return an estimated duration as text, rounded to 5 seconds, minutes or hours."""
    if seconds < 8:
        return _("a few seconds")
    if seconds < 55:
        return _("about {seconds} seconds", seconds=5 * round(seconds / 5))
    if seconds < 5400:
        return ngettext("about {count} minute", "about {count} minutes", round(seconds / 60))
    return ngettext("about {count} hour", "about {count} hours", round(seconds / 3600))
