"""The entry points: the program itself, and its top-level functions that Python can call.

An exported function cannot be a closure inside the program. So it, and each top-level binding that
it needs, is *hoisted*: it becomes one function of the module, which the program calls too, and
which takes the top-level values that it uses as further parameters.
"""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.hywar import syntax, types
from gpuopt.frontends.hywar.checker import blaming
from gpuopt.frontends.hywar.lowering.expressions import Lowering
from gpuopt.frontends.hywar.lowering.functions import Function, Term, apply, to_term, to_value
from gpuopt.frontends.hywar.lowering.instances import Instance
from gpuopt.frontends.hywar.syntax import Binding, Group, Name, Variable
from gpuopt.support.remarks import add_remark

MAX_EXPORT_VALUES = 64
"""Each export computes the top-level values that it needs, so this keeps the module linear."""

_LARGEST_LETREC = 8
"""Each function of an `fn.letrec` takes all the others, so a larger group is hoisted too."""


def lower(program: syntax.Program) -> ModuleOp:
    module = ModuleOp([])
    _Module(program, Builder.for_module(module)).build()
    return module


@dataclass
class _Needs:
    """What a top-level group takes from around it."""

    captures: list[Variable]
    """The inputs and values that it reads, itself or in the functions that it calls."""
    inputs: set[Variable]
    values: set[Group]
    """With `inputs`, all that it takes to compute the captures."""


def _is_value(group: Group) -> bool:
    """Whether it is computed once, where it is bound, rather than at each call."""
    return not (group.recursive or group.generic_in or any(v.arity for v in group.variables))


