from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, UnrankedMemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import ALL_DIALECTS, par, place
from gpuopt.dialects.builder import Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1
from gpuopt.passes.rewriting import error, terminator, users
from gpuopt.passes.upstream import storage
from gpuopt.passes.upstream.atomics import change_indivisibly, update
from gpuopt.passes.upstream.entries import define_entries, describe_entries
from gpuopt.passes.upstream.nests import ATOMIC_KINDS
from gpuopt.passes.upstream.refuse_unsupported import TOKEN, unsupported
from gpuopt.passes.upstream.shapes import as_memref, check_size, unknown_rank
from gpuopt.passes.upstream.stage import IMPORTING, IN_BOUNDS, ImportPass, given, mixed, segments
from gpuopt.passes.upstream.views import View, part_types
from gpuopt.passes.utils.conversion import Converter
from gpuopt.passes.utils.symbols import Functions

_Item: TypeAlias = View | Value | None
"""None stands for a token."""

_EQUALITY = {0: True, 1: False}
"""The predicates `eq` and `ne`, and what each says of equal operands."""
_KEPT_DIALECTS = ("arith", "math", *ALL_DIALECTS)
_KEPT_OPS = (
    *("func.func", "func.call", "func.return", "ub.poison"),
    *("scf.for", "scf.if", "scf.while", "scf.condition", "scf.yield"),
)


@dataclass(frozen=True)
class ImportMemRefs(ImportPass):
    """Make each `memref` a buffer with an offset, sizes and strides, and check each index.

    A parallel op acquires its buffers before it starts. Entry points get their signatures, which
    say what they write. This ends the import, so any op that is still upstream's is refused.

        %x = memref.load %a[%i, %j] : memref<?x8xf32>

    becomes

        check.that (%i < %rows)  check.that (%j < %c8)
        %m = place.acquire read %a  %x = memref.load %m[%i * 8 + %j] : memref<?xf32>
    """

    name = "import-memrefs"

    def convert(self, module: ModuleOp) -> None:
        for op in nested_ops(module):
            if not (op.dialect_name() in _KEPT_DIALECTS or op.name in (*_KEPT_OPS, *_RULES)):
                raise unsupported(op)
        for op in module.ops:
            if not isinstance(op, func.FuncOp):
                raise error(op, f"'{op.name}' must be in a function")
        entries = describe_entries(Functions(module))
        _Flattener().convert_module(module)
        storage.gather(module)
        define_entries(Functions(module), entries)
        del module.attributes[IMPORTING]


