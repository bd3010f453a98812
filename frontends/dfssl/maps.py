"""`buffer.map(f)`: a task with a parallel loop, or a plain loop if the order could show."""

from dataclasses import replace

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block

from gpuopt.dialects import place
from gpuopt.dialects.types import index
from gpuopt.frontends.dfssl import buffers, nonlocals, spans, streams
from gpuopt.frontends.dfssl.closures import close
from gpuopt.frontends.dfssl.conversions import as_number, convert, staged, value_of
from gpuopt.frontends.dfssl.flow import Way
from gpuopt.frontends.dfssl.loops import Loop
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.values import FALSE, NONE, Handle, Numeric, Staged, String
from gpuopt.frontends.dfssl.views import Array, View
from gpuopt.support.remarks import add_remark


@builtin("map", of=View)
@builtin("map", of=Array)
def _map(s: Stager, buffer: View | Array, function: Staged) -> Staged:
    title = s.title(-1)
    view, function = buffers.as_view(s, buffer, title, writes=True), close(function, s.variables)
    spans.require_within(s, view, view.whole, title)
    sources = _sources(s, view, function)
    if isinstance(sources, str):
        add_remark(s.position, f"runs in sequence: {sources}")
        _map_in_order(s, view, function, title)
    else:
        _map_in_parallel(s, view, function, sources)
    return NONE


def _sources(s: Stager, view: View, function: Staged) -> list[View] | str:
    """The buffers that the function reads, or else why its calls must keep their order."""
    block = Block(arg_types=[view.element.ir, index])
    element, number = s.b.values(block.args)

    def trial() -> None:
        s.variables |= streams.for_element(s, streams.for_task(s), number)
        s.call(function, [staged(element, view.element)])

    arm = s.arm(trial, block)
    only_computes = s.program.only_computes(block)
    used = {operand for op in block.walk() for operand in op.operands}
    arm.discard()
    if Way.EXIT in arm.flow.ways or not only_computes:
        return "its function does more than compute a value"
    before, after = map(nonlocals.shared, (s.variables, arm.flow.ways.get(Way.NEXT, s.variables)))
    held = (part for value in before.values() for part in value.walk())
    if before != after or any(isinstance(x, Handle) and x.value.ssa in used for x in held):
        return "its function assigns a nonlocal variable, or reads a buffer through one"
    read = [x for x in function.walk() if isinstance(x, View | String)]
    read = [x for x in read if x.handle.value.ssa in used]
    if len(sources := [x for x in read if isinstance(x, View)]) < len(read):
        return "its function reads a str"
    if any(x.handle.type.origins & view.handle.type.origins for x in sources):
        return "its function may read the buffer that it changes"
    return sources


def _map_in_order(s: Stager, view: View, function: Staged, title: str) -> None:
    stream = streams.for_task(s)

    def turn(number: Numeric) -> None:
        kept = {name: s.variables[name] for name in stream}
        s.variables |= streams.for_element(s, stream, value_of(s.b, number))
        result = s.call(function, [buffers.load(s, view, number, title)])
        buffers.store(s, view, number, _as_element(s, result), title)
        s.variables |= kept

    Loop(s).count(view.length, turn)


def _map_in_parallel(s: Stager, view: View, function: Staged, sources: list[View]) -> None:
    b, stream = s.b, streams.for_task(s)
    reads = {
        (x.handle, span): (x, replace(span, writes=FALSE))
        for x in sources
        for span in x.spans or [x.whole]
    }
    function = spans.granted(b, function, list(reads.values())) if reads else function
    start, length = value_of(b, view.start), value_of(b, view.length)
    with b.task([spans.as_range(b, *pair) for pair in [(view, view.whole), *reads.values()]]):
        memory = buffers.acquire(s, view, (start, length), writes=True)
        with b.parallel_for(length) as i:

            def update() -> None:
                s.variables |= streams.for_element(s, stream, i)
                result = s.call(function, [staged(memory[start + i], view.element)])
                memory[start + i] = value_of(b, convert(b, _as_element(s, result), view.element))

            s.contain(update)
        assert b.previous is not None
        b.previous.attributes[place.ON_DEVICE] = UnitAttr()


def _as_element(s: Stager, result: Staged) -> Numeric:
    role = "the result of map's function"
    return as_number(s.b, s.usable(result, role), role)
