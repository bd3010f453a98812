"""Examples of ops, types and attributes, from the test that takes their dialect on a round trip."""

import re
from textwrap import dedent


def of_op(name: str, test: str) -> str:
    """The use that shows the most syntax, after the plainest if each is one line."""
    lines = [line for line in test.splitlines() if not line.lstrip().startswith("//")]
    uses = []
    for start, line in enumerate(lines):
        if re.match(rf'\s*(%[^=]*= )?"?{re.escape(name)}(?![\w.])', line):
            end = next(n for n in range(start + 1, len(lines) + 1) if _is_whole(lines[start:n]))
            uses.append(dedent("\n".join(lines[start:end])))
    if not uses:
        return ""
    uses.sort(key=len)
    shortest, longest = min(uses, key=_weight), max(uses, key=_weight)
    is_enough = "\n" in longest or _weight(shortest) == _weight(longest)
    return longest if is_enough else f"{shortest}\n{longest}"


def of_attribute(spelling: str, test: str) -> str:
    """The first use, which may have the form `#dialect<name ...>`."""
    opaque = spelling.replace(".", "<", 1)
    start = re.search(rf"({re.escape(spelling)}|{re.escape(opaque)})(?![\w.])", test)
    if not start:
        return ""
    depth = start[0].count("<")
    if not depth and not test.startswith("<", start.end()):
        return start[0]
    for bracket in re.compile(r"->|[<>]").finditer(test, start.end()):
        depth += {"<": 1, ">": -1, "->": 0}[bracket[0]]
        if not depth:
            return test[start.start() : bracket.end()]
    return ""


def _is_whole(lines: list[str]) -> bool:
    text = re.sub(r'"(\\.|[^"\\])*"', "", "\n".join(lines))
    return text.count("{") <= text.count("}")


def _weight(use: str) -> int:
    """The keywords and values on the first line, apart from its results and extra attributes."""
    head = re.sub(r"^%[^=]*= |(attributes )?\{[^{}]*\}|<[^ ]*>", "", use.partition("\n")[0])
    return len(re.findall(r"[\w.]+", head))
