"""The values of the variables that are not in memory, and how they pass through control flow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import gcd
from typing import TypeAlias

from xdsl.ir import Block

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i32
from gpuopt.frontends.kit.branches import conditional
from gpuopt.frontends.opencl.core import Variable
from gpuopt.frontends.opencl.lowering.addresses import Address, Choice, Part, Targets
from gpuopt.frontends.opencl.types import Pointer, Scalar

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
        # A member of a packed struct, which `?:` may choose, is aligned less than its type.
        self.unit = gcd(*(address.alignment for address in addresses)) or least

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
