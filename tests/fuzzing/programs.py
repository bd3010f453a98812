"""Reads a mutant as a program, or as the name of a pipeline. Each reader says how far it came."""

import re
import zlib
from contextlib import suppress

from gpuopt import compiler, registry, schedule
from gpuopt.frontends.clop.parser import parse as parse_fragment
from gpuopt.request import Request
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError
from gpuopt.support.launches import Variant, range_of
from gpuopt.support.remarks import collect_remarks
from gpuopt.support.text import decode, decode_leniently
from gpuopt.targets.mlir import MLIRTarget
from gpuopt.unit import Unit, quoting_sources
from gpuopt.universe import UNIVERSE

from .seeds import ROOT

_LOWERED = 16
"""One valid program in so many goes on to machine code, which takes far longer."""

_FOLDERS = {
    "fugl": ["tests/fugl/programs/imports"],
    "opencl": [
        "tests/opencl_c/meaning",
        "tests/opencl_c/corpus/kernels",
        "tests/opencl_c/corpus/kernels/include",
    ],
}
"""Where the seeds' imports are."""

_HOST_TYPES = {
    r"\[[^][]*,[^][]*,": "[[[float32]]]",
    r"\[[^][]*,": "[[int32]]",
    r"\[[^][]*\]\.": "[{m:int8@0 v:float32*3@4}16/4]",
    r"\[": "[float32]",
}
"""Of a fragment's free name, by what follows it."""


def read_program(language, data):
    folders = tuple(str(ROOT / folder) for folder in _FOLDERS.get(language, [""]))
    request = Request(f"{folders[0]}/mutant", data, language, None, None, None, True, False)
    return translate(request._replace(include_dirs=folders[1:]), data)


def read_fragment(data):
    variables = []
    with suppress(CompileError):
        text = decode(data, "")
        for name in on_large_stack(parse_fragment)(text, "", (), ()).free:
            uses = (t for use, t in _HOST_TYPES.items() if re.search(rf"\b{name}{use}", text))
            variables.append(f'"{name}: {next(uses, "float" if len(name) > 5 else "int32")}"')
    return read_program(f"clop{{variables={','.join(variables)}}}" if variables else "clop", data)


@on_large_stack
def translate(request, mutant):
    """The mutant's own bytes choose whether it is lowered, so that a finding can be repeated."""
    outcome, choice = "refused", zlib.crc32(mutant)
    try:
        with quoting_sources(request), collect_remarks():
            unit = Unit(request, verify=True)
            outcome = "accepted"
            unit.render(MLIRTarget())
            if choice % _LOWERED or not (entries := unit.describe().signatures):
                return outcome
        entry, outcome = entries[choice // _LOWERED % len(entries)], "lowered"
        compiler.build(request._replace(entry=entry.name, variant=range_of(entry) and Variant()))
    except CompileError as error:
        for each in (error, *error.others):
            _require_place(each, request.file, mutant)
    return outcome


def _require_place(error, file, source):
    assert error.position, f"no position: {error}"
    if error.position.file == file:
        lines = decode_leniently(source).split("\n")
        assert 1 <= error.position.line <= len(lines), f"no such line: {error}"
        columns = len(lines[error.position.line - 1]) + 1
        assert 1 <= error.position.column <= columns, f"no such column: {error}"
    str(error).encode(errors="surrogateescape")


def read_spec(data):
    """As `-p`, `-t` and `-f` do. What is printed of a pipeline must be that pipeline."""
    text, outcome = data.decode(errors="surrogateescape"), "refused"
    for find in (registry.find_target, registry.find_frontend):
        with suppress(registry.SpecError):
            find(text)
            outcome = "accepted"
    try:
        passes = [step.pass_ for step in schedule.arrange(registry.find_passes(text))]
    except registry.SpecError:
        return outcome
    printed = ",".join(map(str, passes))
    assert registry.find_passes(printed) == passes, printed
    return "accepted"


def specs():
    """Each of our passes, pipelines and targets, with its options spelt out, and some languages."""
    known = [*UNIVERSE.all_passes.values(), *UNIVERSE.all_targets.values()]
    plain = [cls() for find in known if not (cls := find()).required_fields()]
    spelt = [str(each.spec(include_default=True)) for each in plain]
    return [
        *(spec for spec in spelt if "=" in spec),
        *(",".join(spelt[start : start + 3]) for start in range(0, len(spelt), 12)),
        'opencl{defines="N=4","f(x)=x" include_dirs="."}',
        'clop{variables="n: int32","x: [float32]"}',
    ]
