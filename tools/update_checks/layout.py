"""A test's text: which directives it has, who wrote them, and where new ones go."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from gpuopt.support.errors import Error
from gpuopt.tools.update_checks.sharing import Block

_NOTE = "Written by gpu-update-checks:"
_OWNED = r"([\w-]+) \(([0-9a-f]{8})\)"
"""A prefix in that note, with the checksum of its lines as they were written."""
_KINDS = r"(?P<kind>-(?:NEXT|SAME|LABEL|EMPTY|NOT|DAG|COUNT-\d+))?(?P<literal>\{LITERAL\})?:"
_MARKER = re.compile(r"[ \t]*(?://|--|#) -----+\s*")
_BY_SUFFIX = {".hywar": "--", ".py": "#"}


class Layout:
    def __init__(self, content: bytes, suffix: str) -> None:
        text = content.decode(errors="surrogateescape")
        self.newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self.ends_in_newline = text.endswith("\n")
        self.lines = re.findall(r".*\n", text if self.ends_in_newline else text + self.newline)
        self.parts = 1 + sum(bool(_MARKER.fullmatch(line)) for line in self.lines)
        self.suffix = suffix
        # The RUN line shows how this language writes a comment, unless it is in a block.
        leader = re.search(r"^\ufeff?[ \t]*(//+|--+|#+|;+|%+|!)[ \t]*RUN:", text, re.MULTILINE)
        self.comment = leader[1] if leader else _BY_SUFFIX.get(suffix, "//")
        start = rf"[ \t]*{re.escape(self.comment)} {_NOTE}"
        pattern = re.compile(rf"{start} (?P<owned>{_OWNED}(?:, {_OWNED})*)(?P<rest>.*?)\r?\n")
        self._note = next(filter(None, map(pattern.match, self.lines)), None)
        self.generated = dict(re.findall(_OWNED, self._note["owned"])) if self._note else {}

    def first_hand_written(self, prefix: str) -> int | None:
        """The number of the first line whose directive we did not write, or could not have."""
        for number, line in enumerate(self.lines, 1):
            if match := self._directive(line, [prefix]):
                is_ours = match["kind"] in (None, "-NEXT", "-SAME", "-LABEL", "-EMPTY")
                is_alone = line[: match.start()].strip() == self.comment and not match["literal"]
                if not (prefix in self.generated and is_ours and is_alone):
                    return number
        return None

    def first_lost_edit(self, prefix: str, new: "Layout") -> int | None:
        """If these lines are not as we wrote them, the number of the first that `new` lacks."""
        lines, kept = self._checks(prefix), set(new._checks(prefix).values())
        if _checksum(lines.values()) == self.generated.get(prefix):
            return None
        return next((number for number, line in lines.items() if line not in kept), None)

    def with_blocks(self, blocks: Sequence[Block], prefixes: Collection[str], pad: bool) -> bytes:
        """The content with `blocks` in place of the directives that have these prefixes."""
        lines = self._without(prefixes)
        additions: defaultdict[int, list[str]] = defaultdict(list)
        width = max(map(len, prefixes)) + len("-LABEL: ") if pad else 0
        written: dict[str, list[str]] = {prefix: [] for prefix in prefixes}
        for place, block in zip(self._places(lines, blocks), blocks, strict=True):
            is_at_end = _is_break(lines, place)
            if is_at_end and not additions[place]:
                additions[place].append("")
            indent = "" if is_at_end else lines[place][: -len(lines[place].lstrip(" \t"))]
            for kind, pattern in block.directives:
                head = f"{indent}{self.comment} {f'{block.prefix}{kind}:':{width}}"
                additions[place].append(head + pattern if pattern else head.rstrip())
                written[block.prefix].append(_normal(additions[place][-1]))
        owned = self.generated | {prefix: _checksum(each) for prefix, each in written.items()}
        names = ", ".join(f"{prefix} ({checksum})" for prefix, checksum in sorted(owned.items()))
        rest = self._note["rest"] if self._note else ""
        additions[_after_commands(lines)].insert(0, f"{self.comment} {_NOTE} {names}{rest}")
        text = "".join(
            "".join(added + self.newline for added in additions[place]) + line
            for place, line in enumerate([*lines, ""])
        )
        text = text if self.ends_in_newline else text.removesuffix(self.newline)
        return text.encode(errors="surrogateescape")

    def _checks(self, prefix: str) -> dict[int, str]:
        numbered = enumerate(self.lines, 1)
        return {n: _normal(line) for n, line in numbered if self._directive(line, [prefix])}

    def _directive(self, line: str, prefixes: Collection[str]) -> re.Match[str] | None:
        match = re.search(rf"(?<![\w-])(?:{'|'.join(map(re.escape, prefixes))}){_KINDS}", line)
        return match if match and not re.search("(RUN|COM):", line[: match.start()]) else None

    def _without(self, prefixes: Collection[str]) -> list[str]:
        kept: list[str] = []
        for number, line in enumerate(self.lines, 1):
            if self._note and line == self._note[0]:
                continue
            if not (match := self._directive(line, prefixes)):
                kept.append(line)
                continue
            code, comment, words = line[: match.start()].rpartition(self.comment)
            if not comment:
                raise Error(f"line {number} has a check outside a '{self.comment}' comment")
            if words.strip():
                kept.append(line[: match.start()].rstrip() + self.newline)
            elif code.strip(self.comment + " \t"):
                kept.append(code.rstrip() + self.newline)
            elif kept and not kept[-1].strip() and _is_break(self.lines, number):
                kept.pop()  # The blank line that set these directives apart.
        return kept

    def _places(self, lines: list[str], blocks: Sequence[Block]) -> Iterator[int]:
        """Each block goes above its function, if the blocks then stay in order."""
        markers = [n for n, line in enumerate(lines) if _MARKER.fullmatch(line)]
        bounds = list(zip([0, *markers], [*markers, len(lines)], strict=True))
        parts = [
            (0, len(lines)) if b.subject.part is None else bounds[b.subject.part] for b in blocks
        ]
        homes = [
            self._definition(lines, block.subject.function, range(*part))
            for block, part in zip(blocks, parts, strict=True)
        ]
        latest: dict[tuple[int, int], int] = {}
        last_of_prefix: defaultdict[str, int] = defaultdict(int)
        for n, (start, end) in enumerate(parts):
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            following = (
                h for h, p in zip(homes[n:], parts[n:], strict=True) if h and p == parts[n]
            )
            place = homes[n] or latest.get(parts[n]) or next(following, end)
            place = max(place, latest.get(parts[n], 0), last_of_prefix[blocks[n].prefix])
            latest[parts[n]] = last_of_prefix[blocks[n].prefix] = place
            yield place

    def _definition(self, lines: list[str], function: str | None, part: range) -> int | None:
        if function is None or self.suffix == ".py":  # There, it would be inside a string.
            return None
        if self.suffix == ".mlir":
            pattern = rf'\s*(\w+\.func|gpu\.module)( \w+)* @"?{re.escape(function)}(?![\w$.-])'
        else:
            name = re.split(r"[.(]", function)[0]  # The rest tells the versions of it apart.
            pattern = rf"(\w[^=(]*\W)?{re.escape(name)}\s*[(<]"
        for place in part:
            if re.match(pattern, lines[place]):
                # These belong to the line below them.
                while place and re.search(r"expected-\w+.*@|\\\s*$", lines[place - 1]):
                    place -= 1
                return max(place, _after_commands(lines))
        return None


def _normal(line: str) -> str:
    return " ".join(line.split())


def _checksum(lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{zlib.crc32(text.encode(errors='surrogateescape')):08x}"


def _is_break(lines: Sequence[str], index: int) -> bool:
    return index == len(lines) or not lines[index].strip() or bool(_MARKER.fullmatch(lines[index]))


def _after_commands(lines: Sequence[str]) -> int:
    """The index of the line after the first group of RUN lines."""
    index = next(n for n, line in enumerate(lines) if "RUN:" in line)
    while index < len(lines) and re.search("RUN:|DEFINE:", lines[index]):
        index += 1
    return index
