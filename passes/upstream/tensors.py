from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate, product
from operator import and_
from typing import Any

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseIntOrFPElementsAttr,
    MemRefType,
    ModuleOp,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Value, unwrap
from gpuopt.dialects.types import i1
from gpuopt.dialects.upstream import UPSTREAM_DIALECTS
from gpuopt.passes.rewriting import error, terminator
from gpuopt.passes.upstream import shapes
from gpuopt.passes.upstream.linalg import is_structured, plain_dimensions
from gpuopt.passes.upstream.nests import Point, for_each
from gpuopt.passes.upstream.ownership import RESHAPES, is_last_use, is_owned
from gpuopt.passes.upstream.refuse_unsupported import unsupported
from gpuopt.passes.upstream.shapes import allocate, as_memref, cast, clone, fill, load, sizes_of
from gpuopt.passes.upstream.stage import ImportPass, given, mixed, segments
from gpuopt.passes.upstream.structured import forall_bounds, parallel_loop
from gpuopt.passes.utils.conversion import Splitter

_TENSORS = (TensorType, UnrankedTensorType)


@dataclass(frozen=True)
class ImportTensors(ImportPass):
    """Give each tensor a `memref`. An op updates its operand in place if nothing else needs it.

        %u = tensor.insert %x into %t[%i]

    becomes, if `%t` is used later or is a parameter,

        %u = memref.alloc()  ...a copy of %t...  memref.store %x, %u[%i]
    """

    name = "import-tensors"

    def convert(self, module: ModuleOp) -> None:
        _Bufferizer().convert_module(module)


