"""Report text that depends on `OutcomeBasis`. A perception is never called dropout risk."""

from dataclasses import dataclass

from engine.config.study import OutcomeBasis, OutcomeLabel
from engine.core.messages import Message, _


@dataclass(frozen=True)
class OutcomeWording:
    event_label: Message
    non_event_label: Message
    rate_title: Message
    bands_title: Message
    outcome_caveat: Message

    def get_label_text(self, label: OutcomeLabel) -> Message:
        texts_by_label = {
            OutcomeLabel.EVENT: self.event_label,
            OutcomeLabel.NON_EVENT: self.non_event_label,
        }
        return texts_by_label.get(label, _("Unknown"))


OUTCOME_WORDINGS = {
    OutcomeBasis.OBSERVED: OutcomeWording(
        _("Left"),
        _("Stayed"),
        _("Share who left"),
        _("Risk bands"),
        _("The event is observed: the student left."),
    ),
    OutcomeBasis.PERCEPTION: OutcomeWording(
        _("Has the profile"),
        _("Lacks the profile"),
        _("Share with the profile"),
        _("Probability bands"),
        _(
            "The event is a perception: something students said. These results do not say who "
            "will leave."
        ),
    ),
}

STANDARD_CAVEATS = (
    _(
        "Scores serve voluntary, supportive contact only, and are checked against the student's "
        "own account."
    ),
    _("Never use them to restrict enrolment, aid or any opportunity."),
    _("Associations are not causes."),
    _("Support already given can hide risk."),
    _("Monitor the results, and stop if quality or equity falls."),
)

DISCLOSURE_NOTE = _(
    "To protect students, small groups are pooled and some counts are given as ranges."
)