class _Flattener(Converter[_Item]):
    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        if isinstance(type_, UnrankedMemRefType):
            raise unknown_rank(self.b, type_)
        if isinstance(type_, MemRefType):
            return part_types(type_)
        return [] if type_.name == TOKEN else [type_]

    def concerns(self, function: func.FuncOp) -> bool:
        return True

    def convert_function(self, function: func.FuncOp) -> func.FuncOp:
        with self.b.located(function):
            return super().convert_function(function)

    def flatten(self, value: SSAValue) -> Sequence[Value]:
        item = self.known[value]
        if not isinstance(item, View):
            return [] if item is None else [item]
        self.parts(value.type)
        return item.parts(as_memref(value.type))

    def unflatten(self, type_: Attribute, parts: Sequence[Value]) -> _Item:
        if isinstance(type_, MemRefType):
            return View.from_parts(self.b, type_, parts)
        return parts[0] if parts else None

    def name(self, converted: _Item, hint: str) -> None:
        if converted is not None:
            (converted.memory if isinstance(converted, View) else converted).named(hint)

    def convert(self, op: Operation) -> Sequence[_Item]:
        if op.name in _RULES:
            return _RULES[op.name](self, op)
        if isinstance(op, (par.LocalOp, place.TableOp)):
            operands = [self.scalar(operand).ssa for operand in op.operands]
            new = op.create(
                operands=operands, result_types=op.result_types, properties=op.properties
            )
            return [View(self.b.emit(new), self.b.index(0), [], [self.b.index(1)])]
        return super().convert(op)

    def view(self, old: SSAValue) -> View:
        view = self.known[old]
        assert isinstance(view, View)
        return view

    def scalar(self, old: SSAValue) -> Value:
        (value,) = self.flatten(old)
        return value

    def _position(self, op: Operation, memory: SSAValue, *indices: SSAValue) -> Value:
        view, point = self.view(memory), list(map(self.scalar, indices))
        if len(point) != len(view.strides):
            raise error(op, f"'{op.name}' needs {len(view.strides)} indices, not {len(point)}")
        if IN_BOUNDS not in op.attributes:
            for position, size in zip(point, view.sizes, strict=True):
                self.b.check_range(position, size)
        return view.position(point)

    def _load(self, op: Operation) -> list[_Item]:
        position = self._position(op, *op.operands)
        return [self.view(op.operands[0]).access(self.b, place.Access.READ)[position]]

    def _store(self, op: Operation) -> list[_Item]:
        position, memory = self._position(op, *op.operands[1:]), self.view(op.operands[1])
        memory.access(self.b, place.Access.READWRITE)[position] = self.scalar(op.operands[0])
        return []

    def _atomic(self, op: Operation) -> list[_Item]:
        position, view = self._position(op, *op.operands[1:]), self.view(op.operands[1])
        memory, value = view.access(self.b, place.Access.READWRITE), self.scalar(op.operands[0])
        return [update(memory, position, ATOMIC_KINDS[given(op, "kind").value.data], value)]

    def _generic_atomic(self, op: Operation) -> list[_Item]:
        def change(old: Value) -> Value:
            self.bind(op.regions[0].block.args, [old])
            self.convert_ops(list(op.regions[0].block.ops)[:-1])
            return self.scalar(terminator(op.regions[0]).operands[0])

        position, view = self._position(op, *op.operands), self.view(op.operands[0])
        if op.result_types[0] == i1:
            raise error(op, f"'{op.name}' is not supported for i1")
        return [change_indivisibly(view.access(self.b, place.Access.READWRITE), position, change)]

    def _allocate(self, op: Operation) -> list[_Item]:
        b, type_, (dynamic, symbols) = self.b, as_memref(op.result_types[0]), segments(op)
        if symbols or type_.get_shape().count(DYNAMIC_INDEX) != len(dynamic):
            raise error(op, f"'{op.name}' needs one operand for each dynamic size, and no others")
        sizes = mixed(b, type_.get_shape(), list(map(self.scalar, dynamic)))
        return [storage.allocate(b, op, type_, sizes)]

    def _poison(self, op: Operation) -> Sequence[_Item]:
        """A buffer may be acquired ahead of its use, so there must be one."""
        b, type_ = self.b, op.result_types[0]
        if not isinstance(type_, MemRefType):
            return [b.undefined(type_) if self.parts(type_) else None]
        zeros = [b.index(0)] * len(part_types(type_))
        view = View.from_parts(b, type_, zeros)
        room = b.max(view.position(view.sizes), 0) + 1
        return [replace(view, memory=b.alloc(room, type_.element_type))]

    def _select(self, op: Operation) -> Sequence[_Item]:
        condition, *sides = map(self.flatten, op.operands)
        chosen = [self.b.select(condition[0], x, y) for x, y in zip(*sides, strict=True)]
        return self.unflatten_all(op.result_types, chosen)

    def _dim(self, op: Operation) -> list[_Item]:
        b, sizes, axis = self.b, self.view(op.operands[0]).sizes, self.scalar(op.operands[1])
        message = "dimension {0} is out of range for rank {1}"
        b.check(b.in_range(axis, len(sizes)), message, axis, len(sizes))
        size = sizes[0] if sizes else b.index(0)
        for number in range(1, len(sizes)):
            size = b.select(axis.eq(number), sizes[number], size)
        return [size]

    def _typed(self, op: Operation, view: View) -> list[_Item]:
        if not isinstance(type_ := op.result_types[0], MemRefType):
            return [view]
        if len(view.sizes) != type_.get_num_dims():
            raise error(op, f"'{op.name}' gives a memref of rank {len(view.sizes)}, not {type_}")
        return [view.conformed(self.b, type_, f"the result of '{op.name}'")]

    def _layout(self, op: Operation) -> list[list[Value]]:
        static = (given(op, f"static_{name}") for name in ("offsets", "sizes", "strides"))
        dynamic = (list(map(self.scalar, group)) for group in segments(op)[1:])
        return [mixed(self.b, *pair) for pair in zip(static, dynamic, strict=True)]

    def _address(self, op: Operation) -> list[_Item]:
        """Memory moves, so it has no address. But MLIR's deallocation only asks which are equal."""
        for user in users(op.results[0]):
            is_test = isinstance(user, arith.CmpiOp) and user.predicate.value.data in _EQUALITY
            if not (is_test and all(isinstance(x.owner, type(op)) for x in user.operands)):
                raise error(user, "an address can only be tested for equality with another")
        return [self.view(op.operands[0])]

    def _compare(self, op: arith.CmpiOp) -> Sequence[_Item]:
        b, x, y = self.b, self.known[op.lhs], self.known[op.rhs]
        if not (isinstance(x, View) and isinstance(y, View)):
            return super().convert(op)
        if x.is_buffer and x.memory.type == y.memory.type:
            same = b.emit(place.SameOp(x.memory.ssa, y.memory.ssa))
        else:
            same = b.constant(x.memory.ssa is y.memory.ssa, i1)
        return [same if _EQUALITY[op.predicate.value.data] else ~same]

    def _subview(self, op: Operation) -> list[_Item]:
        view, layout = self.view(op.operands[0]), self._layout(op)
        if {len(row) for row in layout} != {len(view.sizes)}:
            raise error(op, "a slice needs an offset, a size and a stride for each dimension")
        view = view.subview(self.b, *layout)
        sizes, shape = (
            given(op, "static_sizes").get_values(),
            as_memref(op.result_types[0]).get_shape(),
        )
        kept: list[int] = []
        for axis, size in enumerate(sizes):
            if size != 1 or shape[len(kept) :][:1] == (1,):
                kept.append(axis)
        return self._typed(op, view.only(kept))

    def _reinterpret(self, op: Operation) -> list[_Item]:
        view, (offsets, sizes, strides) = self.view(op.operands[0]), self._layout(op)
        if len(offsets) != 1 or len(sizes) != len(strides):
            raise error(op, f"'{op.name}' needs one offset, and a stride for each size")
        return self._typed(op, view.reinterpreted(self.b, offsets[0], sizes, strides))

    def _collapse(self, op: Operation) -> list[_Item]:
        return self._typed(op, self.view(op.operands[0]).collapsed(self.b, _groups(op)))

    def _expand(self, op: Operation) -> list[_Item]:
        dynamic = list(map(self.scalar, op.operands[1:]))
        sizes = mixed(self.b, given(op, "static_output_shape"), dynamic)
        return self._typed(op, self.view(op.operands[0]).expanded(self.b, _groups(op), sizes))

    def _reshape(self, op: Operation) -> list[_Item]:
        b, (view, shape), type_ = self.b, map(self.view, op.operands), op.result_types[0]
        if not isinstance(type_, MemRefType):
            raise unknown_rank(b, type_)
        memory, axes = shape.access(b, place.Access.READ), range(type_.get_num_dims())
        check_size(b, "the shape", 0, shape.sizes[0], b.index(len(axes)))
        sizes = [b.index(memory[shape.position([b.index(axis)])]) for axis in axes]
        whole = View(
            view.memory, view.offset, [b.index(1), *view.sizes], [b.index(1), *view.strides]
        )
        row = whole.collapsed(b, [range(len(whole.sizes))])  # The extra dimension serves rank 0.
        return self._typed(op, row.expanded(b, [axes], sizes))

    def _transpose(self, op: Operation) -> list[_Item]:
        axes = [result.position for result in given(op, "permutation").data.results]
        return self._typed(op, self.view(op.operands[0]).only(axes))

    def _metadata(self, op: Operation) -> list[_Item]:
        view = self.view(op.operands[0])
        return [View(view.memory, self.b.index(0), [], []), view.offset, *view.sizes, *view.strides]

    def _cast(self, op: Operation) -> list[_Item]:
        return self._typed(op, self.view(op.operands[0]))


