"""Holds the product to `interface.txt`, which lists what docs/stability.md promises.

A line that no longer holds is a break. A new name, option, pass or op gets a line of its own.
"""

import inspect
import pkgutil
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import clop
from gpuopt.dialects import ALL_DIALECTS
from gpuopt.passes import ALL_PASSES
from gpuopt.passes.named_pipeline import Pipeline

from .pages import PAGES, Page, spans
from .parsers import options_of, parsers

RECORD = Path(__file__).with_name("interface.txt").read_text().splitlines()
STABILITY = Page("docs/stability.md")
EXPORTERS = ("gpuopt", "gpuopt.clop", "gpuopt.dfssl", "gpuopt.frontends.kit", "gpuopt.passes.kit")


def recorded(kind):
    return {line.partition(" ")[2] for line in RECORD if line.startswith(f"{kind} ")}


def name_in(line):
    return line.partition("(")[0]


def parameters_of(function):
    """Their names, kinds and defaults, which are what a call depends on."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def commands():
    for command, parser in parsers().items():
        yield from (f"{command} {flag}" for flags in options_of(parser) for flag in flags)


def passes():
    for name, factory in ALL_PASSES.items():
        kind = factory()
        options = fields(kind) if issubclass(kind, Pipeline) else ()
        yield " ".join([name, *(option.name for option in options)])


def ops():
    for name, factory in ALL_DIALECTS.items():
        module, dialect = import_module(f"gpuopt.dialects.{name}"), factory()
        for op in dialect.operations:
            assert name == "mathx" or getattr(module, op.__name__) is op
            yield f"{op.name} {op.__name__}{parameters_of(op)}"
        if name in ("fa", "par", "place"):
            yield from (attribute.name for attribute in dialect.attributes)


@pytest.mark.parametrize(("kind", "find"), [("option", commands), ("pass", passes), ("ir", ops)])
def test_the_record_has_every_line_and_no_other(kind, find):
    assert set(find()) == recorded(kind)


def test_every_python_name_is_there_with_its_parameters():
    def actual(line):
        found = pkgutil.resolve_name(name := name_in(line))
        return name + (parameters_of(found) if "(" in line else "")

    assert set(map(actual, recorded("python"))) == recorded("python")


@pytest.mark.parametrize("module", EXPORTERS)
def test_every_export_is_recorded(module):
    exports = {f"{module}.{name}" for name in import_module(module).__all__}
    assert exports - set(map(name_in, recorded("python"))) == set()


def test_objects_have_their_attributes():
    """These are set on each object, or belong to a class that is not exported."""
    program = gpuopt.compile("let xs :: [Int] in sum (map (* 2) xs)", "hywar", device="cpu")
    objects = {
        "program": program,
        "device": program.device,
        "signature": program.signature,
        "parameter": program.signature.parameters[0],
        "remark": program.remarks[0],
        "error": gpuopt.InternalError("failed"),
        "fragment": clop.compile("NDRange(i : 0 .. 1) { x[i] = 1; }", {"x": np.zeros(1)}),
    }
    pairs = [line.split(".") for line in recorded("attribute")]
    assert {owner for owner, _ in pairs} == set(objects)
    assert [pair for pair in pairs if not hasattr(objects[pair[0]], pair[1])] == []


def module_of(name):
    owner = name.rpartition(".")[0]
    return owner if inspect.ismodule(pkgutil.resolve_name(owner)) else module_of(owner)


def test_the_page_names_the_modules_and_the_manual_each_name():
    modules = {name for row in STABILITY.rows("Python", "module") for name in spans(row[0])}
    names = {name_in(line) for line in recorded("python")}
    assert set(map(module_of, names)) == modules
    code = [part for page in PAGES for part in (*spans(page.prose), *(b.text for b in page.blocks))]
    words = set(re.findall(r"\w+", " ".join(code)))
    assert {n for n in names | recorded("attribute") if n.split(".")[-1] not in words} == set()


def test_the_builder_has_the_methods_of_its_table():
    rows = Page("docs/plug-ins.md").rows("The builder", "subject")
    methods = {name_in(span) for _, cell in rows for span in spans(cell)}
    names = set(map(name_in, recorded("python")))
    assert {m for m in methods if f"gpuopt.frontends.kit.Builder.{m}" not in names} == set()
