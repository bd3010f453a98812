"""The blocks of a region as a graph: its edges, its cycles, and the values that cross it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from xdsl.ir import Block, Operation, Region, SSAValue

from gpuopt.passes.rewriting import error
from gpuopt.passes.upstream.stage import given, segments
from gpuopt.support.graphs import depth_first, is_cycle, strong_components

Units: TypeAlias = Mapping[Block, Sequence[Block]]
"""For each block of a loop, the blocks of the largest inner cycle that it is on, if any."""


class Edge(NamedTuple):
    source: Block
    number: int
    target: Block

    @property
    def passed(self) -> Sequence[SSAValue]:
        end = end_of(self.source)
        if end.name == "cf.cond_br":
            return segments(end)[1 + self.number]
        if end.name != "cf.switch":
            return end.operands
        _, default, others = segments(end)
        if self.number == 0:
            return default
        *earlier, count = given(end, "case_operand_segments").get_values()[: self.number]
        return others[sum(earlier) :][:count]


class Graph:
    """It has the blocks that can be reached, and an `exit` to which each return is an edge."""

    def __init__(self, owner: Operation, region: Region):
        self.entry = region.blocks[0]
        if any(block.last_op is None for block in region.blocks):
            raise error(owner, f"this '{owner.name}' has a block with no ops")
        successors = {block: end_of(block).successors for block in region.blocks}
        reached = set(depth_first(successors, [self.entry])[0])
        self.blocks = [block for block in region.blocks if block in reached]
        returns = [end_of(block) for block in region.blocks if not successors[block]]
        if not returns:
            raise error(owner, f"this '{owner.name}' never ends")
        self.leaving, self.exit = returns[0], Block(arg_types=returns[0].operand_types)
        self.numbers = {block: number for number, block in enumerate([*self.blocks, self.exit])}
        self.out: dict[Block, list[Edge]] = {}
        self.into: dict[Block, list[Edge]] = defaultdict(list)
        for block in self.blocks:
            targets = successors[block] or [self.exit]
            self.out[block] = [Edge(block, *numbered) for numbered in enumerate(targets)]
            for edge in self.out[block]:
                self._verify(edge)
                self.into[edge.target].append(edge)
        self.defined: dict[Block, list[SSAValue]] = {
            block: [*block.args, *(result for op in block.ops for result in op.results)]
            for block in region.blocks
        }
        self.needs: dict[Block, dict[SSAValue, None]] = {
            block: dict.fromkeys(block.args) for block in self.numbers
        }
        """For each block, its arguments and the values of other blocks that are live in it."""
        homes = {value: block for block, values in self.defined.items() for value in values}
        for block in self.blocks:
            made: set[SSAValue] = set(block.args)
            for top in block.ops:
                for op in top.walk():
                    for value in (v for v in op.operands if v in homes and v not in made):
                        self._keep_alive(value, homes[value], block, op)
                made.update(top.results)

    def _verify(self, edge: Edge) -> None:
        """xDSL checks nothing of a branch."""
        end = end_of(edge.source)
        if edge.target is self.entry:
            raise error(end, f"'{end.name}' cannot go to the first block")
        passed, taken = (
            ", ".join(str(value.type) for value in row) for row in (edge.passed, edge.target.args)
        )
        if passed != taken:
            raise error(end, f"'{end.name}' passes ({passed}) where ({taken}) is expected")

    def _keep_alive(self, value: SSAValue, home: Block, block: Block, user: Operation) -> None:
        pending = [block]
        while pending:
            if (here := pending.pop()) is home or here is self.entry:
                raise error(user, f"'{user.name}' op uses a value before its definition")
            if value not in self.needs[here]:
                self.needs[here][value] = None
                pending += (edge.source for edge in self.into[here] if edge.source is not home)

    def units(self, blocks: Sequence[Block], header: Block | None) -> Units:
        """Those of a loop, without its header."""
        inside = set(blocks) - {header}
        graph = {x: [e.target for e in self.out[x] if e.target in inside] for x in blocks}
        parts = [(part, is_cycle(part, graph)) for part in strong_components(graph)]
        return {x: part if loops else () for part, loops in parts for x in part if x in inside}


def end_of(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op
