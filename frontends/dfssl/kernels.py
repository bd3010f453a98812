"""Ranges, containers and kernels. A call of a kernel is a `par.task` around its launch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl import signatures, spans
from gpuopt.frontends.dfssl.buffers import as_view
from gpuopt.frontends.dfssl.containers import Compiled, read_kernels
from gpuopt.frontends.dfssl.conversions import as_integer, as_text, value_of
from gpuopt.frontends.dfssl.spans import Direction
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.values import NONE, Items, Numeric, Routine, Staged, constant
from gpuopt.frontends.dfssl.views import Span, View
from gpuopt.frontends.opencl import lowering
from gpuopt.frontends.opencl.lowering.launch import MOST_ITEMS
from gpuopt.support.paths import is_path
from gpuopt.support.spelling import did_you_mean

_MOST_IN_ALL = 2**62


@dataclass(frozen=True)
class Range(Staged):
    sizes: tuple[Numeric, ...]
    counts: tuple[Numeric, ...]

    def __str__(self) -> str:
        return f"a Range{len(self.sizes)}D"


@builtin("Range1D")
def _range_1d(s: Stager, local: Staged, groups: Staged) -> Range:
    size = as_integer(s.b, local, "the size of a work-group")
    return Range((size,), (as_integer(s.b, groups, "the number of work-groups"),))


@builtin("Range2D")
def _range_2d(s: Stager, x: Staged, y: Staged) -> Range:
    return _combined(s, x, y)


@builtin("Range3D")
def _range_3d(s: Stager, x: Staged, y: Staged, z: Staged) -> Range:
    return _combined(s, x, y, z)


def _combined(s: Stager, *axes: Staged) -> Range:
    sizes: tuple[Numeric, ...] = ()
    counts: tuple[Numeric, ...] = ()
    for axis in axes:
        if not isinstance(axis, Range) or len(axis.sizes) != 1:
            raise s.error(f"each dimension must be a Range1D, not {axis}")
        sizes, counts = sizes + axis.sizes, counts + axis.counts
    return Range(sizes, counts)


@dataclass(frozen=True)
class Container(Staged):
    noun = "a KernelContainer"
    path: str
    kernels: tuple[Compiled, ...]


@builtin("KernelContainer")
def _container(
    s: Stager, path: Staged, *, defines: Staged = NONE, include_dirs: Staged = NONE
) -> Container:
    file = os.path.join(s.folder, as_text(s.b, path, "the path of a KernelContainer"))
    if not is_path(file):
        raise s.error(f"{file!r} is not a path")
    macros = tuple(_texts(s, defines))
    folders = tuple(os.path.join(s.folder, folder) for folder in _texts(s, include_dirs))
    known = s.program.memo.get(key := (Container, os.path.realpath(file), macros, folders))
    if not isinstance(known, Container):
        kernels = read_kernels(file, macros, folders, s.position)
        known = s.program.memo[key] = Container(file, kernels)
    return known


def _texts(s: Stager, option: Staged) -> list[str]:
    given = option.items if isinstance(option, Items) else [option] * (option != NONE)
    return [as_text(s.b, x, "in a program, each definition or folder") for x in given]


@dataclass(frozen=True)
class Prototype(Routine):
    noun = "a Kernel with no directions"
    compiled: Compiled


@dataclass(frozen=True)
class Kernel(Routine):
    compiled: Compiled
    directions: tuple[Direction, ...]
    range: Range | None = None

    def __str__(self) -> str:
        return f"the kernel '{self.compiled.name}'"


@builtin("Kernel")
def _kernel(s: Stager, container: Staged, name: Staged) -> Prototype:
    if not isinstance(container, Container):
        raise s.error(f"a Kernel comes from a KernelContainer, not from {container}")
    wanted, known = as_text(s.b, name, "a kernel's name"), {k.name: k for k in container.kernels}
    if wanted not in known:
        hint = did_you_mean(wanted, known)
        raise s.error(f"there is no kernel '{wanted}' in {container.path}{hint}")
    return Prototype(known[wanted])


@builtin("__call__", of=Prototype)
def _directed(s: Stager, kernel: Prototype, *directions: Staged) -> Kernel:
    return Kernel(kernel.compiled, spans.as_directions(s, directions))


@builtin("using", "with_default_range", of=Kernel)
def _using(s: Stager, kernel: Kernel, range: Staged) -> Kernel:
    if not isinstance(range, Range):
        raise s.error(f"expected a range such as Range1D(32, 4), not {range}")
    return replace(kernel, range=range)


@builtin("__call__", of=Kernel)
def _launch(s: Stager, kernel: Kernel, *given: Staged) -> Staged:
    if len(given) == 1 and isinstance(given[0], Range):
        return _using(s, kernel, given[0])
    b, function = s.b, kernel.compiled.function
    signatures.require_match(s, function, given)
    if len(kernel.directions) != len(given):
        raise s.error(
            f"{kernel} has {len(given)} parameters but {len(kernel.directions)} directions"
        )
    grid = _grid(s, kernel)
    arguments: list[lowering.Argument] = []
    ranges = []
    for number, (parameter, argument) in enumerate(zip(function.parameters, given, strict=True)):
        if signatures.takes_buffer(parameter.type):
            view, span = _declared(s, kernel, number, argument)
            ranges.append(spans.as_range(b, view, span))
            length, start = value_of(b, span.length), value_of(b, span.start)
            arguments.append(lowering.Buffer(view.handle.value, length, start, is_part=True))
        else:
            arguments.append(signatures.passed(s, parameter.type, argument))
    with b.task(ranges):
        lowering.launch(b, function, arguments, grid, at=s.position)
    return NONE


def _declared(s: Stager, kernel: Kernel, number: int, argument: Staged) -> tuple[View, Span]:
    """A kernel's span is never a tile, and writes only if the kernel does."""
    title, direction = s.title(number), kernel.directions[number]
    writes = kernel.compiled.usages[number].is_written
    if writes and not direction.writes:
        name = kernel.compiled.function.parameters[number].name
        raise s.error(f"{kernel} writes its parameter '{name}', which is declared as In")
    view = as_view(s, argument, title, writes=writes)
    span = Span(constant(writes), view.start, spans.declared(s.b, view, direction).length)
    spans.require_within(s, view, span, title)
    if writes:
        s.version.written |= view.handle.type.origins
    return view, span


