"""Whether two buffers or `memref`s that one op uses may meet, as control flow passes them on."""

from itertools import product

from xdsl.dialects import memref
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.accesses import origin
from gpuopt.passes.analysis.aliases import is_available, may_alias
from gpuopt.passes.analysis.channels import channels, origins, value_in
from gpuopt.passes.rewriting import defined_in

_MOST_PAIRS = 64


def may_coincide(one: SSAValue, other: SSAValue, user: Operation) -> bool:
    """Both are from outside the user. Two that start apart and only trade places never coincide."""
    pairs = [(one, other)]
    for a, b in pairs:
        if a is not b and len(pairs) < _MOST_PAIRS and (sources := _passed_together(a, b)):
            pairs += [pair for pair in sources if pair not in pairs]
        elif any(may_alias(*pair, user) for pair in product(origins(a), origins(b))):
            return True
    return False


def _passed_together(a: SSAValue, b: SSAValue) -> list[tuple[SSAValue, SSAValue]]:
    """What the two were, on each way by which both arrive at once."""
    op = a.owner.parent_op() if isinstance(a.owner, Block) else a.owner
    if op is None or a.owner is not b.owner:
        return []
    slots = [c.sources for value in (a, b) for c in channels(op) if value in c.targets]
    if len(slots) != 2:
        return []
    return [(value_in(first), value_in(second)) for first, second in zip(*slots, strict=True)]


def may_overlap(one: SSAValue, other: SSAValue, loop: Operation) -> bool:
    """Whether two `memref`s or addresses that are used in the loop may show the same element."""
    a, b = origin(one), origin(other)
    if a is b or index in (a.type, b.type):
        return True
    elements, others = (set(map(place.element_of, _sources(memory))) for memory in (a, b))
    if elements.isdisjoint(others) or _is_newer(a, b) or _is_newer(b, a):
        return False
    if isinstance(a.owner, place.AcquireOp) and isinstance(b.owner, place.AcquireOp):
        kinds = {a.owner.kind, b.owner.kind}
        alike = len(kinds) == 1 or None in kinds
        return alike and _may_be_one(b.owner.buffer, a.owner.buffer, loop)
    return True


def _may_be_one(used: SSAValue, other: SSAValue, loop: Operation) -> bool:
    varies = used.type == place.records or defined_in(used, loop) or defined_in(other, loop)
    return may_alias(used, other, loop) and (varies or may_coincide(used, other, loop))


def _is_newer(memory: SSAValue, other: SSAValue) -> bool:
    if isinstance(memory.owner, (memref.AllocaOp, par.LocalOp, place.TableOp)):
        return memory not in _sources(other)
    if not isinstance(memory.owner, place.AcquireOp):
        return False
    birth = memory.owner.buffer.owner
    older = other.owner.buffer if isinstance(other.owner, place.AcquireOp) else other
    return isinstance(birth, place.AllocOp) and is_available(older, birth)


def _sources(memory: SSAValue) -> list[SSAValue]:
    """Itself, and what it may come from through any selections, conditionals, loops and windows."""
    found = [memory]
    for value in found:
        found += [earlier for earlier in map(origin, origins(value)) if earlier not in found]
    return found
