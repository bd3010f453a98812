"""Python's branches and jumps, as `scf.if`.

Code that follows a jump under a condition is staged inside the branch that does not jump. That
`if` stays *open*, with the builder in it, until the construct around it ends.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import NamedTuple, NoReturn, TypeAlias

from xdsl.ir import Block

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i1
from gpuopt.frontends.dfssl.flow import Flow, Jumped, Junction, Variables, Way
from gpuopt.frontends.dfssl.values import Leaf, Staged
from gpuopt.frontends.kit.branches import conditional

Code: TypeAlias = Callable[[], object]
"""Stages something at the builder's point."""

_MOST_OPEN = 16
_CHOSEN = "(chosen)"


class Arm(NamedTuple):
    block: Block
    flow: Flow

    def is_inner(self, leaf: Leaf) -> bool:
        owner = leaf.value.ssa.owner
        return owner is self.block or owner.parent is self.block

    def discard(self) -> None:
        self.block.drop_all_references()

    def splice(self, b: Builder) -> None:
        """Move its ops to the builder's point."""
        for op in list(self.block.ops):
            b.insert(self.block.detach_op(op))


class _Open(NamedTuple):
    condition: Value
    arms: list[Arm]
    side: int
    """The arm that the builder is in."""
    entered: ExitStack


class Paths:
    def __init__(self, b: Builder, variables: Variables):
        self.b, self.variables = b, variables
        self._open: list[_Open] = []

    def contain(self, code: Code) -> Flow:
        """Stage it, and give the ways on from it. The variables are left as they were."""
        outer, depth = self.variables, len(self._open)
        self.variables = dict(outer)
        try:
            code()
            flow = Flow({Way.NEXT: self.variables})
        except Jumped as jumped:
            flow = jumped.flow
        self.variables = outer
        return self._close(flow, depth)

    def arm(self, code: Code, block: Block | None = None) -> Arm:
        """The same, in a block for the op that comes next."""
        block = Block() if block is None else block
        with self.b.inside(block):
            return Arm(block, self.contain(code))

    def in_turn(self, pieces: Iterable[Code]) -> None:
        """Stage one after another. However many may jump, the IR stays shallow."""
        depth = len(self._open)
        for piece in pieces:
            if len(self._open) - depth >= _MOST_OPEN:
                self.proceed(self._close(Flow({Way.NEXT: self.variables}), depth))
            piece()

    def proceed(self, flow: Flow) -> None:
        """Go on along its way to the next statement."""
        if Way.NEXT not in flow.ways:
            raise Jumped(flow)
        if len(flow.ways) > 1:
            arms = [Arm(Block(), Flow()), Arm(Block(), flow.without(Way.NEXT))]
            self._enter(flow.takes(self.b, Way.NEXT), arms, 0)
        self.variables = dict(flow.ways[Way.NEXT])

    def dispatch(self, flow: Flow, handlers: Mapping[Way, Code]) -> None:
        """Go on along each of these ways too, after its handler."""
        way = next((way for way in handlers if way in flow.ways), None)
        if way is None:
            return self.proceed(flow)

        def handle() -> None:
            self.variables = dict(flow.ways[way])
            handlers[way]()

        rest = flow.without(way)
        return self.fork(flow.takes(self.b, way), handle, lambda: self.dispatch(rest, handlers))

    def fork(self, condition: Value, then: Code, otherwise: Code = lambda: None) -> None:
        """If the condition is known, the other branch is not even staged."""
        if condition.constant is not None:
            (then if condition.constant else otherwise)()
            return
        arms = [self.arm(then), self.arm(otherwise)]
        going = [side for side, arm in enumerate(arms) if Way.NEXT in arm.flow.ways]
        if len(going) == 1 and all(arm.flow.ways for arm in arms):
            self._enter(condition, arms, going[0])
            self.proceed(arms[going[0]].flow)
        else:
            self.proceed(self._join(condition, arms))

    def choose(
        self, condition: Value, then: Callable[[], Staged], otherwise: Callable[[], Staged]
    ) -> Staged:
        """The value of one branch. It is `Unusable` if no variable could hold both."""
        self.fork(
            condition, lambda: self.set(_CHOSEN, then()), lambda: self.set(_CHOSEN, otherwise())
        )
        return self.variables.pop(_CHOSEN)

    def set(self, name: str, value: Staged) -> None:
        self.variables[name] = value

    def jump(self, way: Way, variables: Variables | None = None) -> NoReturn:
        raise Jumped(Flow({way: self.variables if variables is None else variables}))

    def fault(self, message: str, *details: Value | int) -> NoReturn:
        """Fault when the program gets here."""
        self.b.check(self.b.constant(0, i1), message, *details)
        raise Jumped(Flow())

    def _enter(self, condition: Value, arms: list[Arm], side: int) -> None:
        entered = ExitStack()
        entered.enter_context(self.b.inside(arms[side].block))
        self._open.append(_Open(condition, arms, side, entered))

    def _close(self, flow: Flow, depth: int) -> Flow:
        while len(self._open) > depth:
            condition, arms, side, entered = self._open.pop()
            entered.close()
            arms[side] = Arm(arms[side].block, flow)
            flow = self._join(condition, arms)
        return flow

    def _join(self, condition: Value, arms: list[Arm]) -> Flow:
        b, junction, yields = self.b, Junction(), []
        for arm in arms:
            junction = junction.add(arm.flow, arm.is_inner)
        for arm in arms:
            with b.inside(arm.block):
                yields.append(unwrap(junction.pack(b, arm.flow)))
        # Two views of one buffer must still be seen to be that.
        pairs = list(zip(*yields, strict=True))
        distinct = list(dict.fromkeys(pairs))
        sides = [b.values(pair[side] for pair in distinct) for side in (0, 1)]
        results = conditional(b, condition, [arm.block for arm in arms], sides)
        by_pair = dict(zip(distinct, results, strict=True))
        return junction.unpack(by_pair[pair] for pair in pairs)
