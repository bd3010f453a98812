"""Whether two buffers that one op uses may be the same, as loops and conditionals pass them on."""

from itertools import product

from xdsl.ir import Block, Operation, SSAValue

from gpuopt.passes.analysis.channels import channels, origins, value_in
from gpuopt.passes.memory.hoist_acquires import may_alias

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
