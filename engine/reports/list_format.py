"""Joining of messages into lists."""

from collections.abc import Iterable
from functools import reduce

from engine.core.messages import Message, _


def join_with_semicolons(items: Iterable[Message]) -> Message:
    """Join one or more `items` with semicolons, since their numbers and names may hold commas."""
    return reduce(lambda first, rest: _("{first}; {rest}", first=first, rest=rest), items)
