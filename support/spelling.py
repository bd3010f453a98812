"""Pieces of messages: plurals, and suggestions for misspelt names."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about the unknown `name`: a suggestion if one is plain, else ""."""
    matches = get_close_matches(name, list(known), n=1)
    return f"; did you mean '{matches[0]}'?" if matches else ""


def counted(number: int, noun: str) -> str:
    """As in "1 argument" and "2 arguments"."""
    return f"{number} {noun}{'s' * (number != 1)}"