class _Module:
    def __init__(self, program: syntax.Program, b: Builder) -> None:
        self._program, self._b, self._lowering = program, b, Lowering(b)
        self._groups = {group: n for n, group in enumerate(program.declarations.groups)}
        self._owners = {variable: group for group in self._groups for variable in group.variables}
        self._definitions = {each.pattern: each.value for each in program.declarations.bindings}
        self._needs: dict[Group, _Needs] = {}
        """Of the groups that are within the limit."""
        for group in self._groups:
            self._find_needs(group)
        self._exports = [v for v in self._owners if self._is_exported(v)]
        large = [group for group in self._needs if len(group.bindings) > _LARGEST_LETREC]
        self._hoisted = self._needed_by([*large, *(self._owners[v] for v in self._exports)])
        self._numbers: dict[Instance, int] = {}
        self._unbuilt: deque[Instance] = deque()
        self._building: Instance | None = None
        self._direct = {variable for variable in self._exports if self._needs_no_wrapper(variable)}
        """The exports whose hoisted function is already what callers should see."""

    def build(self) -> None:
        for group in self._hoisted:
            if not _is_value(group):
                self._lowering.providers.update(dict.fromkeys(group.variables, self._use))
        self._build_program()
        for variable in self._exports:
            self._request(Instance(self._owners[variable]))
            if variable not in self._direct:
                self._build_wrapper(variable)
        while self._unbuilt:
            self._building = instance = self._unbuilt.popleft()
            with self._lowering.types.within(instance):
                for binding in instance.group.bindings:
                    self._build_hoisted(instance, binding)

    def _find_needs(self, group: Group) -> None:
        captures: set[Variable] = set()
        needs = _Needs([], set(), set())
        for variable in (variable for binding in group.bindings for variable in binding.uses):
            owner = self._owners.get(variable)
            if owner is None:
                captures.add(variable)
                needs.inputs.add(variable)
            elif owner is not group:
                if (inner := self._needs.get(owner)) is None:
                    return
                captures.update([variable] if _is_value(owner) else inner.captures)
                needs.inputs |= inner.inputs
                needs.values |= inner.values | ({owner} if _is_value(owner) else set())
        if len(needs.values) <= MAX_EXPORT_VALUES:
            needs.captures = _in_source_order(captures)
            self._needs[group] = needs

    def _is_exported(self, variable: Variable) -> bool:
        group = self._owners[variable]
        with blaming(variable):
            parameters, result = types.split_function(variable.type)
            if (
                group.generic_in
                or not parameters
                or not all(map(types.is_data, [*parameters, result]))
            ):
                return False
        if group not in self._needs:
            reason = f"it needs more than {MAX_EXPORT_VALUES} top-level values"
            add_remark(variable.position, f"'{variable.text}' is not an entry point: {reason}")
        return group in self._needs

    def _needs_no_wrapper(self, export: Variable) -> bool:
        takes_all = export.arity == len(types.split_function(export.type)[0])
        return takes_all and not self._needs[self._owners[export]].values

    def _needed_by(self, roots: Sequence[Group]) -> set[Group]:
        needed = set(roots)
        for group in reversed(self._groups):
            if group in needed:
                uses = (variable for binding in group.bindings for variable in binding.uses)
                needed.update(self._owners[v] for v in uses if v in self._owners)
        return needed

    def _build_program(self) -> None:
        b, program, lowering = self._b, self._program, self._lowering
        name = _unused("program", {variable.text for variable in self._exports})
        groups = [g for g in self._groups if g not in self._hoisted or _is_value(g)]
        with b.located(program.body.position):
            with b.function(name, self._parameters(program.inputs)) as inputs:
                lowering.values.update(zip(program.inputs, inputs, strict=True))
                b.return_(lowering.let(groups, partial(lowering.value, program.body), self._define))
            b.set_default_entry(name)

    def _build_wrapper(self, export: Variable) -> None:
        """An entry point that computes the values which a function needs, and then calls it."""
        b, group = self._b, self._owners[export]
        needs = self._needs[group]
        inputs = _in_source_order(needs.inputs)
        own, _ = self._lowering.types.signature_of(export, types.MAX_TYPE_SIZE)
        parameters = self._parameters(inputs, own, self._definitions.get(export))
        with b.located(export.position), b.function(export.text, parameters) as values:
            self._lowering.values.update(zip(inputs, values[len(own) :], strict=True))
            for needed in sorted(needs.values, key=self._groups.__getitem__):
                self._define(needed)
            if _is_value(group):
                self._define(group)
            name = Name(export.position, export.text)
            name.variable, name.type = export, export.type
            b.return_(to_value(apply(self._lowering.term(name), values[: len(own)])))

    def _build_hoisted(self, instance: Instance, binding: Binding) -> None:
        b, lowering, pattern = self._b, self._lowering, binding.pattern
        captures = self._needs[instance.group].captures
        own, _ = lowering.types.signature_of(pattern, _arity(instance.group, pattern))
        parameters = self._parameters(captures, own, binding.value)
        symbol, public = self._symbol(instance, pattern), pattern in self._direct
        with b.located(pattern.position), b.function(symbol, parameters, public=public) as values:
            lowering.values.update(zip(captures, values[len(own) :], strict=True))
            b.return_(to_value(apply(lowering.term(binding.value), values[: len(own)])))

    def _define(self, group: Group) -> None:
        if group not in self._hoisted:
            return self._lowering.define(group)
        pattern = group.bindings[0].pattern
        with self._b.located(pattern.position):
            return self._lowering.bind(
                pattern, to_value(self._call(Instance(group), pattern, pattern))
            )

    def _use(self, name: Name) -> Term:
        assert name.variable is not None
        group = self._owners[name.variable]
        if group.generic_in and not name.instance:  # A recursive call stays within its instance.
            assert self._building is not None
            return self._call(self._building, name.variable, name)
        return self._call(self._lowering.types.instance_for(name, group), name.variable, name)

    def _call(self, instance: Instance, pattern: syntax.Pattern, use: syntax.Node) -> Term:
        """What a hoisted binding stands for at `use`: a function that calls it, or else a call."""
        self._request(instance)
        symbol = self._symbol(instance, pattern)
        own, result = self._lowering.types.signature_of(use, _arity(instance.group, pattern))
        captures = [self._lowering.values[v] for v in self._needs[instance.group].captures]

        def build(*arguments: Term) -> Term:
            values: list[Value] = [to_value(argument) for argument in arguments]
            return to_term(self._b.call(symbol, [*values, *captures], [result])[0])

        return Function(self._b, own, build) if own else build()

    def _request(self, instance: Instance) -> None:
        if instance not in self._numbers:
            self._numbers[instance] = len(self._numbers)
            self._unbuilt.append(instance)

    def _symbol(self, instance: Instance, pattern: syntax.Pattern) -> str:
        text = pattern.text if isinstance(pattern, Variable) else "pattern"
        return text if pattern in self._direct else f"{text}.{self._numbers[instance]}"

    def _parameters(
        self,
        outer: Sequence[Variable],
        own: Sequence[Attribute] = (),
        definition: syntax.Expression | None = None,
    ) -> list[tuple[str, Attribute]]:
        """A function's own parameters, named as its equations name them, and then `outer`."""
        after = [(variable.text, self._lowering.types.type_of(variable)) for variable in outer]
        taken = {variable.text for variable in outer}
        parameters = []
        for number, type_ in enumerate(own):
            taken.add(name := _unused(_parameter_name(definition, number), taken))
            parameters.append((name, type_))
        return parameters + after


def _arity(group: Group, pattern: syntax.Pattern) -> int:
    return max(pattern.arity, group.recursive) if isinstance(pattern, Variable) else 0


def _parameter_name(function: syntax.Expression | None, number: int) -> str:
    remaining = number
    while isinstance(function, syntax.Lambda):
        if remaining < function.arity:
            patterns = (clause.patterns[remaining] for clause in function.clauses)
            return next((p.text for p in patterns if isinstance(p, Variable)), f"arg{number}")
        remaining -= function.arity
        function = function.clauses[0].body
    return f"arg{number}"


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _in_source_order(variables: Collection[Variable]) -> list[Variable]:
    return sorted(variables, key=lambda variable: variable.position)
