"""The values of C's macros and enumerators, as the C compiler finds them.

It compiles the value into a record, which is read from the object file, so nothing is run. Headers
are named on its command line, so that no path is ever taken for C.
"""

import os
import re
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gpuopt.support.environment import words_in
from gpuopt.support.errors import CompileError
from gpuopt.support.paths import is_path
from gpuopt.support.source import Position

_MARK = "gpuopt's probe."
_RECORD = struct.Struct("=16xQdf??")
_PROBE = """
#define GPUOPT_IS_FLOAT(x) _Generic((x) * 1, float: 1, double: 1, long double: 1, default: 0)
const struct {{
    char gpuopt_mark[16];
    unsigned long long gpuopt_bits;
    double gpuopt_double;
    float gpuopt_float;
    _Bool gpuopt_is_float, gpuopt_is_negative;
}} gpuopt_probe = {{
    "{mark}", GPUOPT_IS_FLOAT({name}) ? 0 : ({name}), ({name}), ({name}),
    GPUOPT_IS_FLOAT({name}), ({name}) < 0
}};
"""


class Symbol(NamedTuple):
    number: int | float
    single: float
    """Rounded once, to 32 bits."""
    files: tuple[str, ...]
    """All that the compiler read."""


class _Rejected(Exception):
    """With the compiler's first error."""


def find(name: str, folder: str, position: Position, earlier: Sequence[str]) -> str:
    """The path of a header, or the name by which the compiler finds it. `.h` may be left out."""
    names = [name] if name.endswith(".h") else [name, f"{name}.h"]
    paths = (os.path.join(base, each) for base in (folder, "") for each in names)
    if path := next(filter(os.path.isfile, paths), None):
        names = [os.path.abspath(path)]
    reason = ""
    for header in names if name and is_path(name) else ():
        for headers in ([header], [*earlier, header])[: 1 + bool(earlier)]:
            try:
                _compile("", headers, position)
            except _Rejected as rejected:
                if not re.search(rf"{re.escape(header)}(: No such|' file not)", str(rejected)):
                    reason = reason or str(rejected)
                    continue
                break
            return header
    if reason:
        raise CompileError(f"the header '{name}' does not compile: {reason}", position)
    where = "" if os.path.isabs(name) else f" in '{folder}' or on the C compiler's path"
    raise CompileError(f"there is no header '{name}'{where}", position)


def read(name: str, choices: Sequence[Sequence[str]], position: Position) -> Symbol:
    """From the first of the lists of headers that has the name."""
    if not (name.isidentifier() and name.isascii()):
        raise CompileError(f"{name!r} is not the name of a macro or an enumerator", position)
    for headers in dict.fromkeys(group for choice in choices for group in _groups(choice)):
        try:
            code, files = _compile(_PROBE.format(name=name, mark=_MARK), headers, position)
        except _Rejected:
            if _has(name, headers, position):
                raise CompileError(f"'{name}' is not a constant number", position) from None
            continue
        bits, double, single, is_float, is_negative = _RECORD.unpack_from(
            code, code.index(_MARK.encode())
        )
        return Symbol(double if is_float else bits - (is_negative << 64), single, files)
    advice = "" if any(choices) else "; name one with include()"
    raise CompileError(f"there is no macro or enumerator '{name}' in the headers{advice}", position)


def _groups(headers: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """All in order, as in C. In case they clash, then each alone, from the last to the first."""
    # One that has the name of an earlier one takes its place, as its guard would otherwise hide it.
    last = {os.path.basename(h) if os.path.isabs(h) else h: h for h in headers}
    kept = tuple(header for header in headers if header in last.values())
    if headers:
        yield tuple(h for h in kept if not os.path.isabs(h) or os.path.exists(h))
    yield from ((header,) for header in reversed(headers))


def _has(name: str, headers: Sequence[str], position: Position) -> bool:
    try:
        _compile(f"#ifndef {name}\nchar gpuopt_probe[sizeof {name}];\n#endif\n", headers, position)
    except _Rejected:
        return False
    return True


def _compile(
    source: str, headers: Sequence[str], position: Position
) -> tuple[bytes, tuple[str, ...]]:
    """The object code, and the files that went into it."""
    options = [*(f"--include={header}" for header in headers), "-c", "-w", "-fno-lto", "-xc", "-"]
    with TemporaryDirectory() as folder:
        command = [*_compiler(position), *options, "-o", "probe.o", "-MD", "-MF", "probe.d"]
        environment = {**os.environ, "LC_ALL": "C"}
        done = subprocess.run(
            command, input=source.encode(), capture_output=True, cwd=folder, env=environment
        )
        if done.returncode or not Path(folder, "probe.o").exists():
            lines = os.fsdecode(done.stderr).splitlines() or ["the C compiler failed"]
            raise _Rejected(next((line for line in lines if "error" in line), lines[0]))
        rule = os.fsdecode(Path(folder, "probe.d").read_bytes())
        return Path(folder, "probe.o").read_bytes(), _prerequisites(rule)


def _prerequisites(rule: str) -> tuple[str, ...]:
    words = re.findall(r"(?:\\ |[^ \n])+", rule.replace("\\\n", " "))[1:]
    files = (re.sub(r"\\([ #\t])|\$(\$)", r"\1\2", word) for word in words)
    return tuple(filter(os.path.isabs, files))


def _compiler(position: Position) -> list[str]:
    chosen = words_in("CC")
    for command, *options in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if path := shutil.which(command):
            return [os.path.abspath(path), *options]
    missing = f"CC names '{chosen[0]}', which is missing" if chosen else "install one, or set CC"
    raise CompileError(f"reading a header needs a C compiler: {missing}", position)