class _Bufferizer(Splitter):
    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        if isinstance(type_, TensorType):
            return [MemRefType(type_.element_type, type_.get_shape())]
        if isinstance(type_, UnrankedTensorType):
            return [UnrankedMemRefType.from_type(type_.element_type)]
        return [type_]

    def convert(self, op: Operation) -> Sequence[Sequence[Value]]:
        types = (*op.operand_types, *op.result_types)
        if isinstance(op, func.CallOp) or not any(isinstance(t, _TENSORS) for t in types):
            return super().convert(op)
        if rule := self._rule(op):
            return [[value] for value in rule(self, op)]
        if op.dialect_name() not in ("func", "scf", "affine"):
            raise unsupported(op)
        operands = [
            self._take(op, v) if isinstance(v.type, _TENSORS) else self[v] for v in op.operands
        ]
        return [[value] for value in self._like(op, operands, self.all_parts(op.result_types))]

    @staticmethod
    def _rule(op: Operation) -> "_Rule | None":
        if op.name not in _RULES and op.dialect_name() in ("arith", "math"):
            return _Bufferizer._elementwise
        return _Bufferizer._structured if is_structured(op) else _RULES.get(op.name)

    def __getitem__(self, old: SSAValue) -> Value:
        return self.known[old][0]

    def _all(self, old: Sequence[SSAValue]) -> list[Value]:
        return [self[value] for value in old]

    def _type(self, op: Operation) -> MemRefType:
        if not isinstance(type_ := self.parts(op.result_types[0])[0], MemRefType):
            raise shapes.unknown_rank(self.b, op.result_types[0])
        return type_

    def _like(self, op: Operation, operands: Point, results: Sequence[Attribute]) -> list[Value]:
        regions = list(map(self.convert_region, op.regions))
        new = op.create(
            operands=unwrap(operands),
            result_types=results,
            properties=op.properties,
            attributes=op.attributes,
            regions=regions,
        )
        return self.b.emit_all(new)

    def _take(self, op: Operation, old: SSAValue, *, is_read: bool = True) -> Value:
        """Memory with the tensor's elements, which is for `op` to change or to hand on."""
        if is_owned(old) and is_last_use(old, op):
            return self[old]
        is_empty = isinstance(old.owner, Operation) and old.owner.name == "tensor.empty"
        memory = shapes.ranked(self.b, self[old].ssa)
        return cast(self.b, clone(self.b, memory, is_read=is_read and not is_empty), self[old].type)

    def _new(self, op: Operation, dynamic: Sequence[SSAValue] = ()) -> Value:
        type_ = self._type(op)
        if type_.get_shape().count(DYNAMIC_INDEX) != len(dynamic):
            raise error(op, f"'{op.name}' needs one operand for each dynamic size")
        return allocate(self.b, type_, mixed(self.b, type_.get_shape(), self._all(dynamic)))

    def _structured(self, op: Any) -> list[Value]:
        maps, olds = op.get_indexing_maps().data, op.body.block.args
        operands = self._all(op.operands)
        for k in range(len(op.inputs), len(operands)):
            map_ = maps[k].data
            covers = len(plain_dimensions(map_)) == len(map_.results) == map_.num_dims
            is_read = not covers or (k < len(olds) and bool(olds[k].uses))
            if isinstance(op.operands[k].type, TensorType):
                operands[k] = self._take(op, op.operands[k], is_read=is_read)
        self._like(op, operands, [])
        return operands[len(op.inputs) :]

    def _elementwise(self, op: Operation) -> list[Value]:
        b, operands = self.b, self._all(op.operands)
        arrays = [
            shapes.ranked(b, self[v].ssa) for v in op.operands if isinstance(v.type, _TENSORS)
        ]
        sizes = sizes_of(b, arrays[0])
        types = list(map(as_memref, self.all_parts(op.result_types)))
        results = [allocate(b, type_, sizes) for type_ in types]
        for other in (*arrays[1:], *unwrap(results)):
            for axis, pair in enumerate(zip(sizes_of(b, other), sizes, strict=True)):
                shapes.require_size(b, f"a tensor of '{op.name}'", axis, *pair)

        def compute(point: Point) -> None:
            scalars = [load(b, x.ssa, point) if x.ssa in arrays else x for x in operands]
            values = self._like(op, scalars, [type_.element_type for type_ in types])
            for result, value in zip(results, values, strict=True):
                shapes.store(b, result.ssa, point, value)

        for_each(b, sizes, compute)
        return results

    def _select(self, op: Operation) -> list[Value]:
        """One condition chooses a whole tensor, so the two need not have one size."""
        condition, *sides = op.operands
        if isinstance(condition.type, _TENSORS):
            return self._elementwise(op)
        then, otherwise = (partial(lambda side: [self._take(op, side)], side) for side in sides)
        return self.b.if_else(self[condition], then, otherwise)

    def _softmax(self, op: Operation) -> list[Value]:
        source, target = op.operands
        memory = self._take(op, target, is_read=False) if op.results else self[target]
        self._like(op, [self[source], memory], [])
        return [memory] * len(op.results)

    def _constant(self, op: Operation) -> list[Value]:
        if not isinstance(content := given(op, "value"), DenseIntOrFPElementsAttr):
            raise error(op, f"a constant of the kind '{content.name}' is not supported")
        return [shapes.constant_array(self.b, self._type(op), content)]

    def _poison(self, op: Operation) -> list[Value]:
        type_ = self._type(op)
        return [allocate(self.b, type_, [self.b.index(max(n, 0)) for n in type_.get_shape()])]

    def _allocate(self, op: Operation) -> list[Value]:
        sizes, copied, _ = segments(op)
        return [self._take(op, copied[0]) if copied else self._new(op, sizes)]

    def _extract(self, op: Operation) -> list[Value]:
        memory, *point = unwrap(self._all(op.operands))
        return [self.b.emit(memref.LoadOp.get(memory, point))]

    def _insert(self, op: Operation) -> list[Value]:
        value, _, *point = unwrap(self._all(op.operands))
        memory = self._take(op, op.operands[1])
        self.b.insert(memref.StoreOp.get(value, memory.ssa, point))
        return [memory]

    def _from_elements(self, op: Operation) -> list[Value]:
        memory, points = self._new(op), product(*map(range, self._type(op).get_shape()))
        for point, value in zip(points, self._all(op.operands), strict=True):
            shapes.store(self.b, memory.ssa, list(map(self.b.index, point)), value)
        return [memory]

    def _splat(self, op: Operation) -> list[Value]:
        memory = self._new(op, op.operands[1:])
        fill(self.b, memory.ssa, lambda point: self[op.operands[0]])
        return [memory]

    def _yielded(self, region: Region, point: Point) -> Value:
        self.bind(region.block.args, [[i] for i in point])
        self.convert_ops(list(region.block.ops)[:-1])
        return self[terminator(region).operands[0]]

    def _generate(self, op: Operation) -> list[Value]:
        memory = self._new(op, op.operands)
        fill(self.b, memory.ssa, lambda point: self._yielded(op.regions[0], point))
        return [memory]

    def _pad(self, op: Operation) -> list[Value]:
        b, (source,), *dynamic = self.b, *segments(op)
        lows, highs = (
            mixed(b, given(op, f"static_{side}"), self._all(values))
            for side, values in zip(("low", "high"), dynamic, strict=True)
        )
        inner = sizes_of(b, self[source].ssa)
        sizes = [sum(each, b.index(0)) for each in zip(lows, inner, highs, strict=True)]
        memory = allocate(b, self._type(op), sizes)
        for axis, pair in enumerate(zip(sizes_of(b, memory.ssa), sizes, strict=True)):
            shapes.require_size(b, "the result of 'tensor.pad'", axis, *pair)

        def element(point: Point) -> Value:
            moved = [i - low for i, low in zip(point, lows, strict=True)]
            inside = reduce(and_, map(b.in_range, moved, inner), b.constant(1, i1))
            return b.if_else(
                inside,
                lambda: [load(b, self[source].ssa, moved)],
                lambda: [self._yielded(op.regions[0], point)],
            )[0]

        fill(b, memory.ssa, element)
        return [memory]

    def _concat(self, op: Operation) -> list[Value]:
        b, parts, along = self.b, unwrap(self._all(op.operands)), given(op, "dim").value.data
        each = [sizes_of(b, part) for part in parts]
        starts = list(accumulate((sizes[along] for sizes in each), initial=b.index(0)))
        memory = allocate(b, self._type(op), [*each[0][:along], starts[-1], *each[0][along + 1 :]])

        def move(part: SSAValue, start: Value, point: Point) -> None:
            moved = [*point[:along], point[along] + start, *point[along + 1 :]]
            shapes.store(b, memory.ssa, moved, load(b, part, point))

        whole = sizes_of(b, memory.ssa)
        shapes.require_size(b, "the result of 'tensor.concat'", along, whole[along], starts[-1])
        for part, sizes, start in zip(parts, each, starts, strict=False):
            for axis in (axis for axis in range(len(sizes)) if axis != along):
                shapes.require_size(
                    b, "an operand of 'tensor.concat'", axis, sizes[axis], whole[axis]
                )
            for_each(b, sizes, partial(move, part, start))
        return [memory]

    def _slice(self, op: Operation, memory: Value, like: Attribute) -> SSAValue:
        """The part of the memory that `op` names, which has the shape of `like`."""
        type_, keys = as_memref(like), ("static_offsets", "static_sizes", "static_strides")
        layout = StridedLayoutAttr([None] * type_.get_num_dims(), None)
        view = memref.SubviewOp.build(
            operands=[memory.ssa, *(unwrap(self._all(group)) for group in segments(op)[-3:])],
            result_types=[MemRefType(type_.element_type, type_.get_shape(), layout)],
            properties={key: given(op, key) for key in keys},
        )
        return self.b.emit(view).ssa

    def _extract_slice(self, op: Operation) -> list[Value]:
        return [clone(self.b, self._slice(op, self[op.operands[0]], self._type(op)))]

    def _insert_slice(self, op: Operation) -> list[Value]:
        source, target = self[op.operands[0]], op.operands[1]
        memory = self._take(op, target) if op.results else self[target]
        shapes.copy(self.b, source.ssa, self._slice(op, memory, source.type))
        return [memory] * len(op.results)

    def _reshape(self, op: Operation) -> list[Value]:
        source, *rest = op.operands
        memory = self._take(op, source) if is_owned(source) else self[source]
        return self._as_op(op, f"memref.{op.name.partition('.')[2]}", [memory, *self._all(rest)])

    def _as_op(self, op: Operation, name: str, operands: Point) -> list[Value]:
        kind = next(kind for kind in UPSTREAM_DIALECTS["memref"]().operations if kind.name == name)
        types = self.all_parts(op.result_types)
        new = kind.create(operands=unwrap(operands), result_types=types, properties=op.properties)
        return self.b.emit_all(new)

    def _forall(self, op: Operation) -> list[Value]:
        b, old, shared = self.b, op.regions[0].block, segments(op)[3]
        outputs = [self._take(op, tensor) for tensor in shared]
        bounds = forall_bounds(b, op, self._all)
        block = Block(arg_types=old.arg_types[: -len(shared)])
        with b.inside(block):
            self.bind(old.args, [[value] for value in (*b.values(block.args), *outputs)])
            *ops, end = old.ops
            self.convert_ops([*ops, *end.regions[0].block.ops])
            b.insert(par.YieldOp())
        parallel_loop(b, Region(block), *bounds)
        return outputs

    def _materialize(self, op: Operation) -> list[Value]:
        source, target = op.operands
        memory = self._take(op, target, is_read=False) if op.results else self[target]
        shapes.copy(self.b, self[source].ssa, memory.ssa)
        return [memory] * len(op.results)


