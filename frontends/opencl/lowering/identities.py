"""Pointers that may come from different parameters, which may be given the same memory.

To compare two of them takes the addresses that the caller's arrays have. A kernel asks for those
only if it needs them. Where a pointer may point is known last, so that is decided in `finish`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeAlias

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width, i1, i64, index
from gpuopt.frontends.opencl.core import Variable
from gpuopt.frontends.opencl.lowering import addresses
from gpuopt.frontends.opencl.lowering.addresses import Address, Choice, Storage, Targets
from gpuopt.support.launches import address_name

Origins: TypeAlias = Callable[[Sequence[Variable]], Sequence[Value]]
"""Gives the address of the array of each of these parameters, as an `i64`."""


class _Pair(NamedTuple):
    """Two pointers, and how to relate them: as they are, or as the integers of their addresses."""

    p: Address
    q: Address
    plainly: Callable[[], Value]
    by_address: Callable[[Value, Value], Value]


_CALLERS = 1 << 60
"""Added to those, it sets them apart from the kernel's own arrays."""
_PAGE = 4096
_MOVES = (arith.AddiOp, arith.SubiOp, arith.OrIOp, arith.AndIOp, arith.TruncIOp)


class AddressParameters:
    """`Origins` that an entry point takes from its caller, before its last `later` arguments."""

    def __init__(self, b: Builder, later: int = 0):
        """The builder is directly in the function."""
        self._b, self._block, self._later = b, b.point.block, later
        self._values: dict[str, Value] = {}

    def __call__(self, wanted: Sequence[Variable]) -> list[Value]:
        for name in (variable.name for variable in wanted if variable.name not in self._values):
            argument = self._block.insert_arg(i64, len(self._block.args) - self._later)
            self._values[name] = self._b.value(argument).named(f"{name}_address")
        return [self._values[variable.name] for variable in wanted]

    @property
    def inputs(self) -> list[tuple[str, Attribute]]:
        return [(address_name(name), i64) for name in self._values]


