"""A rule is one Hywar function at one type, with its meaning in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial

from .signatures import Function, dtype, instances, parse, spell, variables
from .values import branch, constant, gather


class Rounding(Enum):
    """Which float operations a program may round in.

    A device may fuse a product with a sum that uses it, and a quotient may become a product. No
    program rounds in both kinds, so fusing never changes a result, and comparison can be exact.
    """

    SUMS = "sums"
    PRODUCTS = "products"


@dataclass
class Faults:
    """Records that a run faulted. The run goes on, with a stand-in for each missing value."""

    stand_in: int
    occurred: bool = False


@dataclass(frozen=True)
class Rule:
    name: str
    text: str
    type: Function
    meaning: Callable
    # The lanes in which these arguments are a fault. The meaning never sees them.
    faults: Callable | None = None
    rounding: Rounding | None = None
    # The top-level definitions that the text needs.
    helpers: tuple = ()
    # Whether a function argument is called so seldom that it may work on long lists.
    few_calls: bool = False

    def apply(self, faults, *arguments):
        if self.faults is None or not (faulty := self.faults(*arguments)).any():
            return self.meaning(*arguments)
        faults.occurred = True
        return branch(
            faulty,
            lambda lanes: constant(self.type.result, faults.stand_in, len(lanes)),
            lambda lanes: self.meaning(*gather(arguments, lanes)),
        )


def rule(text, signature, meaning, **options):
    """The rules for each instance of a signature.

    If the arguments do not decide the type of the result, the text is annotated, and the meaning
    takes the result's NumPy type first.
    """
    generic = parse(signature)
    if variables(generic) == variables(*generic.parameters):
        return [Rule(text, text, type_, meaning, **options) for type_ in instances(generic)]
    return [
        Rule(text, f"({text} :: {spell(t)})", t, partial(meaning, dtype(t.result)), **options)
        for t in instances(generic)
    ]