_Rule = Callable[[_Bufferizer, Operation], Sequence[Value]]
_RULES: dict[str, _Rule] = {
    "arith.constant": _Bufferizer._constant,
    "arith.select": _Bufferizer._select,
    "linalg.softmax": _Bufferizer._softmax,
    "ub.poison": _Bufferizer._poison,
    "scf.forall": _Bufferizer._forall,
    "tensor.empty": lambda c, op: [c._new(op, op.operands)],
    "tensor.dim": lambda c, op: c._as_op(op, "memref.dim", c._all(op.operands)),
    "tensor.rank": lambda c, op: c._as_op(op, "memref.rank", c._all(op.operands)),
    "tensor.extract": _Bufferizer._extract,
    "tensor.insert": _Bufferizer._insert,
    "tensor.from_elements": _Bufferizer._from_elements,
    "tensor.splat": _Bufferizer._splat,
    "tensor.generate": _Bufferizer._generate,
    "tensor.concat": _Bufferizer._concat,
    "tensor.pad": _Bufferizer._pad,
    "tensor.extract_slice": _Bufferizer._extract_slice,
    "tensor.insert_slice": _Bufferizer._insert_slice,
    "tensor.parallel_insert_slice": _Bufferizer._insert_slice,
    **dict.fromkeys(RESHAPES, _Bufferizer._reshape),
    "bufferization.alloc_tensor": _Bufferizer._allocate,
    "bufferization.dealloc_tensor": lambda c, op: [],
    "bufferization.materialize_in_destination": _Bufferizer._materialize,
    "bufferization.to_tensor": lambda c, op: [clone(c.b, c[op.operands[0]].ssa)],
    "bufferization.to_memref": lambda c, op: [
        cast(c.b, c._take(op, *op.operands), *op.result_types)
    ],
}
