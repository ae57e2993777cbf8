"""The institution's name and logo for the committee pack."""

from dataclasses import dataclass, field
from pathlib import Path

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _


@dataclass(frozen=True)
class Letterhead:
    """The institution's name and logo. Both are optional."""

    name: str = ""
    # The contents of an image file.
    logo: bytes | None = field(default=None, repr=False)


EMPTY_LETTERHEAD = Letterhead()


def read_letterhead(name: str, logo_path: Path | None) -> Letterhead:
    """Return a letterhead with the bytes of `logo_path`. Raises `InputError` if unreadable."""
    try:
        return Letterhead(name, logo_path.read_bytes() if logo_path else None)
    except OSError as error:
        message = _(
            "The logo “{name}” cannot be read ({cause}). Choose another, or remove it.",
            name=str(logo_path),
            cause=error.strerror or "",
        )
        raise create_input_error(FindingCode.BAD_LOGO, message) from error
