"""Entry points that take and return `memref`s, as callers see them.

One of rank 0 is a scalar, unless it is written: then it is an array of one element.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import FunctionType, MemRefType, StridedLayoutAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import entries, fa, fn, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import index, is_scalar
from gpuopt.passes.analysis.channels import sources_in, value_in
from gpuopt.passes.rewriting import erase, error, find, take_region, terminator
from gpuopt.passes.upstream.nests import Point, for_each
from gpuopt.passes.upstream.shapes import check_size
from gpuopt.passes.upstream.storage import gather
from gpuopt.passes.upstream.views import View, count_of, part_types
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import depth_first


class Entry(NamedTuple):
    """A public function as it was written."""

    type: FunctionType
    names: list[str]


def separate_entries(functions: Functions, names: Sequence[str]) -> dict[str, str]:
    """Move the body of each to a private function, which it and all its callers then call."""
    inner = {name: functions.fresh_name(name) for name in names}
    for call in find(functions.module, func.CallOp):
        if (name := callee_of(call)) in inner:
            call.callee = SymbolRefAttr(inner[name])
    for name in names:
        entry, outputs = functions[name], functions[name].function_type.outputs.data
        moved = functions.add(inner[name], take_region(entry, entry.body), outputs, entry)
        entry.body.add_block(block := Block(arg_types=moved.function_type.inputs))
        for new, old in zip(block.args, moved.args, strict=True):
            new.name_hint = old.name_hint
        b = Builder(InsertPoint.at_end(block), entry.location)
        b.return_(*b.call(inner[name], b.values(block.args), outputs))
    return inner


def describe_entries(functions: Functions) -> dict[str, Entry]:
    described = {}
    for name in functions.public():
        function = functions[name]
        for type_ in (*function.function_type.inputs, *function.function_type.outputs):
            if not (is_scalar(type_) or isinstance(type_, MemRefType)):
                raise error(function, f"an entry point cannot take or return a {type_}")
        names = [argument.name_hint or f"arg{argument.index}" for argument in function.args]
        if len(set(names)) < len(names):
            names = [f"arg{argument.index}" for argument in function.args]
        described[name] = Entry(function.function_type, names)
    return described


def define_entries(functions: Functions, described: dict[str, Entry]) -> None:
    """The functions have been flattened."""
    wrapped = [
        name for name, entry in described.items() if functions[name].function_type != entry.type
    ]
    inner, written = separate_entries(functions, wrapped), _written(functions)
    for name, entry in described.items():
        function, outside = functions[name], entry.type
        if name in inner:
            function, outside = _wrap(function, entry, functions[inner[name]], written)
        signature = entries.signature_attribute(function, entry.names, outside)
        function.attributes[entries.SIGNATURE] = signature


def _written(functions: Functions) -> set[SSAValue]:
    """The buffers that may be written, under their own name or one that they are passed on to."""
    sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    for value, slots in sources_in(functions.module).items():
        sources[value] += map(value_in, slots)
    for choice in find(functions.module, arith.SelectOp):
        sources[choice.result] += choice.lhs, choice.rhs
    for call in find(functions.module, func.CallOp):
        callee = functions[callee_of(call) or ""]
        receivers = *callee.args, *call.results
        for to, value in zip(
            receivers, (*call.operands, *terminator(callee.body).operands), strict=True
        ):
            sources[to].append(value)
    acquires = find(functions.module, place.AcquireOp)
    changed = (op.buffer for op in acquires if op.access.data is not place.Access.READ)
    return set(depth_first(sources, changed)[0])


def _wrap(
    old: func.FuncOp, entry: Entry, inner: func.FuncOp, written: set[SSAValue]
) -> tuple[func.FuncOp, FunctionType]:
    """Replace `old` by a function of the slots that callers give. It also gives what they see."""
    flat, outside, slots = iter(inner.args), list[Attribute](), list[tuple[str, Attribute]]()
    for name, type_ in zip(entry.names, entry.type.inputs, strict=True):
        first, *_ = (next(flat) for _ in _flat_types(type_))
        outside.append(fn.WrittenType(_outside(type_, 1)) if first in written else _outside(type_))
        rank = max(_rank(type_), first in written)
        slots.append((name, first.type if rank else outside[-1]))
        slots += ((f"{name}_{axis}", index) for axis in range(rank))
    b = Builder.before(old)
    with b.function(old.sym_name.data, slots) as given:
        rest, arguments, finals = iter(given), list[Value](), list[Value]()
        for name, type_, seen in zip(entry.names, entry.type.inputs, outside, strict=True):
            is_written = isinstance(seen, fn.WrittenType)
            value, *sizes = (next(rest) for _ in range(1 + max(_rank(type_), is_written)))
            arguments += _take(b, f"argument '{name}'", type_, value, sizes)
            finals += [value, b.index(0), *sizes] * is_written
        results = iter(b.call(inner.sym_name.data, arguments, inner.function_type.outputs.data))
        b.return_(*(x for type_ in entry.type.outputs for x in _give(b, type_, results)), *finals)
    new = b.previous
    assert isinstance(new, func.FuncOp)
    erase(old)
    gather(new)
    return new, FunctionType.from_lists(outside, list(map(_outside, entry.type.outputs)))


def _rank(type_: Attribute) -> int:
    return type_.get_num_dims() if isinstance(type_, MemRefType) else 0


def _flat_types(type_: Attribute) -> list[Attribute]:
    return part_types(type_) if isinstance(type_, MemRefType) else [type_]


def _outside(type_: Attribute, least_rank: int = 0) -> Attribute:
    seen: Attribute = type_.element_type if isinstance(type_, MemRefType) else type_
    for _ in range(max(_rank(type_), least_rank)):
        seen = fa.ArrayType(seen)
    return seen


def _take(b: Builder, what: str, type_: Attribute, value: Value, sizes: Point) -> list[Value]:
    if not isinstance(type_, MemRefType):
        return [value]
    if not sizes:
        scalar, value = value, b.alloc(1, value.type)
        b.acquire(value, place.Access.WRITE)[0] = scalar
    elif not _rank(type_):
        check_size(b, what, 0, sizes[0], b.index(1))
    return View.dense(b, value, sizes[: _rank(type_)]).conformed(b, type_, what).parts(type_)


def _give(b: Builder, type_: Attribute, results: Iterator[Value]) -> list[Value]:
    parts = [next(results) for _ in _flat_types(type_)]
    if not isinstance(type_, MemRefType):
        return parts
    view = View.from_parts(b, type_, parts)
    if not view.sizes:
        return [view.access(b, place.Access.READ)[view.offset]]
    if not isinstance(type_.layout, StridedLayoutAttr):
        return [view.memory, view.offset, *view.sizes]
    dense = View.dense(b, b.alloc(count_of(b, view.sizes), type_.element_type), view.sizes)

    def copy(point: Point) -> None:
        element = view.access(b, place.Access.READ)[view.position(point)]
        dense.access(b, place.Access.READWRITE)[dense.position(point)] = element

    for_each(b, view.sizes, copy)
    return [dense.memory, dense.offset, *dense.sizes]
