"""The reference of dialects: their types, attributes and ops."""

import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import ModuleType

from xdsl.ir import (
    Attribute,
    Dialect,
    Operation,
    ParametrizedAttribute,
    TypeAttribute,
)
from xdsl.irdl import IRDLOperation, OpDef, OptionalDef, VariadicDef

from gpuopt.tools.reference import constraints, docstrings, examples
from gpuopt.tools.reference.page import Page, link, listed

_INTRODUCTION = """\
Each op has its syntax as an [MLIR assembly format][format], and examples from its dialect's test.
The tables give the declared types; an op's verifier may demand more.

[format]: https://mlir.llvm.org/docs/DefiningDialects/Operations/#declarative-assembly-format"""


def write(page: Page, dialects: Sequence[Dialect]) -> None:
    page.add("# Op reference", _INTRODUCTION)
    rows = [[link(d.name), docstrings.prose(docstrings.summary(_description(d)))] for d in dialects]
    page.table(["dialect", "for"], rows)
    for dialect in dialects:
        _dialect(page, dialect)


def _home(dialect: Dialect) -> ModuleType:
    """The module that creates it, as opposed to those that import it."""
    holders = (
        module
        for _, module in sorted(sys.modules.items())
        if any(value is dialect for value in getattr(module, "__dict__", {}).values())
    )
    return max(holders, key=lambda module: "Dialect(" in inspect.getsource(module))


def _description(dialect: Dialect) -> str:
    text = docstrings.of_module(_home(dialect)).removeprefix(f"`{dialect.name}`: ")
    return text[:1].upper() + text[1:]


def _dialect(page: Page, dialect: Dialect) -> None:
    test = page.test_of("dialects", dialect.name)
    source = test.read_text(encoding="utf-8") if test else ""
    page.add(f"## `{dialect.name}`")
    page.describe(dialect.name, _description(dialect))
    page.add(page.origins(_home(dialect), test))

    rows = [[link(constraints.spelling(a), _title(a)), _summary(a)] for a in dialect.attributes]
    rows += [[link(op.name), _summary(op)] for op in dialect.operations]
    page.table(["name", "summary"], rows)
    for attribute in dialect.attributes:
        _attribute(page, attribute, source)
    for op in dialect.operations:
        _op(page, op, source)


def _summary(cls: type) -> str:
    return docstrings.prose(docstrings.summary(docstrings.of_class(cls)))


def _title(attribute: type[Attribute]) -> str:
    kind = "type" if issubclass(attribute, TypeAttribute) else "attribute"
    return f"`{constraints.spelling(attribute)}` {kind}"


def _attribute(page: Page, attribute: type[Attribute], test: str) -> None:
    spelling = constraints.spelling(attribute)
    page.add(f"### {_title(attribute)}")
    page.describe(spelling, docstrings.of_class(attribute))
    if example := examples.of_attribute(spelling, test):
        page.add(docstrings.code(example))
    if enum := getattr(attribute, "enum_type", None):
        notes = docstrings.of_fields(enum)
        cases = {case.value: notes.get(case.name, "") for case in enum}
        if notes:
            page.table(["value", "meaning"], [[f"`{case}`", note] for case, note in cases.items()])
        else:
            page.add(f"Values: {listed(cases)}.")
    elif issubclass(attribute, ParametrizedAttribute):
        notes = docstrings.of_fields(attribute)
        rows = [
            [f"`{name}`", constraints.describe(parameter.constr), notes.get(name, "")]
            for name, parameter in attribute.get_irdl_definition().parameters
        ]
        page.table(["parameter", "type", "meaning"], rows)


def _op(page: Page, op: type[Operation], test: str) -> None:
    page.add(f"### `{op.name}`")
    page.describe(op.name, docstrings.of_class(op))
    if example := examples.of_op(op.name, test):
        page.add(docstrings.code(example))
    if issubclass(op, IRDLOperation):
        definition = op.get_irdl_definition()
        rows = list(_members(definition, docstrings.of_fields(op)))
        page.table(["name", "kind", "type", "meaning"], rows)
        if definition.assembly_format:
            page.add(f"Syntax: `` {op.name} {' '.join(definition.assembly_format.split())} ``")
    traits = sorted({type(trait).__name__.lstrip("_") for trait in op.traits})
    origin = page.origins(op, None)
    page.add(f"Traits: {listed(traits)}. {origin}".strip() if traits else origin)


def _members(definition: OpDef, notes: Mapping[str, str]) -> Iterator[list[str]]:
    groups: dict[str, Iterable[tuple[str, object]]] = {
        "operand": definition.operands,
        "result": definition.results,
        "property": definition.properties.items(),
        "attribute": definition.attributes.items(),
        "region": definition.regions,
        "successor": definition.successors,
    }
    for kind, members in groups.items():
        for name, member in members:
            if name.endswith("SegmentSizes"):
                continue
            count = "variadic " if isinstance(member, VariadicDef) else ""
            count = "optional " if isinstance(member, OptionalDef) else count
            constraint = getattr(member, "constr", None)
            type_ = constraints.describe(constraint) if constraint else ""
            yield [f"`{name}`", count + kind, type_, docstrings.prose(notes.get(name, ""))]
