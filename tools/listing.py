"""The passes that `gpu-opt -p` takes, for `--list-passes`."""

import dataclasses
import textwrap
from collections.abc import Iterable, Iterator

from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE

from gpuopt.passes import ALL_PASSES
from gpuopt.passes.named_pipeline import Pipeline
from gpuopt.registry import multiverse, summary_of
from gpuopt.support import plugins
from gpuopt.support.errors import CompileError

_WIDTH = 100
_COLUMN = 28


def list_passes() -> str:
    """xDSL's are only named, since importing them all takes seconds."""
    known = multiverse().all_passes
    theirs = XDSL_UNIVERSE.all_passes.keys() - ALL_PASSES.keys()
    ours = list(_load(ALL_PASSES))
    groups = {
        "Named pipelines": [_describe(p) for p in ours if issubclass(p, Pipeline)],
        "Passes": [_describe(p) for p in ours if not issubclass(p, Pipeline)],
        "Passes of plug-ins": list(map(_describe, _load(known.keys() - theirs - set(ALL_PASSES)))),
        "Passes of xDSL": [f"  {name}" for name in sorted(theirs)],
    }
    return "\n\n".join("\n".join([f"{title}:", *rows]) for title, rows in groups.items() if rows)


def _load(names: Iterable[str]) -> Iterator[type[ModulePass]]:
    for name in sorted(names):
        try:
            yield multiverse().all_passes[name]()
        except CompileError as error:
            plugins.warn(error.message)


def _describe(pass_: type[ModulePass]) -> str:
    """Its name, the first paragraph of its docstring, and its options."""
    options = " ".join(map(_option, dataclasses.fields(pass_)))
    lines = textwrap.wrap(summary_of(pass_), _WIDTH - _COLUMN)
    lines += textwrap.wrap(options and f"{{{options}}}", _WIDTH - _COLUMN)
    text = ("\n" + " " * _COLUMN).join(lines)
    return f"  {pass_.name:{_COLUMN - 3}} {text}".rstrip()


def _option(field: dataclasses.Field[object]) -> str:
    match field.default:
        case bool(default):
            return f"{field.name}={str(default).lower()}"
        case int() | float() | str() as default if default != "":
            return f"{field.name}={default}"
    return f"{field.name}=..."
