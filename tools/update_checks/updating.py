"""The update of one test, from its first run to the new file."""

from collections.abc import Sequence
from pathlib import Path

import gpuopt.support
from gpuopt.files import read_program, replacing
from gpuopt.support.errors import Error
from gpuopt.support.source import Position
from gpuopt.tools.update_checks.layout import Layout
from gpuopt.tools.update_checks.patterns import Context
from gpuopt.tools.update_checks.running import Call, confirm, run_draft, run_test
from gpuopt.tools.update_checks.sharing import blocks

_ROUNDS = 4


class NotOurs(Error):
    """The file has no checks that may be written."""


class Update:
    def __init__(self, file: str, only: Sequence[str], force: bool) -> None:
        self.file, self.path, self.force = file, Path(file).resolve(), force
        self.old = read_program(file)
        if b"RUN:" not in self.old:
            raise NotOurs("it has no RUN line")
        self.layout = Layout(self.old, self.path.suffix)
        self.calls = run_test(self.path)
        used = list(dict.fromkeys(p for call in self.calls for p in call.options.check_prefixes))
        if not used:
            raise NotOurs("no RUN line passes it to filecheck, as in 'gpu-opt %s | filecheck %s'")
        if unknown := [prefix for prefix in only if prefix not in used]:
            raise Error(f"no RUN line has the prefix {unknown[0]}, only {', '.join(used)}")

        lines = {} if force else {p: self.layout.first_hand_written(p) for p in only or used}
        self.kept = {prefix: line for prefix, line in lines.items() if line}
        self.prefixes = [prefix for prefix in only or used if prefix not in self.kept]
        for prefix, line in self.kept.items():
            is_mixed = prefix in self.layout.generated
            if is_mixed or only or not self.prefixes:
                message = f"this {prefix} line is hand-written; --force replaces it"
                raise (Error if is_mixed else NotOurs)(message, Position(file, line, 1))

        library = Path(gpuopt.support.__file__).parents[1]
        self.context = Context([str(path) for path in (*_folders(self.path), library)], used)
        self.new = self._content(self.calls)

    def is_current(self) -> bool:
        if self.new != self.old:
            return False
        self._confirm()
        return True

    def write(self) -> None:
        """New lines move the program, and its output may show that. So run it again with them."""
        for _ in range(_ROUNDS):
            self.calls = run_draft(self.path, self.new)
            self.new, previous = self._content(self.calls), self.new
            if self.new == previous:
                break
        else:
            raise Error("its output differs from run to run")
        self._confirm()
        if self.path.read_bytes() != self.old:
            raise Error("it was edited while its commands ran")
        with replacing(str(self.path)) as file:
            file.write(self.new)

    def _content(self, calls: Sequence[Call]) -> bytes:
        new = blocks(calls, self.prefixes, self.layout.parts, self.context)
        is_exact = any(c.options.strict_whitespace and c.options.match_full_lines for c in calls)
        content = self.layout.with_blocks(new, self.prefixes, pad=not is_exact)
        for prefix in () if self.force else self.prefixes:
            if line := self.layout.first_lost_edit(prefix, Layout(content, self.path.suffix)):
                message = f"the {prefix} lines were edited by hand, and this one would be lost"
                raise Error(f"{message}; --force replaces it", Position(self.file, line, 1))
        return content

    def _confirm(self) -> None:
        for call in self.calls:
            confirm(call, self.path, self.new)


def _folders(test: Path) -> list[Path]:
    """The test's own, and those above it that a path in the output is likely to go through."""
    return [folder for folder in test.parents if folder == test.parent or len(folder.parts) > 2]
