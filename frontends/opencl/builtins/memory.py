"""The functions that take pointers to arrays: vector loads and stores, atomics and copies."""

from collections.abc import Sequence

from gpuopt.dialects.builder import Value
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import index
from gpuopt.frontends.opencl.builtins.generics import NUMBERS, Build, Generic, Signature
from gpuopt.frontends.opencl.sites import Site
from gpuopt.frontends.opencl.types import FLOAT, INT, LONG, UINT, ULONG, WIDTHS

_ATOMIC = (INT, UINT, LONG, ULONG)
_SHARED = "global/local *T"
_UNSIGNED = {Change.MIN: Change.UMIN, Change.MAX: Change.UMAX}


def _count(site: Site, number: int) -> Value:
    return site.values(number)[0].to(index)


def _load(site: Site, signature: Signature) -> Sequence[Value]:
    width = signature.type.width
    return site.pointer(1).load(_count(site, 0) * width, width)


def _store(site: Site, signature: Signature) -> Sequence[Value]:
    site.pointer(2).store(site.values(0), _count(site, 1) * signature.type.width)
    return []


def _update(change: Change, *, by: int | None = None, negated: bool = False) -> Build:
    def build(site: Site, signature: Signature) -> Sequence[Value]:
        t = signature.type.element
        value = site.values(1)[0] if by is None else site.b.constant(by, t.ir)
        exact = change if t.is_signed else _UNSIGNED.get(change, change)
        return [site.pointer(0).update(exact, -value if negated else value)]

    return build


def _compare_swap(site: Site, signature: Signature) -> Sequence[Value]:
    return [site.pointer(0).compare_swap(site.values(1)[0], site.values(2)[0])]


def _copy(site: Site, signature: Signature) -> Sequence[Value]:
    """The items of a group share the work, and do it at once. A stride is in global memory."""
    b, target, source = site.b, site.pointer(0).padded(), site.pointer(1).padded()
    item, items = b.index(0), b.index(1)
    for dimension in range(3):
        item += site.geometry.query("local_id", dimension) * items
        items *= site.geometry.query("local_size", dimension)
    stride = _count(site, 3) if len(signature.parameters) == 5 else 1
    gathers = signature.form[0].startswith("local")
    with b.for_(item, _count(site, 2), items) as i:
        target.store(source.load(i * stride if gathers else i), i if gathers else i * stride)
    return site.values(len(signature.parameters) - 1)


def _wait(site: Site, signature: Signature) -> Sequence[Value]:
    site.b.barrier()
    return []


def _copies(counts: str) -> Generic:
    ways = ("local *T, global &T", "global *T, local &T")
    forms = " ".join(f"event_t({way}, {counts}, event_t)" for way in ways)
    return Generic(forms, NUMBERS, _copy, tells_groups=True)


def _atomic(form: str, build: Build) -> Generic:
    return Generic(form, _ATOMIC, build, [1])


_ATOMICS = {
    **{
        name: _atomic(f"T({_SHARED}, T)", _update(Change(name)))
        for name in ("add", "min", "max", "and", "or", "xor")
    },
    "sub": _atomic(f"T({_SHARED}, T)", _update(Change.ADD, negated=True)),
    "inc": _atomic(f"T({_SHARED})", _update(Change.ADD, by=1)),
    "dec": _atomic(f"T({_SHARED})", _update(Change.ADD, by=-1)),
    "xchg": Generic(f"T({_SHARED}, T)", (*_ATOMIC, FLOAT), _update(Change.REPLACE), [1]),
    "cmpxchg": _atomic(f"T({_SHARED}, T, T)", _compare_swap),
}

TABLE = {
    **{f"vload{n}": Generic("T(size_t, &S)", NUMBERS, _load, [n]) for n in WIDTHS},
    **{f"vstore{n}": Generic("void(T, size_t, *S)", NUMBERS, _store, [n]) for n in WIDTHS},
    **{f"{prefix}_{name}": f for prefix in ("atomic", "atom") for name, f in _ATOMICS.items()},
    "async_work_group_copy": _copies("size_t"),
    "async_work_group_strided_copy": _copies("size_t, size_t"),
    "wait_group_events": Generic("void(T, &event_t)", [INT], _wait, [1], tells_groups=True),
    "prefetch": Generic("void(global &T, size_t)", NUMBERS, lambda site, signature: []),
}
