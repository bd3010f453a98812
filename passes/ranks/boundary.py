"""What a distributed entry point takes and returns: this rank's block of each array but text.

The fields of an array of tuples have the same cuts, and a written parameter keeps its own.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from xdsl.dialects import func
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import entries, fa
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.ranks.blocks import Share, SplitArrays, join, positions_of
from gpuopt.passes.rewriting import error, terminator
from gpuopt.support.launches import range_of
from gpuopt.support.signature import Parameter, comes_in_blocks, leaves, outer_parts


class Boundary:
    def __init__(self, entry: func.FuncOp):
        declared = entries.declared_signature(entry)
        assert declared is not None
        self.entry, self.signature = entry, entries.to_signature(declared)
        types = *entry.function_type.inputs, *entry.function_type.outputs
        are_values = all(is_scalar(fa.rank_and_leaf(type_)[1]) for type_ in types)
        if range_of(self.signature) or not are_values or len(entry.body.blocks) > 1:
            why = "it works on memory in place, and only functional arrays can be split"
            raise error(entry, f"'{self.signature.name}' cannot be distributed: {why}")
        self._parameters = [
            (parameter, [entry.args[k] for k in fields])
            for parameter, fields in _arrays_in(self.signature.parameters)
        ]
        self._written: list[Share] = []

    @property
    def arguments(self) -> list[SSAValue]:
        return [argument for _, fields in self._parameters for argument in fields]

    def join_arguments(self, arrays: SplitArrays) -> None:
        if not self._parameters:
            return
        b = Builder(InsertPoint.at_start(self.entry.body.block), self.entry.location)
        uses = {argument: list(argument.uses) for argument in self.arguments}
        counts = [b.length(b.value(fields[0])) for _, fields in self._parameters]
        joined = []
        for (parameter, fields), count, (start, length) in zip(
            self._parameters, counts, positions_of(b, counts), strict=True
        ):
            share = Share(start.ssa, count.ssa, length.ssa)
            self._written += [share] * parameter.written
            joined += [(join(b, field, share), parameter.name) for field in fields]
        for blocks, name in joined:
            arrays.add(b, blocks, uses[blocks.block], name)

    def return_blocks(self, arrays: SplitArrays) -> None:
        end, written = terminator(self.entry.body), iter(self._written)
        b = Builder.before(end)
        for value, fields in _arrays_in(self.signature.returned()):
            first = end.operands[fields[0]]
            if value.written:
                share = next(written)
                old, new = b.value(share.length), arrays.length(b, first)
                complaint = "it has length {0}, but the program gives length {1}"
                message = f"argument '{value.name}' cannot take its final value: {complaint}"
                b.check(old.eq(new), message, old, new)
            else:
                share = arrays.blocks(b, first).share
            for k in fields:
                end.operands[k] = arrays.part(b, end.operands[k], share.start, share.size).ssa


def _arrays_in(values: Sequence[Parameter]) -> Iterator[tuple[Parameter, list[int]]]:
    """Each array that comes in blocks, with the numbers of its leaves among all."""
    numbers = iter(range(sum(len(leaves(value.type)) for value in values)))
    for value in values:
        for part in outer_parts(value.type):
            fields = list(islice(numbers, len(leaves(part))))
            if comes_in_blocks(part):
                yield value, fields
