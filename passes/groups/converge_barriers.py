from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value, Variables, unwrap
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import inputs_of, nested_ops
from gpuopt.dialects.types import i1, is_scalar
from gpuopt.passes.groups.uniformity import Uniformity, is_harmless
from gpuopt.passes.rewriting import enclosing, erase, error, find, terminator, users
from gpuopt.passes.scalar.dead_code import remove_dead_code

_FAULTING = (check.ThatOp, check.PollOp, func.CallOp)


@dataclass(frozen=True)
class ConvergeBarriers(ModulePass):
    """Make all the items of a group come to each of its barriers, so that none waits for ever.

    Control flow that all items are sure to take alike stays as it is. Through any other that holds
    a barrier, every item goes along, and idles where it has nothing to do. Such a loop goes on
    while any item wants it to.

    `portable` is for devices other than CUDA's. An item then idles after a failed check, where it
    would otherwise just end. And no barrier is left in a conditional, since PoCL gets those wrong.

        scf.if %inside { A  par.barrier  B }

    becomes

        scf.if %inside { A }  par.barrier  scf.if %inside { B }
    """

    name = "converge-barriers"

    portable: bool = False
    """Whether the device is other than CUDA's."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            ops = nested_ops(groups)
            if any(isinstance(inner, par.BARRIERS) for inner in ops):
                flat = self.portable and groups.on_device
                _converge(groups, drop_outs=flat and any(map(_may_leave, ops)), flat=flat)


def _may_leave(op: Operation) -> bool:
    return isinstance(op, _FAULTING) and enclosing(op, check.GuardOp) is None


def _converge(groups: par.GroupsOp, *, drop_outs: bool, flat: bool) -> None:
    facts = Uniformity(groups, drop_outs=drop_outs, flat=flat)
    if not (drop_outs or any(op.regions and facts.diverges(op) for op in facts.waiting)):
        return
    b = Builder.before(groups)

    def body(*numbers: Value) -> list[Value]:
        sound = b.variables([b.constant(1, i1)]).named("sound") if drop_outs else None
        return _Copier(b, facts, sound).region(groups.body, numbers, _Party(None, attended=True))

    new = groups.clone_without_regions()
    b.region(groups.body.block.arg_types, body, par.YieldOp).move_blocks(new.body)
    b.insert(new)
    erase(groups)
    remove_dead_code(new)


@dataclass(frozen=True)
class _Party:
    """The items that have work in some code."""

    members: Value | None
    """Whether this item is one. None stands for all."""
    attended: bool = False
    """Whether there is sure to be any."""

    def narrowed(self, condition: Value) -> Value:
        return condition if self.members is None else self.members & condition


class _Copier:
    def __init__(self, b: Builder, facts: Uniformity, sound: Variables | None):
        self.b, self.facts = b, facts
        self.sound = sound
        """Whether none of this item's checks has failed."""
        self.copies: dict[SSAValue, SSAValue] = {}

    def __getitem__(self, values: Sequence[SSAValue]) -> list[Value]:
        return self.b.values(self.copies.get(value, value) for value in values)

    def region(self, region: Region, arguments: Sequence[Value], party: _Party) -> list[Value]:
        """Copy it, and return the operands of its terminator."""
        if not region.blocks:
            return []
        self._note(region.block.args, arguments)
        *ops, end = region.block.ops
        all_work = party.members is None and self.sound is None
        piece, made = list[Operation](), set[SSAValue]()
        for op in ops:
            is_free = made.isdisjoint(inputs_of(op))
            if op in self.facts.waiting:
                self._piece(piece, party)
                with self.b.located(op):
                    self._note(op.results, self._waiting(op, party))
            elif all_work or (is_free and is_harmless(op)):
                self.b.copy(op, self.copies)
            elif all(map(is_scalar, op.result_types)) or not is_harmless(op):
                piece.append(op)
                made.update(op.results)
            else:  # No conditional may yield a window.
                self._piece(piece, party)
                self.b.copy(op, self.copies)
            if not piece:
                made.clear()
        self._piece(piece, party)
        return self[end.operands]

    def _note(self, originals: Sequence[SSAValue], copies: Sequence[Value]) -> None:
        for original, copy in zip(originals, copies, strict=True):
            self.copies[original] = copy.named(original.name_hint or "").ssa

    def _zeros(self, types: Sequence[Attribute]) -> list[Value]:
        b = self.b
        return [b.constant(0, type_) if is_scalar(type_) else b.undefined(type_) for type_ in types]

    def _if_working(self, party: _Party, condition: Value | None = None) -> Value:
        """Whether the condition holds, in an item that has work."""
        condition = party.narrowed(self.b.constant(1, i1) if condition is None else condition)
        return condition if self.sound is None else condition & self.sound.value[0]

    def _piece(self, ops: list[Operation], party: _Party) -> None:
        """Copy ops that hold no barrier, for the items that have work, and empty the list."""
        if not ops:
            return
        b, inside = self.b, {inner for op in ops for inner in (op, *nested_ops(op))}
        kept = [r for op in ops for r in op.results if not inside.issuperset(users(r))]

        def work() -> list[Value]:
            for op in ops:
                b.copy(op, self.copies)
            return self[kept]

        def guarded() -> list[Value]:
            if self.sound is None or not any(map(_may_leave, inside)):
                return work()
            body = b.region([], lambda: [b.constant(1, i1), *work()], check.YieldOp)
            passed, *results = b.emit_all(check.GuardOp(unwrap([failed, *idle]), body))
            self.sound.set([passed])
            return results

        with b.located(ops[0]):
            failed, *idle = self._zeros([i1, *(value.type for value in kept)])
            self._note(kept, b.if_else(self._if_working(party), guarded, lambda: idle))
        ops.clear()

    def _waiting(self, op: Operation, party: _Party) -> Sequence[Value]:
        b = self.b
        match op:
            case par.BarrierOp():
                return b.emit_all(par.BarrierOp())
            case par.AnyOp():
                return [self._any(self._if_working(party, *self[op.operands]))]
            case scf.IfOp():
                return self._split(op, party) if self.facts.diverges(op) else self._as_is(op, party)
            case scf.ForOp() if self.facts.diverges(op):
                return self._voted_for(op, party)
            case scf.WhileOp() if self.facts.diverges(op):
                return self._voted_while(op, party)
            case scf.ForOp() | scf.WhileOp():
                is_wanted = (party.attended and self.sound is None) or _is_fixed(op)
                return self._as_is(op, party) if is_wanted else self._if_wanted(op, party)
        raise error(op, f"a barrier cannot stand in '{op.name}'")

    def _any(self, condition: Value) -> Value:
        return self.b.emit(par.AnyOp(condition.ssa))

    def _as_is(self, op: Operation, party: _Party) -> list[Value]:
        new = op.clone_without_regions(self.copies)
        for old, region in zip(op.regions, new.regions, strict=True):
            if old.blocks:
                self._copy_into(region, old, party)
        return self.b.emit_all(new)

    def _if_wanted(self, loop: scf.ForOp | scf.WhileOp, party: _Party) -> list[Value]:
        """A uniform loop need not end if no item would have come to it, so it is then cut short."""
        wanted = self._any(self._if_working(party)).ssa
        results = self._as_is(loop, _Party(party.members, attended=isinstance(loop, scf.ForOp)))
        copy = self.b.previous
        if isinstance(copy, scf.ForOp):
            b = Builder.before(copy)
            copy.operands[1] = b.select(b.value(wanted), *b.values([copy.ub, copy.lb])).ssa
        else:
            assert isinstance(copy, scf.WhileOp)
            b = Builder.before(test := terminator(copy.before_region))
            test.operands[0] = (b.value(test.operands[0]) & b.value(wanted)).ssa
        return results

    def _copy_into(self, region: Region, old: Region, party: _Party) -> None:
        def body(*arguments: Value) -> list[Value]:
            return self.region(old, arguments, party)

        self.b.region(old.block.arg_types, body, type(terminator(old))).move_blocks(region)

    def _split(self, op: scf.IfOp, party: _Party) -> list[Value]:
        """A branch with no barrier goes first: the other's would have waited for it to end."""
        (holds,), results = self[op.operands], {}
        for region in sorted(op.regions, key=self._waits):
            taken = party.narrowed(holds if region is op.true_region else ~holds)
            results[region] = self.region(region, [], _Party(taken))
        return self._chosen(holds, results[op.true_region], results[op.false_region])

    def _waits(self, region: Region) -> bool:
        return any(op in self.facts.waiting for block in region.blocks for op in block.ops)

    def _chosen(self, holds: Value, new: Sequence[Value], old: Sequence[Value]) -> list[Value]:
        return [self.b.select(holds, *pair) for pair in zip(new, old, strict=True)]

    # In both loops, an item's results are kept apart from the values that it carries. Those go on
    # changing while it idles, and so stay uniform if they were.

    def _voted_for(self, op: scf.ForOp, party: _Party) -> list[Value]:
        (start, stop, step, *initial), count = self[op.operands], len(op.results)

        def test(going: Value, i: Value, *rest: Value) -> list[Value]:
            going = self._if_working(_Party(going), i < stop)
            return [self._any(going), going, i, *rest]

        def turn(going: Value, i: Value, *rest: Value) -> list[Value]:
            carried = self.region(op.body, [i, *rest[:count]], _Party(going, attended=True))
            return [going, i + step, *carried, *self._chosen(going, carried, rest[count:])]

        first = [self._if_working(party), start, *initial, *initial]
        return self.b.while_(first, test, turn)[2 + count :]

    def _voted_while(self, op: scf.WhileOp, party: _Party) -> list[Value]:
        count = len(op.results)

        def test(going: Value, *rest: Value) -> list[Value]:
            holds, *passed = self.region(op.before_region, rest[count:], _Party(going))
            onward = self._if_working(_Party(going), holds)
            return [self._any(onward), onward, *self._chosen(going, passed, rest[:count]), *passed]

        def turn(going: Value, *rest: Value) -> list[Value]:
            carried = self.region(op.after_region, rest[count:], _Party(going, attended=True))
            return [going, *rest[:count], *carried]

        first = [self._if_working(party), *self._zeros(op.result_types), *self[op.operands]]
        return self.b.while_(first, test, turn)[1 : 1 + count]


def _is_fixed(loop: Operation) -> bool:
    return isinstance(loop, scf.ForOp) and None not in map(constant_of, loop.operands[:3])
