from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.operators import NEUTRALS
from gpuopt.passes.rewriting import erase, error, remark, terminator
from gpuopt.passes.upstream.affine import evaluate
from gpuopt.passes.upstream.nests import Point, fold_in_order, for_each, operator_named, reduce_over
from gpuopt.passes.upstream.shapes import (
    allocate,
    as_memref,
    cast,
    clone,
    copy,
    load,
    ranked,
    require_size,
    sizes_of,
    store,
)
from gpuopt.passes.upstream.stage import (
    IN_BOUNDS,
    ImportPass,
    Rule,
    given,
    mixed,
    named,
    rewrite_by_name,
)

_JOINING: tuple[type[Operation], ...] = (*NEUTRALS, arith.MinnumfOp, arith.MaxnumfOp)


@dataclass(frozen=True)
class ImportLinalg(ImportPass):
    """Make a nest of loops of each structured op on `memref`s, with the parallel ones outside.

    Each result of a reduction is loaded and stored once. The reduction is parallel too if the body
    only joins a term to it with an associative op. The shapes are checked before the nest.
    Copies and `linalg.softmax` become nests too.

        linalg.matvec ins(%a, %x : ...) outs(%y : ...)

    becomes

        par.for %m { %sum = par.reduce commutative %n ... { a[i, j] * x[j] }  y[i] += %sum }
    """

    name = "import-linalg"

    def convert(self, module: ModuleOp) -> None:
        for op in reversed(nested_ops(module)):
            if is_structured(op):
                _Nest(Builder.before(op), op).build()
                erase(op)
        rewrite_by_name(module, _RULES)


def _copy(b: Builder, source: SSAValue, target: SSAValue) -> list[Value]:
    copy(b, ranked(b, source), ranked(b, target))
    return []


def _reallocate(b: Builder, op: Operation) -> list[Value]:
    old, type_ = op.operands[0], as_memref(op.result_types[0])
    (length,) = mixed(b, type_.get_shape(), b.values(op.operands[1:]))
    new, kept = allocate(b, type_, [length]), b.min(length, *sizes_of(b, old))
    for_each(b, [kept], lambda point: store(b, new.ssa, point, load(b, old, point)))
    return [new]


def _clone(b: Builder, op: Operation) -> list[Value]:
    return [cast(b, clone(b, ranked(b, op.operands[0])), op.result_types[0])]


def _softmax(b: Builder, op: Operation) -> list[Value]:
    (source, target), axis = op.operands, given(op, "dimension").value.data
    sizes, element = sizes_of(b, source), as_memref(source.type).element_type
    for number, pair in enumerate(zip(sizes_of(b, target), sizes, strict=True)):
        require_size(b, f"the output of '{op.name}'", number, *pair)
    length = [sizes.pop(axis)]

    def normalize(row: Point) -> None:
        def at(i: Point) -> list[Value]:
            return [*row[:axis], *i, *row[axis:]]

        def fold(name: str, start: float, term: Callable[[Point], Value]) -> Value:
            initial, operator = b.constant(start, element), operator_named(name)
            return reduce_over(b, length, [initial], [operator], lambda i: [term(i)])[0]

        def power(i: Point) -> Value:
            return b.math("exp", load(b, source, at(i)) - largest)  # It cannot overflow.

        largest = fold("maximumf", -inf, lambda i: load(b, source, at(i)))
        total = fold("addf", 0.0, power)
        for_each(b, length, lambda i: store(b, target, at(i), power(i) / total))

    for_each(b, sizes, normalize)
    return []


_RULES: dict[str, Rule] = {
    "linalg.softmax": _softmax,
    "bufferization.clone": _clone,
    "memref.copy": lambda b, op: _copy(b, *op.operands),
    "memref.realloc": _reallocate,
}


def is_structured(op: Operation) -> bool:
    return op.dialect_name() == "linalg" and hasattr(op, "get_indexing_maps")


def plain_dimensions(map_: AffineMap) -> set[int]:
    return {result.position for result in map_.results if isinstance(result, AffineDimExpr)}


