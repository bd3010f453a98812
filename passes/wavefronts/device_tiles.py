"""An antidiagonal wavefront as one launch for each wave of rectangular tiles.

A work-group copies its tile of each stencil into local memory, computes there, and copies back
what was written. All its items copy, to have many accesses in flight; `relay` does the computing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.simt import WARP
from gpuopt.dialects.types import i32
from gpuopt.passes.wavefronts.accesses import Untiled
from gpuopt.passes.wavefronts.relay import Relay, Shape
from gpuopt.passes.wavefronts.staging import RUN, Crew, Frame, Part, Staged, whole_runs
from gpuopt.passes.wavefronts.stencils import Region, Stencil, Stencils
from gpuopt.passes.wavefronts.waves import antidiagonals, beside

LARGEST = Shape(lanes=WARP, rows=4, columns=RUN, width=128)
_MOST_ITEMS = 256
_NARROWEST = 16
_SPARE_BYTES = 256
"""Of local memory, for what later passes and the driver add."""


@dataclass(frozen=True)
class Plan:
    """The largest tiles that fit, and which stencils they stage."""

    stencils: Stencils
    shape: Shape
    items: int
    read: list[Stencil]

    @staticmethod
    def within(stencils: Stencils, threads: int, local_bytes: int) -> "Plan":
        items = 1 << min(threads, _MOST_ITEMS).bit_length() - 1
        for staged in (stencils.read, []):
            for shape in _shapes(stencils.op, items):
                plan = Plan(stencils, shape, items, staged)
                if (
                    sum(frame.bytes for frame in plan.frames().values()) + _SPARE_BYTES
                    <= local_bytes
                ):
                    return plan
        raise Untiled("no tile of it fits a work-group of this device")

    def frames(self) -> dict[Stencil, Frame]:
        owners = (s for s in (*self.stencils.written, *self.read) if s not in self.guests())
        return {s: Frame.around(s, self.shape.height, self.shape.width) for s in owners}

    def guests(self) -> dict[Stencil, Stencil]:
        """An input that each point reads just its own element of may lie where an output will."""
        hosts = [stencil for stencil in self.stencils.written if not stencil.needs_old]
        found = {}
        for guest in (
            s for s in self.read if s.down.terms and s.across.terms and not any(s.margins)
        ):
            if host := next((host for host in hosts if host.element == guest.element), None):
                hosts.remove(host)
                found[guest] = host
        return found


def _shapes(op: par.WavefrontOp, items: int) -> Iterator[Shape]:
    """From the largest, or the one that is asked for, to the smallest."""
    height, width = map(int, op.tile.get_values()) if op.tile else (LARGEST.height, LARGEST.width)
    lanes, widest = min(LARGEST.lanes, items), min(LARGEST.width, items // 2)
    rows = max(min(height // lanes, LARGEST.rows), 1)
    shape = replace(LARGEST, lanes=lanes, rows=rows, width=min(whole_runs(width), widest))
    while widest >= _NARROWEST:
        yield shape
        if shape.rows > 1 and shape.height >= shape.width:
            shape = replace(shape, rows=shape.rows // 2)
        elif shape.width > _NARROWEST:
            shape = replace(shape, width=whole_runs(shape.width // 2))
        else:
            return


def device_tiles(b: Builder, plan: Plan, *, warps: bool) -> None:
    op, shape = plan.stencils.op, plan.shape
    rows, columns = b.values(op.operands)
    arrays = {s: plan.stencils.region(b, s) for s in (*plan.stencils.written, *plan.read)}
    down = b.ceil_div(b.max(rows, 0), shape.height)
    across = b.ceil_div(b.max(columns, 0), shape.width)
    with antidiagonals(b, down, across) as wave:
        follows = wave.number > 0 if warps else None
        with beside(b, op), b.groups([wave.count], [plan.items]) as ((tile,), (item,)):
            _run_tile(b, plan, arrays, wave.point(tile), item, follows)


def _run_tile(
    b: Builder,
    plan: Plan,
    arrays: Mapping[Stencil, Region],
    tile: tuple[Value, Value],
    item: Value,
    follows: Value | None,
) -> None:
    """`follows` is given on CUDA, and says whether there was a wave before."""
    op, shape = plan.stencils.op, plan.shape
    (rows, columns), (row, column) = b.values(op.operands), tile
    top, left = row * shape.height, column * shape.width
    height, width = b.min(rows - top, shape.height), b.min(columns - left, shape.width)
    crew = Crew(b, item.to(i32), plan.items, height.to(i32), width.to(i32))
    staged = {s: Staged(b.local(f.element, f.size), f) for s, f in plan.frames().items()}
    staged |= {guest: staged[host] for guest, host in plan.guests().items()}
    arrays = {stencil: _narrowed(b, array).from_(top, left) for stencil, array in arrays.items()}

    def pick_up(stencils: Sequence[Stencil]) -> list[Callable[[], None]]:
        return [crew.pick_up(arrays[s], staged[s], p) for s in stencils for p in _inputs(plan, s)]

    in_flight = pick_up(plan.read)
    if follows is not None:  # What no wave writes was fetched while the wave before still ran.
        b.insert(simt.AwaitPreviousOp(follows.ssa))
    for put_down in in_flight + pick_up(plan.stencils.written):
        put_down()
    b.barrier()
    Relay(crew, op, shape, staged, (top, left), shuffles=follows is not None).run()
    b.barrier()
    for stencil in plan.stencils.written:
        crew.write_back(staged[stencil], arrays[stencil], _interior(plan, stencil))


def _narrowed(b: Builder, array: Region) -> Region:
    """The steps fit in 32 bits, and saying so makes an address one instruction."""
    down, across = (b.index(step.to(i32)) for step in (array.down, array.across))
    return array._replace(down=down, across=across)


def _interior(plan: Plan, stencil: Stencil) -> Part:
    rows = range(plan.shape.height if stencil.down.terms else 1)
    columns = range(plan.shape.width if stencil.across.terms else 1)
    looks_on = stencil.margins.bottom or stencil.margins.right
    return Part(rows, columns, bool(stencil.certain) and not looks_on)


def _inputs(plan: Plan, stencil: Stencil) -> list[Part]:
    """The margins, and the rest unless the tile overwrites it unread."""
    top, left, bottom, right = stencil.margins
    inside = _interior(plan, stencil)
    height, width = inside.rows.stop, inside.columns.stop
    across = range(-left, width + right)
    parts = [
        Part(range(-top, 0), across, False),
        Part(range(height, height + bottom), across, False),
        Part(inside.rows, range(-left, 0), False),
        Part(inside.rows, range(width, width + right), False),
    ]
    if stencil.needs_old:
        parts.append(inside)
    return [part for part in parts if part.rows and part.columns]
