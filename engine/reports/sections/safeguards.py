"""The statements on excluded uses and privacy in every method section."""

from engine.analysis.disclosure_control import MIN_OUTCOME_COUNT
from engine.api.report_model import TextBlock
from engine.core.messages import _


def build_safeguard_blocks(min_group_size: int) -> list[TextBlock]:
    excluded_uses = _(
        "It is not for deciding admission, enrolment, aid, marks or discipline; not for judging "
        "staff or programmes; not for any decision without a person's review; and not for another "
        "institution, or a changed one, until it has been tested there."
    )
    privacy_note = _(
        "The committee's files hold no student's row, identifier or free text. Groups of fewer "
        "than {smallest} students are pooled or hidden, and a rate that rests on fewer than "
        "{fewest} students is given as a bound. Tables read together can still tell more than each "
        "does alone, so have this report reviewed before it is published.",
        smallest=min_group_size,
        fewest=MIN_OUTCOME_COUNT,
    )
    return [TextBlock(_("Excluded uses"), excluded_uses), TextBlock(_("Privacy"), privacy_note)]
