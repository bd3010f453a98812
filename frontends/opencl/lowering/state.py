"""The values of the variables that are not in memory, and how they pass through control flow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, Region

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import DIVISIONS
from gpuopt.dialects.types import i32
from gpuopt.frontends.opencl.arithmetic import inverse
from gpuopt.frontends.opencl.core import Variable
from gpuopt.frontends.opencl.lowering.addresses import Address, Choice, Part, Targets, common_unit
from gpuopt.frontends.opencl.types import Pointer, Scalar

_MOST_SPECULATED = 4
"""A branch with no more ops than this, all of them harmless, is run whatever the condition."""

Values: TypeAlias = dict[Variable, Sequence[Part] | None]
Arm: TypeAlias = Callable[[], object]


class _Channel:
    """How a leaf passes through a join. One that has no value yet passes as zero."""

    def __init__(self, b: Builder, type_: Scalar | Pointer, known: Sequence[Part | None] = ()):
        """`known` is all that will pass, if that is known."""
        self.b, self.type, self.targets = b, type_, Targets()
        addresses = [part for part in known if isinstance(part, Address)]
        self.bases = {address.base for address in addresses}
        least = type_.target.alignment if isinstance(type_, Pointer) else 1
        self.unit = max(common_unit(addresses), least)

    def pack(self, part: Part | None) -> list[Value]:
        b = self.b
        if isinstance(self.type, Scalar):
            return [part if isinstance(part, Value) else b.constant(0, self.type.ir)]
        if isinstance(part, Address):
            self.targets.add(part)
            number, offset = part.number(b), part.counted_in(b, self.unit)
        else:
            number, offset = b.constant(0, i32), b.index(0)
        return [offset] if self._has_one_base else [number, offset]

    def unpack(self, values: Iterator[Value]) -> Part:
        if isinstance(self.type, Scalar):
            return next(values)
        base = next(iter(self.bases)) if self._has_one_base else Choice(next(values), self.targets)
        return Address(base, next(values), self.unit)

    @property
    def _has_one_base(self) -> bool:
        return len(self.bases) == 1 and not any(isinstance(base, Choice) for base in self.bases)


class State:
    def __init__(self, b: Builder):
        self.b = b
        self._values: Values = {}
        self._replaced: Values = {}
        """What each variable held before the innermost region changed it."""

    def get(self, variable: Variable) -> Sequence[Part] | None:
        return self._values.get(variable)

    def __setitem__(self, variable: Variable, parts: Sequence[Part] | None) -> None:
        self._replaced.setdefault(variable, self.get(variable))
        self._values[variable] = parts

    def forget(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            self[variable] = None

    @contextmanager
    def region(self) -> Iterator[Values]:
        """Undoes what the `with` block changes, and then gives those changes."""
        outer, self._replaced = self._replaced, {}
        changes: Values = {}
        yield changes
        changes.update((variable, self._values[variable]) for variable in self._replaced)
        self._values.update(self._replaced)
        self._replaced = outer

    def branch(self, condition: Value, then: Arm, otherwise: Arm = lambda: None) -> None:
        if condition.constant is not None:
            (then if condition.constant else otherwise)()
            return
        blocks, changes = [Block(), Block()], []
        for block, arm in zip(blocks, (then, otherwise), strict=True):
            with self.b.inside(block), self.region() as changed:
                arm()
            changes.append(changed)
        joins = []
        for variable in changes[0] | changes[1]:
            sides = [changed.get(variable, self.get(variable)) for changed in changes]
            if sides != [None, None]:
                joins.append((variable, _Join(self.b, variable, sides)))
        yields = []
        for side, block in enumerate(blocks):
            with self.b.inside(block):
                yields.append([value for _, join in joins for value in join.pack(side)])
        results = iter(conditional(self.b, condition, blocks, yields))
        for variable, join in joins:
            self[variable] = join.unpack(results)


class _Join:
    """A variable after a conditional. A leaf that neither branch has changed goes round it."""

    def __init__(self, b: Builder, variable: Variable, sides: Sequence[Sequence[Part] | None]):
        self.leaves: list[tuple[list[Part | None], _Channel | None]] = []
        for number, leaf in enumerate(variable.type.leaves()):
            x, y = pair = [None if parts is None else parts[number] for parts in sides]
            self.leaves.append((pair, None if x is y else _Channel(b, leaf.type, pair)))

    def pack(self, side: int) -> list[Value]:
        return [v for pair, channel in self.leaves if channel for v in channel.pack(pair[side])]

    def unpack(self, values: Iterator[Value]) -> list[Part]:
        parts = (channel.unpack(values) if channel else pair[0] for pair, channel in self.leaves)
        return [part for part in parts if part is not None]


class Carried:
    """Variables that pass round a loop, or out of one."""

    def __init__(self, state: State, variables: Iterable[Variable]):
        self.state = state
        self.channels = {v: [_Channel(state.b, t) for _, t in v.type.leaves()] for v in variables}

    def pack(self) -> list[Value]:
        found = []
        for variable, channels in self.channels.items():
            parts: Sequence[Part | None] = self.state.get(variable) or [None] * len(channels)
            for channel, part in zip(channels, parts, strict=True):
                found += channel.pack(part)
        return found

    def unpack(self, values: Iterable[Value]) -> None:
        remaining = iter(values)
        for variable, channels in self.channels.items():
            self.state[variable] = [channel.unpack(remaining) for channel in channels]


def conditional(
    b: Builder, condition: Value, blocks: list[Block], yields: list[list[Value]]
) -> list[Value]:
    """An `if` of these two blocks, or a `select` for each pair of values if they do little."""
    work = [[op for op in block.ops if not isinstance(op, arith.ConstantOp)] for block in blocks]
    if all(len(ops) <= _MOST_SPECULATED and all(map(_is_harmless, ops)) for ops in work):
        for op in [op for block in blocks for op in block.ops]:
            op.detach()
            b.insert(op)
        return [_selected(b, condition, x, y) for x, y in zip(*yields, strict=True)]
    if not work[0]:
        condition, blocks, yields = inverse(b, condition), blocks[::-1], yields[::-1]
    for block, values in zip(blocks, yields, strict=True):
        with b.inside(block):
            b.insert(scf.YieldOp(*unwrap(values)))
    otherwise = Region(blocks[1]) if yields[0] or all(work) else None
    types = [value.type for value in yields[0]]
    return b.emit_all(scf.IfOp(condition.ssa, types, Region(blocks[0]), otherwise))


def _is_harmless(op: Operation) -> bool:
    return op.dialect_name() == "arith" and not isinstance(op, (*DIVISIONS, arith.DivfOp))


def _selected(b: Builder, condition: Value, x: Value, y: Value) -> Value:
    if x.type == condition.type and y.constant == 0:
        return condition & x
    if x.type == condition.type and x.constant == 1:
        return condition | y
    return b.select(condition, x, y)
