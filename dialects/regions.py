"""What lies inside regions, and what they use from outside."""

from collections.abc import Iterable, Iterator

from xdsl.ir import Operation, Region, SSAValue


def nested_ops(root: Operation | Region) -> list[Operation]:
    """The ops inside `root`, each before those inside it. Changing the IR leaves the list alone."""
    found: list[Operation] = []

    def visit(regions: Iterable[Region]) -> None:
        for region in regions:
            for block in region.blocks:
                op = block.first_op
                while op is not None:
                    found.append(op)
                    if op.regions:
                        visit(op.regions)
                    op = op.next_op

    visit([root] if isinstance(root, Region) else root.regions)
    return found


def direct_ops(*regions: Region) -> list[Operation]:
    """The ops of the regions, without those inside them. A region may be empty."""
    return [op for region in regions for block in region.blocks for op in block.ops]


def free_values(*regions: Region) -> list[SSAValue]:
    """The values that the regions use but do not define, in order of first use."""
    ops = [op for region in regions for op in nested_ops(region)]
    blocks = [b for r in (*regions, *(r for op in ops for r in op.regions)) for b in r.blocks]
    defined: set[SSAValue] = {result for op in ops for result in op.results}
    defined.update(arg for block in blocks for arg in block.args)
    return list(dict.fromkeys(v for op in ops for v in op.operands if v not in defined))


def are_equivalent(one: Region, other: Region) -> bool:
    """Whether they compute the same in the same way. xDSL's own test ignores results' types."""
    return one.is_structurally_equivalent(other) and all(
        a.result_types == b.result_types
        for a, b in zip(nested_ops(one), nested_ops(other), strict=True)
    )


def inputs_of(op: Operation) -> list[SSAValue]:
    """Its operands, and what its regions use from outside."""
    return [*op.operands, *free_values(*op.regions)]


def outwards(op: Operation | None, limit: Operation | None = None) -> Iterator[Operation]:
    """The op, and then those around it that lie within the limit."""
    while op is not None and op is not limit:
        yield op
        op = op.parent_op()
