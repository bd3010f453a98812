"""Two ways to prove that a combiner is associative, each for some of its fields at a time.

*By cases.* If the fields are booleans, or integers that are only compared with and replaced by the
same field of the other side, then only the order of three operands matters. Trying every triple
over three values covers all orders. This finds min, max, first, last and arg-max, however spelt.

*By algebra.* If the fields are built from +, - and * of one integer type, they are polynomials over
a ring, and both groupings can be multiplied out and compared.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from gpuopt.dialects.folding import constant_of, evaluate
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import bit_width, i1, is_integer
from gpuopt.passes.analysis.arithmetic import relation_of

_MOST_FIELDS_BY_CASES = 3
_MOST_TERMS = 256


class Proof(NamedTuple):
    commutative: bool
    equals: type[Operation] | None = None
    """The `arith` op that a single field turned out to be."""


class _Unsuitable(Exception):
    """The combiner does something that this kind of proof cannot follow."""


def _sides(combine: Region, fields: Sequence[int]) -> list[SSAValue]:
    count = len(combine.block.args) // 2
    return [combine.block.args[side * count + field] for side in (0, 1) for field in fields]


_Case = tuple[int, ...]
_KNOWN_TABLES: dict[_Case, type[Operation]] = {
    (0, 0, 0, 1): arith.AndIOp,
    (0, 1, 1, 1): arith.OrIOp,
    (0, 1, 1, 0): arith.XOrIOp,
    (0, 0, 0, 0, 1, 1, 0, 1, 2): arith.MinSIOp,
    (0, 1, 2, 1, 1, 2, 2, 2, 2): arith.MaxSIOp,
}


def prove_by_cases(combine: Region, fields: Sequence[int]) -> Proof | None:
    types = [yielded(combine)[field].type for field in fields]
    if len(fields) > _MOST_FIELDS_BY_CASES or not all(map(is_integer, types)):
        return None
    cases = list(product(*(range(2 if type_ == i1 else 3) for type_ in types)))
    try:
        table = {(a, b): _run(combine, fields, a + b) for a in cases for b in cases}
    except _Unsuitable:
        return None
    if any(table[table[a, b], c] != table[a, table[b, c]] for a, b, c in product(cases, repeat=3)):
        return None
    single = tuple(result[0] for result in table.values()) if len(fields) == 1 else ()
    return Proof(all(table[a, b] == table[b, a] for a, b in table), _KNOWN_TABLES.get(single))


class _Ranked(NamedTuple):
    rank: int
    field: int | None
    """The field that an integer came from, or None for a boolean."""


def _run(combine: Region, fields: Sequence[int], case: _Case) -> _Case:
    def origin(value: SSAValue, field: int) -> int | None:
        return None if value.type == i1 else field

    known = {
        side: _Ranked(rank, origin(side, field))
        for side, rank, field in zip(_sides(combine, fields), case, [*fields, *fields], strict=True)
    }

    def value_of(value: SSAValue) -> _Ranked:
        if value not in known:
            known[value] = compute(value, value.owner)
        return known[value]

    def compute(value: SSAValue, op: Operation | Block) -> _Ranked:
        if isinstance(op, scf.IfOp):
            taken = op.true_region if value_of(op.cond).rank else op.false_region
            return value_of(yielded(taken)[op.results.index(value)])
        if isinstance(op, arith.SelectOp):
            return value_of(op.lhs if value_of(op.cond).rank else op.rhs)
        if value.type == i1 and (truth := constant_of(value)) is not None:
            return _Ranked(int(truth), None)
        if isinstance(op, Block) or not _respects_order(op):
            raise _Unsuitable
        operands = [value_of(operand) for operand in op.operands]
        rank = evaluate(op, [operand.rank for operand in operands])
        if rank is None or len({operand.field for operand in operands}) > 1:
            raise _Unsuitable
        return _Ranked(rank, None if value.type == i1 else operands[0].field)

    results = [(yielded(combine)[field], field) for field in fields]
    if any(value_of(value).field != origin(value, field) for value, field in results):
        raise _Unsuitable
    return tuple(value_of(value).rank for value, _ in results)


def _respects_order(op: Operation) -> bool:
    if op.operands and all(value.type == i1 for value in (*op.operands, *op.results)):
        return True
    if isinstance(op, arith.CmpiOp):
        return not relation_of(op).startswith("u")
    return isinstance(op, (arith.MinSIOp, arith.MaxSIOp))


_Polynomial = dict[tuple[int, ...], int]
"""The coefficient of each product of variables."""


def prove_by_algebra(combine: Region, fields: Sequence[int]) -> Proof | None:
    types = {yielded(combine)[field].type for field in fields}
    if len(types) > 1 or not is_integer(type_ := types.pop()):
        return None
    modulus = 1 << bit_width(type_)

    def join(left: list[_Polynomial], right: list[_Polynomial]) -> list[_Polynomial]:
        known = dict(zip(_sides(combine, fields), left + right, strict=True))
        return [_expand(yielded(combine)[field], known, modulus) for field in fields]

    def variables(side: int) -> list[_Polynomial]:
        return [{(3 * field + side,): 1} for field in fields]

    a, b, c = map(variables, range(3))
    try:
        associative = join(join(a, b), c) == join(a, join(b, c))
        return Proof(join(a, b) == join(b, a)) if associative else None
    except _Unsuitable:
        return None


def _expand(value: SSAValue, known: dict[SSAValue, _Polynomial], modulus: int) -> _Polynomial:
    if value in known:
        return known[value]
    op = value.owner
    terms: Counter[tuple[int, ...]] = Counter()
    if isinstance(constant := constant_of(value), int):
        terms[()] = constant
    elif isinstance(op, (arith.AddiOp, arith.SubiOp, arith.MuliOp)):
        left, right = _expand(op.lhs, known, modulus), _expand(op.rhs, known, modulus)
        if isinstance(op, arith.MuliOp):
            for (xs, m), (ys, n) in product(left.items(), right.items()):
                terms[tuple(sorted(xs + ys))] += m * n
        else:
            terms.update(left)
            (terms.update if isinstance(op, arith.AddiOp) else terms.subtract)(right)
    else:
        raise _Unsuitable
    known[value] = {xs: n % modulus for xs, n in terms.items() if n % modulus}
    if sum(len(xs) + 1 for xs in known[value]) > _MOST_TERMS:
        raise _Unsuitable
    return known[value]
