"""Computing a loop's values somewhere else, for any of its iterations."""

from collections.abc import Iterable, Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import inputs_of
from gpuopt.passes.rewriting import defined_in


class Point:
    """One iteration of a nest. Only the ops that a wanted value needs are copied, each once."""

    def __init__(self, b: Builder, nest: Operation, known: Mapping[SSAValue, Value]):
        self.b, self.nest = b, nest
        self.copies = {old: new.ssa for old, new in known.items()}

    def __getitem__(self, value: SSAValue) -> Value:
        if value not in self.copies and defined_in(value, self.nest):
            assert isinstance(value.owner, Operation)
            self.values(inputs_of(value.owner))
            self.b.copy(value.owner, self.copies)
        return self.b.value(self.copies.get(value, value))

    def values(self, values: Iterable[SSAValue]) -> list[Value]:
        return [self[value] for value in values]

    def run(self, ops: Sequence[Operation]) -> None:
        """Copy ops that have effects. What they need from before them is read first."""
        own = {result for op in ops for result in op.results}
        self.values(value for op in ops for value in inputs_of(op) if value not in own)
        for op in ops:
            if not (op.results and op.results[0] in self.copies):
                self.b.copy(op, self.copies)
