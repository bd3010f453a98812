"""Chooses a prefix for each function: the most widely shared one whose commands agree on it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gpuopt.support.errors import Error
from gpuopt.tools.update_checks.formats import sections
from gpuopt.tools.update_checks.patterns import Context, Directive, directives
from gpuopt.tools.update_checks.running import Call


class Subject(NamedTuple):
    """What a block of directives is about."""

    part: int | None
    """Which part of a split file it came from, if that can be told."""
    function: str | None
    occurrence: int


class Block(NamedTuple):
    subject: Subject
    prefix: str
    directives: list[Directive]


def blocks(
    calls: Sequence[Call], prefixes: Collection[str], parts: int, context: Context
) -> list[Block]:
    """Blocks with these prefixes, such that each command finds its own in the order it needs."""
    calls = [call for call in calls if set(call.options.check_prefixes) & set(prefixes)]
    wanted = [_wanted(call, parts, context) for call in calls]
    users = {
        prefix: [n for n, call in enumerate(calls) if prefix in call.options.check_prefixes]
        for prefix in prefixes
    }
    chosen: dict[tuple[int, Subject], Block] = {}
    for prefix, sharers in sorted(users.items(), key=lambda item: -len(item[1])):
        for subject, lines in wanted[sharers[0]].items():
            if all(wanted[n].get(subject) == lines and (n, subject) not in chosen for n in sharers):
                chosen |= {(n, subject): Block(subject, prefix, lines) for n in sharers}

    ordered: list[Block] = []
    for n, subjects in enumerate(wanted):
        position = 0
        for subject in subjects:
            if not (block := chosen.get((n, subject))):
                raise _conflict(calls[n], subject)
            if block not in ordered:
                ordered.insert(_place_for(subject, ordered, position), block)
            position = ordered.index(block) + 1
    return ordered


def _wanted(call: Call, parts: int, context: Context) -> dict[Subject, list[Directive]]:
    outputs = re.split(r"^// -----+\n", call.output, flags=re.MULTILINE)
    result = {}
    seen: Counter[tuple[int | None, str | None]] = Counter()
    for index, output in enumerate(outputs):
        for section in sections(output):
            key = index if len(outputs) == parts else None, section.name
            result[Subject(*key, seen[key])] = list(directives(section, call.options, context))
            seen[key] += 1
    if not result:
        raise Error(f"nothing reaches filecheck for {', '.join(call.options.check_prefixes)}")
    return result


def _place_for(subject: Subject, ordered: list[Block], earliest: int) -> int:
    """After the other commands' blocks for the same function, or else for earlier parts."""
    later = range(earliest, len(ordered))
    same = [n for n in later if ordered[n].subject == subject]
    earlier = [n for n in later if (ordered[n].subject.part or 0) < (subject.part or 0)]
    return max(same or earlier, default=earliest - 1) + 1


def _conflict(call: Call, subject: Subject) -> Error:
    about = f" for '{subject.function}'" if subject.function else ""
    return Error(
        f"the commands that share {', '.join(call.options.check_prefixes)} differ in their output"
        f"{about}; give each a prefix of its own too, as in --check-prefixes=CHECK,FIRST"
    )
