from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.regions import free_values
from gpuopt.passes.analysis.footprints import MAY_WAIT, Footprints
from gpuopt.passes.cpu.work import work_of_iteration
from gpuopt.passes.gpu.nests import inner_loops
from gpuopt.passes.rewriting import contains, defined_in, erase, find, remark, replace
from gpuopt.passes.tasks.scopes import dissolve
from gpuopt.passes.utils.symbols import Functions, references
from gpuopt.passes.utils.updates import needs_no_atomic
from gpuopt.support.graphs import depth_first

_GUESSED_TRIPS = 32


@dataclass(frozen=True)
class GuardOffloads(ModulePass):
    """Keep a host version of each kernel that tasks have made, if it cannot always be launched.

    Only one task at a time may move buffers, so those that launch kernels run in order, and wait
    for the others, unless any of them might be waiting in turn. With `by_cost`, tasks stay as they
    are, and the runtime weighs the loop's size against moving its data.

        par.for %n on device { ... }

    becomes

        %there = place.offload cost %n, %ops (%xs)
        scf.if %there { par.for %n on device { ... } } else { par.for %n on host { ... } }
    """

    name = "guard-offloads"

    by_cost: bool = False
    """Whether a loop that is too small to repay its transfers stays on the host."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        loops = [loop for loop in find(op, par.Loop) if loop.attributes.pop(place.ANYWHERE, None)]
        if not (loops := [loop for loop in loops if loop.on_device]):
            return
        functions = Functions(op)
        footprints = Footprints(functions)
        for spawn in self._launching(functions, loops):
            if not footprints.of(spawn, without=loops).does & MAY_WAIT:
                dissolve(spawn)
        inside = {spawn for loop in loops for spawn in find(loop, par.SpawnOp)}
        spawns, pins = set(find(op, par.SpawnOp)) - inside, contains(op, place.PinOp)
        wait = not any(footprints.of(spawn).does & MAY_WAIT for spawn in spawns)
        for loop in loops:
            if self.by_cost:
                remark(loop, "its size, and where its data is, decide whether it goes there")
            elif not wait:
                remark(loop, "runs on the CPU while other tasks do: they may be waiting for it")
            if self.by_cost or spawns or pins:
                self._guard(loop, wait=wait, pins=pins)
            else:
                _fit_for_kernel(loop)

    def _launching(self, functions: Functions, loops: list[par.Loop]) -> list[par.SpawnOp]:
        spawns = find(functions.module, par.SpawnOp)
        if self.by_cost:
            return [spawn for spawn in spawns if any(loop.parent_op() is spawn for loop in loops)]
        graph = functions.call_graph()

        def launches(root: Operation) -> bool:
            reached = map(functions.__getitem__, depth_first(graph, references(root))[0])
            return any(op.is_ancestor(loop) for op in (root, *reached) for loop in loops)

        return list(filter(launches, spawns))

    def _guard(self, loop: par.Loop, *, wait: bool, pins: bool) -> None:
        b, used = Builder.before(loop), free_values(*loop.regions)
        outside = [value.owner for value in used if isinstance(value.owner, place.AcquireOp)]
        handles = (*used, *(acquire.buffer for acquire in outside))
        buffers = list(dict.fromkeys(v for v in handles if isinstance(v.type, place.BufferType)))
        cost = unwrap(_size_of_nest(b, loop)) if self.by_cost else []
        there = b.emit(place.OffloadOp(cost, buffers, wait=wait))

        def version(space: Space) -> list[Value]:
            mapping: dict[SSAValue, SSAValue] = {}
            copies = [b.insert(old.clone(mapping)) for old in (*outside, loop)]
            for new in (op for copy in copies for op in copy.walk()):
                if isinstance(new, (par.Loop, place.AcquireOp)) and new.space is not None:
                    new.space = place.SpaceAttr(space)
            if space is Space.DEVICE:
                _fit_for_kernel(copies[-1])
                if pins:
                    acquires = (*outside, *find(loop, place.AcquireOp))
                    written = (a.buffer for a in acquires if a.access.data is not Access.READ)
                    b.insert(place.ReturnPinnedOp(list(dict.fromkeys(written))))
            return b.values(copies[-1].results)

        results = b.if_else(there, lambda: version(Space.DEVICE), lambda: version(Space.HOST))
        replace(loop, unwrap(results))
        for acquire in outside:
            if not acquire.result.uses:
                erase(acquire)


def _size_of_nest(b: Builder, nest: par.Loop) -> list[Value]:
    """How many iterations can run at once, and roughly how many ops each takes."""
    width, loop = b.index(1), nest
    while len(inner := inner_loops(loop)) == 1 and not defined_in(inner[0].length, nest):
        width, loop = width * b.value(inner[0].length), inner[0]
    work = work_of_iteration(b, nest, unknown=_GUESSED_TRIPS)
    return [b.value(nest.length) * width, b.max(work // b.max(width, 1), 1)]


def _fit_for_kernel(loop: Operation) -> None:
    tasks: list[par.SpawnOp | par.Scope] = [*find(loop, par.SpawnOp), *find(loop, par.Scope)]
    for task in tasks:
        dissolve(task)
    for update in [op for op in find(loop, par.UpdateOp) if needs_no_atomic(op, loop)]:
        b = Builder.before(update)
        if update.change.data is par.Change.KEEP:
            replace(update, [b.memory(update.memory)[b.value(update.index)].ssa])
        else:
            b.memory(update.memory)[b.value(update.index)] = b.value(update.value)
            erase(update)