def _groups(op: Operation) -> list[list[int]]:
    return [[axis.value.data for axis in group] for group in given(op, "reassociation")]


_RULES: dict[str, Callable[[_Flattener, Any], Sequence[_Item]]] = {
    "ub.poison": _Flattener._poison,
    "arith.select": _Flattener._select,
    "arith.cmpi": _Flattener._compare,
    "memref.extract_aligned_pointer_as_index": _Flattener._address,
    "memref.alloc": _Flattener._allocate,
    "memref.alloca": _Flattener._allocate,
    "memref.load": _Flattener._load,
    "memref.store": _Flattener._store,
    "memref.atomic_rmw": _Flattener._atomic,
    "memref.generic_atomic_rmw": _Flattener._generic_atomic,
    "memref.dim": _Flattener._dim,
    "memref.rank": lambda c, op: [c.b.index(len(c.view(op.operands[0]).sizes))],
    "memref.cast": _Flattener._cast,
    "memref.memory_space_cast": _Flattener._cast,
    "memref.subview": _Flattener._subview,
    "memref.reinterpret_cast": _Flattener._reinterpret,
    "memref.collapse_shape": _Flattener._collapse,
    "memref.expand_shape": _Flattener._expand,
    "memref.reshape": _Flattener._reshape,
    "memref.transpose": _Flattener._transpose,
    "memref.extract_strided_metadata": _Flattener._metadata,
    **dict.fromkeys(
        ("memref.dealloc", "memref.assume_alignment", "memref.atomic_yield"),
        lambda c, op: [],
    ),
}