class Identities:
    def __init__(self, b: Builder):
        self.b = b
        self.given: dict[Storage, Variable] = {}
        """The caller's arrays."""
        self.is_decoded = False
        """Whether an integer becomes a pointer, or a pointer's bytes may be read as one."""
        self._pairs: dict[Operation, _Pair] = {}
        self._integers: dict[Operation, Address] = {}
        self._casts_back: set[Operation] = set()

    def compare(self, relation: str, p: Address, q: Address) -> Value:
        plainly = partial(addresses.compare, self.b, relation, p, q)
        return self._relate(_Pair(p, q, plainly, partial(self.b.compare, relation)), i1)

    def distance(self, p: Address, q: Address, size: int) -> Value:
        def by_address(x: Value, y: Value) -> Value:
            return addresses.quotient(self.b, (x - y).to(index), size)

        plainly = partial(addresses.distance, self.b, p, q, size)
        return self._relate(_Pair(p, q, plainly, by_address), index)

    def to_integer(self, address: Address) -> Value:
        if not self._may_be_given(address):
            return address.as_integer(self.b)
        self._integers[op := self._placeholder(i64)] = address
        return self.b.value(op.results[0])

    def from_integer(self, bits: Value) -> Value:
        """Notes that this becomes a pointer, and gives the value to make that from."""
        self.is_decoded = True
        if len(self.given) < 2 or bits.constant is not None:
            return bits
        self._casts_back.add(op := self._placeholder(i64, bits.ssa))
        return self.b.value(op.results[0])

    def finish(self, find_origins: Origins, outside: InsertPoint) -> None:
        b = self.b
        # `LoopLowering._known` throws away what it builds.
        pairs = {op: pair for op, pair in self._pairs.items() if op.parent}
        integers = {op: address for op, address in self._integers.items() if op.parent}
        telling = next(filter(self._shows_more_than_alignment, integers), None)
        wanted = {op: self._rivals([pair.p, pair.q]) for op, pair in pairs.items()}
        cast = self._rivals(integers.values()) if telling else []
        needed = [s for s in self.given if s in cast or any(s in r for r in wanted.values())]
        with b.at(outside):
            found = find_origins([self.given[s] for s in needed]) if needed else []
            origins = dict(zip(needed, found, strict=True))
            if telling and cast and self.is_decoded:
                with b.located(telling):
                    self._require_apart({s: origins[s] for s in cast})
                cast = []
        for op, address in integers.items():
            with b.at(InsertPoint.before(op)), b.located(op):
                bits = self._bits(address, origins) if cast else address.as_integer(b)
                Rewriter.replace_op(op, [], [bits.ssa])
        # Last first, since an address may hold what an earlier placeholder gives.
        for op, (p, q, plainly, by_address) in reversed(pairs.items()):
            with b.at(InsertPoint.before(op)), b.located(op):
                if wanted[op]:
                    result = by_address(self._bits(p, origins), self._bits(q, origins))
                else:
                    result = plainly()
                Rewriter.replace_op(op, [], [result.ssa])
        for op in self._casts_back:
            if op.parent:
                Rewriter.replace_op(op, [], op.operands)

    def _relate(self, pair: _Pair, type_: Attribute) -> Value:
        p, q = pair.p, pair.q
        if p.base is q.base or not (self._may_be_given(p) and self._may_be_given(q)):
            return pair.plainly()
        self._pairs[op := self._placeholder(type_)] = pair
        return self.b.value(op.results[0])

    def _may_be_given(self, address: Address) -> bool:
        is_open = isinstance(address.base, Choice)
        return len(self.given) > 1 and (is_open or address.base in self.given)

    def _placeholder(self, type_: Attribute, *operands: SSAValue) -> Operation:
        op = UnrealizedConversionCastOp.create(operands=operands, result_types=[type_])
        return self.b.insert(op)

    def _rivals(self, pointers: Iterable[Address]) -> list[Storage]:
        """The caller's arrays that they may point into, if there are several."""
        reached = set(_targets(pointers))
        found = [storage for storage in self.given if storage in reached]
        return found if len(found) > 1 else []

    def _shows_more_than_alignment(self, cast: Operation) -> bool:
        """Not if it only becomes a pointer again, or is used as in `((a | b) + 4) % 16`."""
        pending, reached = [cast], {cast}
        while pending:
            for use in pending.pop().results[0].uses:
                if isinstance(user := use.operation, arith.SubiOp) and use.index:
                    return True
                if user in reached or user in self._casts_back or _keeps_low_bits(user):
                    continue
                if not isinstance(user, _MOVES):
                    return True
                reached.add(user)
                pending.append(user)
        return False

    def _require_apart(self, origins: Mapping[Storage, Value]) -> None:
        """An integer that may become a pointer must say which parameter it has come from."""
        ends = {
            s: origin + (s.length * byte_width(s.memory.element_type)).to(i64)
            for s, origin in origins.items()
        }
        for x, y in combinations(origins, 2):
            message = (
                f"{x.title} and {y.title} share memory, which integers cannot show in a kernel "
                "that also stores pointers or casts to them; compare the pointers themselves"
            )
            self.b.check((ends[x] <= origins[y]) | (ends[y] <= origins[x]), message)

    def _bits(self, address: Address, origins: Mapping[Storage, Value]) -> Value:
        b, start = self.b, Address(address.base)
        bits = start.as_integer(b)
        for storage in _targets([address]):
            if storage in origins:
                is_there = start.number(b).eq(storage.number)
                bits = b.select(is_there, b.value(origins[storage].ssa) + _CALLERS, bits)
        return bits + address.counted_in(b, 1).to(i64)


def _targets(pointers: Iterable[Address]) -> list[Storage]:
    targets = Targets()
    for address in pointers:
        targets.add(address)
    return list(filter(None, targets.resolve()))


def _keeps_low_bits(op: Operation) -> bool:
    if not isinstance(op, arith.AndIOp | arith.RemUIOp | arith.RemSIOp):
        return False
    number = constant_of(op.rhs)
    return number is not None and 0 <= number <= _PAGE
