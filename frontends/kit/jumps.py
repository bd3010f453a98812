"""The ways in which a statement of C's family may end.

The IR has only nested regions, so a lowering must know which statements may jump, and where to.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import TypeAlias


class Exit(Enum):
    NEXT = auto()
    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()


Exits: TypeAlias = frozenset[Exit]

GOES_ON: Exits = frozenset({Exit.NEXT})
JUMPS: Exits = frozenset(Exit) - GOES_ON
NO_JUMPS: Exits = frozenset()
LEAVES_LOOP: Exits = frozenset({Exit.BREAK, Exit.RETURN})


def of_sequence(statements: Iterable[Exits]) -> Exits:
    """What follows a statement that never goes on does not count."""
    found = GOES_ON
    for exits in statements:
        if Exit.NEXT in found:
            found = found - GOES_ON | exits
    return found


def of_loop(body: Exits, *, is_endless: bool = False, tests_first: bool = True) -> Exits:
    is_tested = not is_endless and (tests_first or bool(body & {Exit.NEXT, Exit.CONTINUE}))
    returns = body & {Exit.RETURN}
    return returns | GOES_ON if is_tested or Exit.BREAK in body else returns


def of_switch(body: Exits) -> Exits:
    return body - {Exit.BREAK} | GOES_ON if Exit.BREAK in body else body
