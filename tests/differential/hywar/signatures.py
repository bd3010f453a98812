"""The types that generated programs use, and signatures in Haskell's notation."""

import ast
import re
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Pair:
    first: object
    second: object

    def __str__(self):
        return f"({self.first}, {self.second})"


@dataclass(frozen=True)
class List:
    element: object

    def __str__(self):
        return f"[{self.element}]"


@dataclass(frozen=True)
class Function:
    parameters: tuple
    result: object

    def __str__(self):
        return f"({' -> '.join(map(str, (*self.parameters, self.result)))})"


DTYPES = {
    "Int": np.int32,
    "Int64": np.int64,
    "Float": np.float32,
    "Double": np.float64,
    "Bool": np.bool_,
}
INTEGERS = ["Int", "Int64"]
FLOATS = ["Float", "Double"]
INTEGER_PAIRS = [Pair(integer, integer) for integer in INTEGERS]
MIXED_PAIRS = [Pair("Float", "Int64"), Pair("Bool", "Double"), Pair(INTEGER_PAIRS[0], "Bool")]
ELEMENTS = [*DTYPES, *INTEGER_PAIRS, *MIXED_PAIRS]

# An Int that is safe as the length of a new list, being tiny or no longer than an existing one.
COUNT = "Count"

# A type variable's letter says what it ranges over.
CLASSES = {
    **dict.fromkeys("abc", ELEMENTS),
    **dict.fromkeys("ij", INTEGERS),
    **dict.fromkeys("fg", FLOATS),
    "n": INTEGERS + FLOATS,
    "s": list(DTYPES),
    "d": [*INTEGERS, "Bool", *INTEGER_PAIRS],
}


def variables(*types):
    return sorted(set(re.findall(r"\b[a-z]\b", " ".join(map(str, types)))))


def parse(signature):
    """Python's parser reads a signature, once its arrows are a chain of comparisons."""

    def read(node):
        match node:
            case ast.Name(name):
                return name
            case ast.Tuple([first, second]):
                return Pair(read(first), read(second))
            case ast.List([element]):
                return List(read(element))
            case ast.Compare(first, _, [*middle, last]):
                return Function(tuple(map(read, [first, *middle])), read(last))
        raise ValueError(f"not a signature: {signature}")

    return read(ast.parse(signature.replace("->", ">"), mode="eval").body)


def instances(generic):
    """Each way to fill in a type's variables that uses only the pairs of `ELEMENTS`."""
    names = variables(generic)
    for types in product(*(CLASSES[name] for name in names)):
        if instance := _substitute(generic, dict(zip(names, types, strict=True))):
            yield instance


def _substitute(generic, types):
    match generic:
        case Pair(first, second):
            pair = Pair(_substitute(first, types), _substitute(second, types))
            return pair if pair in ELEMENTS else None
        case List(element):
            element = _substitute(element, types)
            return element and List(element)
        case Function(parameters, result):
            parts = [_substitute(part, types) for part in (*parameters, result)]
            return Function(tuple(parts[:-1]), parts[-1]) if all(parts) else None
    return types.get(generic, generic)


def spell(type_):
    return str(type_).replace(COUNT, "Int")


def dtype(type_):
    """The NumPy type of a scalar, or of the elements of a list of scalars."""
    return DTYPES[spell(type_.element if isinstance(type_, List) else type_)]
