"""The permitted use of a model, with its reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.analysis.intervals import ReplicatedMetric
from engine.analysis.significance import SIGNIFICANCE_LEVEL
from engine.config.study import OutcomeBasis, StudyConfig
from engine.core.messages import Message, _, ngettext

MIN_USABLE_AUC, MIN_OUTREACH_AUC = 0.55, 0.65
_MORE_DATA_STEP = _(
    "Add more cohorts, or columns nearer to the outcome, such as first-term grades."
)
_DECLINE_STEP = _(
    "Find out what changed in the latest terms, such as a rule or how a column is recorded, and "
    "run the study on the terms since then."
)


class PermittedUse(StrEnum):
    """The most that a model's scores may be used for."""

    NOT_USABLE = "not_usable"
    GROUPS_ONLY = "groups_only"
    OUTREACH = "outreach"


@dataclass(frozen=True)
class Verdict:
    """A permitted use, the reasons for it and the recommended next steps."""

    permitted_use: PermittedUse
    reasons: tuple[Message, ...]
    next_steps: tuple[Message, ...]
    # Usable for outreach, but not yet tested on a later term.
    is_pilot: bool = False

    @property
    def title(self) -> Message:
        if self.permitted_use is PermittedUse.NOT_USABLE:
            return _("Not usable")
        if self.permitted_use is PermittedUse.GROUPS_ONLY:
            return _("For groups only")
        return _("Usable for a pilot of outreach") if self.is_pilot else _("Usable for outreach")

    @property
    def summary(self) -> Message:
        return _(
            "{verdict}. {permits}",
            verdict=self.title,
            permits=_PERMITTED_USE_DESCRIPTIONS[self.permitted_use],
        )


_PERMITTED_USE_DESCRIPTIONS = {
    PermittedUse.NOT_USABLE: _(
        "Do not use its scores or bands, and make no list of students. The description of the "
        "data still stands."
    ),
    PermittedUse.GROUPS_ONLY: _(
        "It may guide plans for groups and services. It may not be used to pick individual "
        "students, unless someone takes that decision and records why."
    ),
    PermittedUse.OUTREACH: _(
        "It may be used to offer voluntary, supportive contact to individual students."
    ),
}


def is_better_than_chance(auc: ReplicatedMetric, model_count: int) -> bool:
    """Return whether `auc` is significantly above 0.5, Bonferroni-corrected for `model_count`."""
    return auc.compute_interval(confidence_level=1 - SIGNIFICANCE_LEVEL / model_count).low > 0.5


def compute_verdict(
    auc: ReplicatedMetric,
    model_count: int,
    config: StudyConfig,
    *,
    includes_unfinished_terms: bool,
    is_forward_validated: bool,
    includes_earlier_leavers: bool = False,
    has_declined: bool = False,
    leak_messages: Sequence[Message] = (),
) -> Verdict:
    """Decide the permitted use from the AUC and from the study's design.

    If `has_declined`, `auc` is that of the latest terms. Any of `leak_messages` withholds outreach.
    """
    low_auc_step = _DECLINE_STEP if has_declined else _MORE_DATA_STEP
    if not is_better_than_chance(auc, model_count):
        reason = ngettext(
            "The model does not clearly beat a coin toss.",
            "Allowing for {count} models having been tried, it does not clearly beat a coin toss.",
            model_count,
        )
        return Verdict(PermittedUse.NOT_USABLE, (reason,), (low_auc_step,))
    if auc.value < MIN_USABLE_AUC:
        reason = _(
            "Its ROC AUC is under {least:.2f}, too near a coin toss to be of use.",
            least=MIN_USABLE_AUC,
        )
        return Verdict(PermittedUse.NOT_USABLE, (reason,), (low_auc_step,))
    auc_lower_bound = auc.compute_interval().low
    leak_step = _(
        "Check when those columns were last updated. Leave them out, or confirm that each is known "
        "beforehand, and run again."
    )
    restrictions = (
        *((True, message, leak_step) for message in leak_messages),
        (
            config.outcome_basis is OutcomeBasis.PERCEPTION,
            _("The outcome is what students said, not what they did."),
            _("Link the answers to later enrolment records."),
        ),
        (
            auc_lower_bound < MIN_OUTREACH_AUC,
            _(
                "Its ROC AUC may be as low as {low:.3f}, under the {least:.2f} needed to pick "
                "individuals.",
                low=auc_lower_bound,
                least=MIN_OUTREACH_AUC,
            ),
            low_auc_step,
        ),
        (
            not config.timing_confirmed,
            _("Nobody has confirmed that every predictor is known when the scores would be used."),
            _("Check when each predictor is recorded, leave out the late ones, and confirm it."),
        ),
        (
            includes_earlier_leavers,
            _("It learned from students who may have left before the day of the prediction."),
            _("Add a column with the day on which each student left, and run again."),
        ),
        (
            includes_unfinished_terms,
            _("Terms whose outcomes are not all known yet were kept."),
            _("Leave out the unfinished terms and run again."),
        ),
    )
    if active_restrictions := [
        (reason, next_step) for applies, reason, next_step in restrictions if applies
    ]:
        reasons, next_steps = zip(*active_restrictions, strict=True)
        return Verdict(PermittedUse.GROUPS_ONLY, reasons, tuple(dict.fromkeys(next_steps)))
    reason = _(
        "Its ROC AUC is very likely above {low:.3f}, the outcome was observed, and the "
        "predictors are known in time.",
        low=auc_lower_bound,
    )
    capacity_step = _(
        "Agree how many students advisers can see, and review the groups for fairness."
    )
    if is_forward_validated:
        monitoring_step = _("Compare the scores with what happens each term.")
        return Verdict(PermittedUse.OUTREACH, (reason,), (capacity_step, monitoring_step))
    untested_reason = _("It has not yet been tested on a term later than those it learned from.")
    pilot_step = _("Try it for one term, and compare its scores with what happens.")
    return Verdict(
        PermittedUse.OUTREACH, (reason, untested_reason), (capacity_step, pilot_step), is_pilot=True
    )
