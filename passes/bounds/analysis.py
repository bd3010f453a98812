"""The counters and variables of loops, and with them all that is known of a parallel op."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from xdsl.dialects import arith, scf
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1, is_integer
from gpuopt.passes.analysis.ranges import Range
from gpuopt.passes.bounds.branches import Branches, Comparison, conjuncts
from gpuopt.passes.bounds.conditions import NEVER, Condition, Hypothesis, Inductions, both
from gpuopt.passes.bounds.facts import Definition, Fact, Scope
from gpuopt.passes.bounds.integers import Exact
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import Hope, likely_sign
from gpuopt.passes.bounds.scopes import extended
from gpuopt.passes.bounds.variables import Carried, variables_of
from gpuopt.passes.rewriting import defined_in, terminator

_MOST_TURNS = 2**64
_MOST_ATTEMPTS = 3
_MOST_ADDITIONS = 32
_SHRINKING = (arith.ShRSIOp, arith.ShRUIOp, arith.DivSIOp, arith.DivUIOp)


class Analysis(Branches):
    def __init__(self, root: par.Placed, wrapping: Collection[SSAValue] = ()):
        """`wrapping` are variables that move in even steps, but are not sure to stay in range."""
        super().__init__(root)
        self.resolve = Inductions().resolve
        self._scopes: dict[Block | None, Scope] = {root.body.block: Scope()}
        self._steps: dict[SSAValue, Polynomial | None] = dict.fromkeys(wrapping)
        self._turns: dict[Operation, Polynomial] = {}
        variables = (v for op in nested_ops(root) for v in variables_of(op))
        self._variables = {
            v.value: v for v in variables if is_integer(v.value.type) and v.value.type != i1
        }

    @staticmethod
    def of(root: par.Placed) -> "Analysis":
        """It tries again if a variable may wrap, since tests of that can still bound it."""
        wrapping: list[SSAValue] = []
        for _ in range(_MOST_ATTEMPTS):
            found = Analysis(root, tuple(wrapping))
            failed = [v for v in found._variables if found.resolve(found.exact(v).premise) == NEVER]
            if not failed:
                break
            wrapping += failed
        return found

    def scope_of(self, block: Block | None) -> Scope:
        if block not in self._scopes:
            op = block.parent_op() if block else None
            assert block is not None and op is not None
            # A loop's test may lead to its step, which is worked out with the outer scope.
            self._scopes[block] = scope = self.scope_of(op.parent)
            if isinstance(op, scf.IfOp):
                scope = self.assuming(scope, op.cond, truth=block.parent is op.true_region)
            elif isinstance(op, scf.WhileOp) and block.parent is op.after_region:
                scope = self.assuming(scope, terminator(op.before_region).operands[0], truth=True)
            elif isinstance(op, scf.WhileOp):
                scope = extended(self, scope, *self._facts_of_last_test(op, scope))
            elif isinstance(op, scf.ForOp):
                counter, stop = self.exact(block.args[0]), self.exact(op.ub)
                gap = stop.polynomial - 1 - counter.polynomial
                scope = extended(self, scope, Fact(gap, both(counter.premise, stop.premise)))
            self._scopes[block] = scope
        return self._scopes[block]

    def _facts_of_last_test(self, loop: scf.WhileOp, outside: Scope) -> Iterator[Fact]:
        """A loop that tests a variable after changing it, as `do` does, may pass at first too."""
        variables = {variable.following: variable for variable in variables_of(loop)}
        for claim in conjuncts((yielded(loop.before_region)[0], True)):
            if not (test := Comparison.of(claim)) or not test.is_order:
                continue
            if (variable := variables.get(test.lhs)) and not defined_in(test.rhs, loop):
                at_first = self.passes(test._replace(lhs=variable.first), outside, Hope.IN_RANGE)
                for fact in self.facts_of(test._replace(lhs=variable.value), outside):
                    yield fact._replace(premise=both(fact.premise, at_first))

    def _argument(self, value: BlockArgument) -> Exact | None:
        loop = value.block.parent_op()
        if value in self._variables:
            variable = self._variables[value]
            return self._stepping(variable) or Exact(
                self.variable(value, partial(self._trend, variable))
            )
        match loop:
            case scf.WhileOp():
                return self.exact(yielded(loop.before_region)[1 + value.index])
            case scf.ForOp():
                (start, first), (step, second) = self.exact(loop.lb), self.exact(loop.step)
                return Exact(start + step * self._turns_of(loop), both(first, second))
            case par.Placed() if value.block.parent is loop.body:
                extent, premise = self.exact(loop.operands[value.index])
                span = (
                    Range(0, max(extent.span.most - 1, 0)) if not premise else Range(0, _MOST_TURNS)
                )
                return Exact(
                    self.variable(value, lambda i: [Fact(i), Fact(extent - 1 - i, premise)], span)
                )
        return None

    def _turns_of(self, loop: Operation) -> Polynomial:
        """How many came before this one."""
        if loop not in self._turns:
            self._turns[loop] = self.atom(
                self.places[loop],
                Range(0, _MOST_TURNS),
                None,
                lambda n: Definition(lambda: [Fact(n)]),
            )
        return self._turns[loop]

    def _is_fixed(self, value: SSAValue, loop: Operation) -> bool:
        return self.is_invariant(value) or not defined_in(value, loop)

    def _stepping(self, variable: Carried) -> Exact | None:
        """A variable to which each turn adds the same amount."""
        if (step := self._step_of(variable)) is None:
            return None
        first = self.exact(variable.first)
        now = first.polynomial + step * self._turns_of(variable.loop)

        def keeps_in_range() -> Condition:
            following, premise = self.exact(variable.following)
            return premise if following == now + step else NEVER

        return Exact(now, both(first.premise, self._hypothesis(keeps_in_range)))

    def _step_of(self, variable: Carried) -> Polynomial | None:
        if variable.value not in self._steps:
            self._steps[variable.value] = self._sum_of_additions(variable)
        return self._steps[variable.value]

    def _sum_of_additions(self, variable: Carried) -> Polynomial | None:
        value, step = variable.following, Polynomial.of(0)
        for _ in range(_MOST_ADDITIONS):
            if (addition := self._addition(value, variable.loop)) is None:
                break
            value, step = addition[0], step + addition[1]
            if value in variable.names:
                return step
        return None

    def _addition(self, value: SSAValue, loop: Operation) -> tuple[SSAValue, Polynomial] | None:
        """An earlier value, and what is added to it, if that is the same in every turn."""
        if isinstance(op := value.owner, (arith.AddiOp, arith.SubiOp)):
            adds = isinstance(op, arith.AddiOp)
            is_mirrored = adds and self._is_fixed(op.lhs, loop)
            earlier, amount = (op.rhs, op.lhs) if is_mirrored else (op.lhs, op.rhs)
            if self._is_fixed(amount, loop):
                return earlier, self.exact(amount).polynomial * (1 if adds else -1)
        elif isinstance(op, scf.ForOp) and isinstance(value, OpResult):
            is_even = all(self._is_fixed(bound, loop) for bound in op.operands[:2])
            total = self._total(op, value.index) if is_even else None
            if total is not None and all(atom.place < self.places[loop] for atom in total.atoms):
                return op.iter_args[value.index], total
        return None

    def _total(self, loop: scf.ForOp, number: int) -> Polynomial | None:
        """What a loop that counts by one adds to a variable, unless it stops before it starts."""
        variable = self._variables.get(loop.body.block.args[1 + number])
        if variable is None or constant_of(loop.step) != 1:
            return None
        if (step := self._step_of(variable)) is None:
            return None
        return step * (self.exact(loop.ub).polynomial - self.exact(loop.lb).polynomial)

    def _result(self, value: OpResult) -> Exact | None:
        """What a variable that moves in even steps would be in the turn after the last."""
        loop = value.op
        if not isinstance(loop, scf.ForOp) or self._total(loop, value.index) is None:
            return None
        inside = loop.body.block.args[1 + value.index]
        start, stop, (now, premise) = map(self.exact, (loop.lb, loop.ub, inside))
        count, (turns,) = stop.polynomial - start.polynomial, self._turns_of(loop).atoms
        if now.inner_atoms[-1:] != [turns]:
            return None
        hope = Hope.NONE if count.inner_atoms else Hope.IN_RANGE  # Some items may well skip it.
        runs = self.prove(count, self.scope_of(loop.parent), hope)
        return Exact(now.replacing(turns, count), both(premise, start.premise, stop.premise, runs))

    def _trend(self, variable: Carried, atom: Polynomial) -> list[Fact]:
        """A variable that seems to move one way stays on that side of where it starts."""
        first, premise = self.exact(variable.first)
        op = next((v.owner for v in variable.updates()), None)
        if isinstance(op, _SHRINKING):
            bounds = [first - atom, atom]
        elif isinstance(op, (arith.MuliOp, arith.ShLIOp)):
            bounds = [atom - first]
        elif op is not None and (change := variable.change(op)):
            bounds = [(atom - first) * change[0] * likely_sign(self.exact(change[1]).polynomial)]
        else:
            return []
        (name,) = atom.atoms

        def is_kept(bound: Polynomial) -> Condition:
            following, holds = self.exact(variable.following)
            blocks = variable.loop.parent, variable.loop.regions[-1].block
            outside, inside = map(self.scope_of, blocks)
            at_first = self.prove(bound.replacing(name, first), outside, Hope.IN_RANGE)
            later = self.prove(bound.replacing(name, following), inside, Hope.IN_RANGE)
            return both(holds, at_first, later)

        return [Fact(b, both(premise, self._hypothesis(partial(is_kept, b)))) for b in bounds]

    def _hypothesis(self, step: Callable[[], Condition]) -> Condition:
        return frozenset([Hypothesis(next(self.serials), step)])
