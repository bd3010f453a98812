"""Strategies for well-typed programs, which grow from the type that is wanted.

Hypothesis shrinks each choice towards its first option, so the simplest always comes first.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from hypothesis import strategies as st

from . import folds, lists, scalars, terms
from .inputs import INPUTS, edges
from .rules import Rounding
from .signatures import COUNT, DTYPES, ELEMENTS, Function, List, Pair

DEPTH = 4

# Each table of rules, and how often it is chosen at the top level and in the body of a `map`.
TABLES = {
    "maps": (lists.MAPS, 10, 6),
    "arithmetic": (scalars.ARITHMETIC, 3, 12),
    "conversions": (scalars.CONVERSIONS, 1, 3),
    "named folds": (folds.NAMED_FOLDS, 4, 3),
    "parallel folds": (folds.PARALLEL_FOLDS, 4, 1),
    "sequential folds": (folds.SEQUENTIAL_FOLDS, 1, 1),
    "shapes": (lists.SHAPES, 6, 2),
    "lookups": (lists.LOOKUPS, 1, 2),
    "nested maps": (lists.NESTED_MAPS, 2, 0),
    "combinators": (scalars.COMBINATORS, 1, 2),
}

element_types = st.sampled_from([*DTYPES, *ELEMENTS])
value_types = element_types.map(List) | element_types
function_types = st.builds(Function, st.tuples(element_types), element_types)


@dataclass(frozen=True)
class Context:
    rounding: Rounding
    depth: int = DEPTH
    # The names in scope with their types, the innermost first.
    variables: tuple = ()
    # Whether the term runs once for each element of a list, and so must keep its own lists short.
    nested: bool = False

    def deeper(self):
        return replace(self, depth=self.depth - 1)

    def per_element(self):
        """The outermost function on elements has room for arithmetic, however long the chain."""
        return self if self.nested else replace(self, nested=True, depth=max(self.depth, 2))

    def bind(self, type_):
        """A pattern of new names for a type, and the context that has them."""
        if isinstance(type_, Pair):
            return self.bind_all([type_.first, type_.second])
        name = f"v{len(self.variables)}"
        return name, replace(self, variables=((name, type_), *self.variables))

    def bind_all(self, types):
        patterns, context = [], self
        for type_ in types:
            pattern, context = context.bind(type_)
            patterns.append(pattern)
        return tuple(patterns), context

    def names(self, type_):
        return [name for name, other in (*self.variables, *INPUTS.items()) if other == type_]


def _gives(rule, type_):
    """Whether a rule has this result, or this type once it has its first arguments."""
    if not isinstance(type_, Function):
        return rule.type.result == type_
    remaining = rule.type.parameters[-len(type_.parameters) :]
    return Function(remaining, rule.type.result) == type_


@cache
def _candidates(table, type_, rounding):
    """Grouped by name, so that a rule is no likelier for having many instances."""
    groups = {}
    for rule in TABLES[table][0]:
        if rule.rounding in (None, rounding) and _gives(rule, type_):
            groups.setdefault(rule.name, []).append(rule)
    return list(groups.values())


def _pick(draw, options):
    return draw(st.sampled_from(options))


@st.composite
def expressions(draw, type_, context):
    if context.depth <= 0:
        return _leaf(draw, type_, context)
    forms = [_leaf] * (2 * (DEPTH - context.depth) or 1)
    if isinstance(type_, Function):
        forms += [_lambda] * 16
    for table, (_, *weights) in TABLES.items():
        if _candidates(table, type_, context.rounding):
            forms += [table] * weights[context.nested]
    if type_ != COUNT:
        forms += [_if, _if, _let, _let]
    if type_ == "Bool":
        forms += [_connective] * 3
    if any(isinstance(t, Function) and t.result == type_ for _, t in context.variables):
        forms += [_local_call] * 8
    form = _pick(draw, forms)
    if form in TABLES:
        return _call(draw, form, type_, context.deeper())
    return form(draw, type_, context.deeper())


def _leaf(draw, type_, context):
    match type_:
        case Function():
            if names := context.names(type_):
                return terms.variable(_pick(draw, names))
            return _lambda(draw, type_, replace(context, depth=-1))
        case Pair(first, second):
            return terms.tuple_([_leaf(draw, first, context), _leaf(draw, second, context)])
        case List():
            whole = terms.variable(_pick(draw, context.names(type_)))
            if not context.nested:
                return whole
            [window] = [rule for rule in lists.WINDOWS if _gives(rule, type_)]
            return terms.call(window, [whole, _leaf(draw, "Int", context)])
    return _scalar(draw, type_, context)


def _scalar(draw, type_, context):
    """Mostly a local variable, converted if need be, so that functions use their parameters."""
    if type_ == COUNT:
        return terms.literal(COUNT, _pick(draw, [1, 0, 2, 3, 5, -1]))
    local = [(name, other) for name, other in context.variables if other in DTYPES][:4]
    source = _pick(draw, ["literal", "input", *local * 4])
    if source == "literal":
        plain = [] if type_ == "Bool" else [1, 0, 2, 3, 7, -4, 16, 100]
        return terms.literal(type_, _pick(draw, plain + edges(type_).tolist()))
    if source == "input":
        return terms.variable(context.names(type_)[-1])
    name, other = source
    if other == type_:
        return terms.variable(name)
    conversions = [rule for rule in scalars.CONVERSIONS if rule.type == Function((other,), type_)]
    return terms.call(_pick(draw, conversions), [terms.variable(name)])


def _call(draw, table, type_, context):
    rule = _pick(draw, _pick(draw, _candidates(table, type_, context.rounding)))

    def argument(parameter):
        if table == "lookups" and isinstance(parameter, List) and context.nested:
            return terms.variable(_pick(draw, context.names(parameter)))
        if isinstance(parameter, Function) and not rule.few_calls:
            return draw(expressions(parameter, context.per_element()))
        return draw(expressions(parameter, context))

    parameters = rule.type.parameters
    if not isinstance(type_, Function):
        return terms.call(rule, list(map(argument, parameters)))
    has_section = terms.infix(rule) and len(parameters) == 2 and parameters[:1] == type_.parameters
    if has_section and draw(st.booleans()):
        return terms.right_section(rule, argument(parameters[1]))
    return terms.partial_call(rule, list(map(argument, parameters[: -len(type_.parameters)])))


def _lambda(draw, type_, context):
    patterns, inner = context.bind_all(type_.parameters)
    # A lambda costs no depth, or few bodies would have room for a reduction of their own.
    body = draw(expressions(type_.result, replace(inner, depth=context.depth + 1)))
    return terms.lambda_(patterns, body)


def _local_call(draw, type_, context):
    functions = [
        (n, t) for n, t in context.variables if isinstance(t, Function) and t.result == type_
    ]
    name, function = _pick(draw, functions)
    arguments = [draw(expressions(parameter, context)) for parameter in function.parameters]
    return terms.apply(terms.variable(name), arguments)


def _if(draw, type_, context):
    return terms.if_(*(draw(expressions(part, context)) for part in ("Bool", type_, type_)))


def _connective(draw, type_, context):
    connective = _pick(draw, [terms.and_, terms.or_])
    return connective(draw(expressions(type_, context)), draw(expressions(type_, context)))


def _binding(draw, context):
    type_ = draw(value_types | function_types)
    # A function with a name may be called from anywhere, so it must be cheap.
    if not isinstance(type_, Function):
        value = draw(expressions(type_, context))
    elif draw(st.booleans()):
        # A polymorphic binding is evaluated once for each type that it is used at, so if
        # `const (div 1 0)` were left polymorphic and unused, not even a strict device would fault.
        value = terms.annotated(draw(expressions(type_, context.per_element())), type_)
    else:
        value = _lambda(draw, type_, context.per_element().deeper())
    pattern, inner = context.bind(type_)
    return pattern, value, inner


def _let(draw, type_, context):
    pattern, value, inner = _binding(draw, context)
    return terms.let(pattern, value, draw(expressions(type_, inner)))


@dataclass(frozen=True)
class Program:
    text: str
    inputs: tuple
    body: terms.Term


def assemble(bindings, result):
    body = result
    for pattern, value in reversed(bindings):
        body = terms.let(pattern, value, body)
    words = set(re.findall(r"\w+", body.text))
    # A `let` needs at least one binding.
    inputs = tuple(name for name in INPUTS if name in words) or ("int",)
    helpers = sorted(body.helpers)
    pragmas = [
        f"{{-# ASSOCIATIVE {folds.ASSERTED[h]} #-}}\n" for h in helpers if h in folds.ASSERTED
    ]
    declarations = [
        *(f"{name} :: {INPUTS[name]}" for name in inputs),
        *helpers,
        *(f"{terms.spell_pattern(pattern)} = {value.text}" for pattern, value in bindings),
    ]
    text = "".join(pragmas) + "let " + ",\n    ".join(declarations) + f"\nin {result.text}"
    return Program(text, inputs, body)


@st.composite
def programs(draw):
    context, bindings = Context(draw(st.sampled_from(Rounding))), []
    for _ in range(_pick(draw, [0, 0, 1, 2])):
        pattern, value, inner = _binding(draw, replace(context, depth=DEPTH - 2))
        bindings.append((pattern, value))
        context = replace(inner, depth=DEPTH)
    results = draw(
        st.lists(value_types.flatmap(lambda t: expressions(t, context)), min_size=1, max_size=3)
    )
    return assemble(bindings, results[0] if len(results) == 1 else terms.tuple_(results))
