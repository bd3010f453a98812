"""The built-in functions that say where a work-item is, and those that order memory."""

from collections.abc import Sequence
from functools import partial

from gpuopt.dialects import simt
from gpuopt.dialects.builder import Value
from gpuopt.dialects.par.groups import MOST_DIMENSIONS
from gpuopt.frontends.opencl.sites import Overload, Site
from gpuopt.frontends.opencl.types import SIZE_T, UINT, VOID

_BEYOND = {
    "global_id": 0,
    "global_size": 1,
    "global_offset": 0,
    "local_id": 0,
    "local_size": 1,
    "group_id": 0,
    "num_groups": 1,
}
"""What each gives for a dimension that does not exist."""


def _query(name: str, site: Site) -> Sequence[Value]:
    b, (dimension,) = site.b, site.values(0)
    answer = b.index(_BEYOND[name])
    for d in range(MOST_DIMENSIONS):
        if dimension.constant in (None, d):
            answer = b.select(dimension.eq(d), site.geometry.query(name, d), answer)
    return [answer.to(SIZE_T.ir)]


def _work_dim(site: Site) -> Sequence[Value]:
    return [site.geometry.query("work_dim", 0).to(UINT.ir)]


def _barrier(site: Site) -> Sequence[Value]:
    site.b.barrier()
    return []


def _fence(site: Site) -> Sequence[Value]:
    site.b.insert(simt.FenceOp())
    return []


OVERLOADS = {
    **{
        f"get_{name}": Overload(
            [UINT], SIZE_T, partial(_query, name), tells_groups=not name.startswith("global")
        )
        for name in _BEYOND
    },
    "get_work_dim": Overload([], UINT, _work_dim),
    "barrier": Overload([UINT], VOID, _barrier, is_pure=False, tells_groups=True),
    **dict.fromkeys(
        ["mem_fence", "read_mem_fence", "write_mem_fence"],
        Overload([UINT], VOID, _fence, is_pure=False),
    ),
}