class _Nest:
    def __init__(self, b: Builder, op: Any):
        self.b, self.op, self.inputs = b, op, len(op.inputs)
        self.maps: list[AffineMap] = [attribute.data for attribute in op.get_indexing_maps()]
        self.outputs = range(self.inputs, len(op.operands))
        kinds = [kind.data.value for kind in op.get_iterator_types()]
        self.rank = len(kinds)
        self._verify()
        # Iterations are independent only if each has elements of its own in every output.
        owned = (plain_dimensions(self.maps[k]) for k in self.outputs)
        free = {d for d, kind in enumerate(kinds) if kind == "parallel"}.intersection(*owned)
        self.outer = sorted(free)
        self.inner = [d for d in range(self.rank) if d not in free]

    def _verify(self) -> None:
        op = self.op
        shapes = [v.type.get_shape() if isinstance(v.type, MemRefType) else () for v in op.operands]
        expected = [(self.rank, 0, len(shape)) for shape in shapes]
        if [(m.num_dims, m.num_symbols, len(m.results)) for m in self.maps] != expected:
            raise error(op, f"the indexing maps of '{op.name}' do not fit its operands and loops")
        if len(set[int]().union(*map(plain_dimensions, self.maps))) < self.rank:
            raise error(op, f"a loop of '{op.name}' is the whole index of no operand")

    def build(self) -> None:
        lengths = self._lengths()
        inner = [lengths[d] for d in self.inner]
        for_each(self.b, [lengths[d] for d in self.outer], lambda point: self._at(point, inner))

    def _lengths(self) -> dict[int, Value]:
        lengths: dict[int, Value] = {}
        for number, (operand, map_) in enumerate(zip(self.op.operands, self.maps, strict=True)):
            sizes = sizes_of(self.b, operand) if map_.results else []
            for axis, (result, size) in enumerate(zip(map_.results, sizes, strict=True)):
                if isinstance(result, AffineDimExpr):
                    length = lengths.setdefault(result.position, size)
                    require_size(
                        self.b, f"operand {number} of '{self.op.name}'", axis, size, length
                    )
        return lengths

    def _at(self, outer: Point, lengths: Point) -> None:
        b = self.b

        def whole(inner: Point) -> list[Value]:
            known = dict(zip([*self.outer, *self.inner], [*outer, *inner], strict=True))
            return [known[d] for d in range(self.rank)]

        def update(inner: Point, _: Point) -> list[Value]:
            point = whole(inner)
            self._store(point, self._body(point, [self._load(k, point) for k in self.outputs]))
            return []

        used = {d for k in self.outputs for r in self.maps[k].results for d in r.used_dims()}
        if not lengths or used.intersection(self.inner) or self._body_names_an_output():
            fold_in_order(b, lengths, [], update)
            return
        origin = whole([b.index(0)] * len(lengths))
        old = [self._element(k, origin) for k in self.outputs]  # They stay if there is no term.
        if joins := self._joins():
            operators = [operator_named(join.name.partition(".")[2]) for join in joins]
            new = reduce_over(b, lengths, old, operators, lambda p: self._terms(whole(p), joins))
        else:
            remark(self.op, "its reduction runs in sequence: it is not known to be associative")
            new = fold_in_order(b, lengths, old, lambda p, values: self._body(whole(p), values))
        self._store(origin, new)

    def _body_names_an_output(self) -> bool:
        outputs = {self.op.operands[k] for k in self.outputs}
        return any(outputs.intersection(op.operands) for op in self.op.body.walk())

    def _joins(self) -> list[Operation]:
        """For each output, the op that joins a term to its old value, if all have just that."""
        joins: list[Operation] = []
        olds = self.op.body.block.args[self.inputs :]
        for old, new in zip(olds, terminator(self.op.body).operands, strict=False):
            join = new.owner
            if not isinstance(join, _JOINING) or old not in join.operands:
                return []
            if not (old.has_one_use() and new.has_one_use()):
                return []
            joins.append(join)
        return joins

    def _terms(self, point: Point, joins: Sequence[Operation]) -> list[Value]:
        mapping = self._run(point, [], joins)
        olds = self.op.body.block.args[self.inputs :]
        terms = (next(v for v in join.operands if v not in olds) for join in joins)
        return self.b.values(mapping.get(term, term) for term in terms)

    def _body(self, point: Point, old: Point) -> list[Value]:
        mapping = self._run(point, old, [])
        return self.b.values(mapping.get(v, v) for v in terminator(self.op.body).operands)

    def _run(self, point: Point, old: Point, but: Sequence[Operation]) -> dict[SSAValue, SSAValue]:
        b, block = self.b, self.op.body.block
        elements = [*(self._load(k, point) for k in range(self.inputs)), *old]
        mapping = dict(zip(block.args, unwrap(elements), strict=False))
        for op in named(self.op, "linalg.index"):
            if not 0 <= (loop := given(op, "dim").value.data) < self.rank:
                raise error(op, f"'{self.op.name}' has no loop {loop}")
            op.results[0].replace_all_uses_with(point[loop].ssa)
            erase(op)
        for op in list(block.ops)[:-1]:
            if op not in but:
                with b.located(op):
                    b.copy(op, mapping)
        return mapping

    def _load(self, number: int, point: Point) -> Value:
        operand, arguments = self.op.operands[number], self.op.body.block.args
        if not isinstance(operand.type, MemRefType):
            return self.b.value(operand)
        if number >= len(arguments) or not arguments[number].uses:
            return self.b.constant(0, operand.type.element_type)
        return self._element(number, point)

    def _element(self, number: int, point: Point) -> Value:
        load = memref.LoadOp.get(self.op.operands[number], self._position(number, point))
        return self.b.emit(self._marked(number, load))

    def _store(self, point: Point, values: Point) -> None:
        for k, value in zip(self.outputs, values, strict=True):
            store = memref.StoreOp.get(value.ssa, self.op.operands[k], self._position(k, point))
            self.b.insert(self._marked(k, store))

    def _position(self, number: int, point: Point) -> list[SSAValue]:
        return [evaluate(self.b, r, self.rank, point).ssa for r in self.maps[number].results]

    def _marked(self, number: int, access: Operation) -> Operation:
        if all(isinstance(result, AffineDimExpr) for result in self.maps[number].results):
            access.attributes[IN_BOUNDS] = UnitAttr()
        return access