def _grid(s: Stager, kernel: Kernel) -> lowering.Grid:
    if kernel.range is None:
        advice = "call it with .using(range), or give it one with .with_default_range(range)"
        raise s.error(f"{kernel} has no default range; {advice}")
    b = s.b
    sizes = [value_of(b, size) for size in kernel.range.sizes]
    counts = [value_of(b, count) for count in kernel.range.counts]
    items, room = b.index(1), b.index(_MOST_IN_ALL)
    for size, count in zip(sizes, counts, strict=True):
        b.check(b.in_range(size - 1, MOST_ITEMS), "a work-group cannot have {0} items", size)
        items *= size
        b.check(items <= MOST_ITEMS, "a work-group cannot have {0} items", items)
        room //= b.max(size, 1)
        b.check(b.in_range(count, room + 1), "a range cannot have {0} work-groups", count)
        room //= b.max(count, 1)
    if required := kernel.compiled.function.required_size:
        _require_sizes(s, kernel, required, sizes)
    return lowering.Grid(counts, sizes)


def _require_sizes(
    s: Stager, kernel: Kernel, required: Sequence[int], sizes: Sequence[Value]
) -> None:
    padded = [*sizes, *[s.b.index(1)] * (len(required) - len(sizes))]
    for wanted, size in zip(required, padded, strict=True):
        message = f"{kernel} has reqd_work_group_size{tuple(required)}, but is given the size {{0}}"
        s.b.check(size.eq(wanted), message, size)
