"""What a kernel may not do, and what only a kernel may.

Code is *certain* to run in a kernel if a launch names it, directly or through calls, `let`s and
parameters. Only that is held to a kernel's limits. A lambda that gets there in a record, an array
or a variable merely *may* run in one; if it needs the host, the `place` pass finds out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.core import Expression, Instance, Variable
from gpuopt.frontends.kit import Diagnostics, strong_components
from gpuopt.support.graphs import depth_first
from gpuopt.support.source import Position

_ALLOCATING = ("append", "push", "map", "zipWith", "filter", "scan")
_WITH_OPERATOR = ("map", "zipWith", "filter", "reduce", "scan")


def check_kernels(instances: Sequence[Instance], diagnostics: Diagnostics) -> None:
    bodies = {instance: instance.body for instance in instances if instance.body is not None}
    errors: dict[Position, str] = {}
    reach = _Reach(bodies)
    for code, certain in reach.code.items():
        if certain:
            errors.update(_beyond_a_kernel(code, reach.parameters_of(code)))
    in_kernels = {i: body for i, body in bodies.items() if reach.code.get(body)}
    errors.update(_deep_recursions(in_kernels))
    on_device = {node for code in reach.code for node in code.walk()}
    needy = _need_a_thread(bodies)
    for instance, body in bodies.items():
        if not types.is_unknown(*instance.types.values()):
            errors.update(_misplaced(body, on_device, needy, instance.is_gpu))
    for position, message in errors.items():
        diagnostics.error(message, position)


class _Reach:
    def __init__(self, bodies: dict[Instance, Expression]):
        self.code: dict[Expression, bool] = {}
        """The bodies, lambdas and launches that may run on the device; and whether they must."""
        self._owners = {body: instance for instance, body in bodies.items()}
        self._given: dict[Variable, list[Expression]] = defaultdict(list)
        self._flowed: set[tuple[Expression, bool]] = set()
        self._pending = [(body, True) for instance, body in bodies.items() if instance.is_gpu]
        nodes = [node for body in bodies.values() for node in body.walk()]
        for node in nodes:
            if isinstance(node, core.Call):
                for parameter, argument in zip(node.callee.parameters, node.operands, strict=True):
                    self._given[parameter].append(argument)
            elif isinstance(node, core.Assign):
                self._given[node.variable] += node.operands
        for node in nodes:
            if isinstance(node, core.Launch):
                self._pending.append((node.body, True))
            elif isinstance(node, core.Primitive) and node.name in _WITH_OPERATOR:
                on_device = any(types.is_on_device(operand.type) for operand in node.operands)
                for operand in node.operands if on_device else ():
                    self._flow(operand, certain=False)
        while self._pending:
            self._enter(*self._pending.pop())

    def parameters_of(self, code: Expression) -> Sequence[Variable]:
        return self._owners[code].parameters if code in self._owners else ()

    def _enter(self, code: Expression, certain: bool) -> None:
        if code in self.code and self.code[code] >= certain:
            return
        self.code[code] = certain
        own = _declared_in(code, self.parameters_of(code))
        for node in code.walk():
            if isinstance(node, core.Call) and node.callee.body is not None:
                self._pending.append((node.callee.body, certain))
            elif isinstance(node, core.Local) and node.variable not in own:
                self._flow(node, certain)

    def _flow(self, value: Expression, certain: bool) -> None:
        """Enter the lambdas that `value` may hold."""
        pending = [(value, certain)]
        while pending:
            value, certain = item = pending.pop()
            if item in self._flowed or not _holds_functions(value):
                continue
            self._flowed.add(item)
            match value:
                case core.Lambda():
                    self._pending.append(item)
                case core.Local(variable=variable) | core.Reference(variable=variable):
                    origins = filter(None, (variable.value, *self._given[variable]))
                    pending += ((origin, certain and not variable.mutable) for origin in origins)
                case core.Block() | core.Let() | core.If():
                    pending += ((outcome, certain) for outcome in core.outcomes(value))
                case core.Call(callee=Instance(body=Expression() as body)):
                    # Its other callers' arguments will be entered too, so only as possibilities.
                    plain = not any(map(_holds_functions, value.operands))
                    pending.append((body, certain and plain))
                case _:
                    pending += ((child, False) for child in value.children())


def _holds_functions(value: Expression) -> bool:
    return any(isinstance(type_, types.Function) for type_ in types.held_by(value.type))


def _declared_in(code: Expression, parameters: Sequence[Variable]) -> set[Variable]:
    found = set(parameters)
    for node in code.walk():
        if isinstance(node, (core.Let, core.Lambda)):
            found.update(node.variables if isinstance(node, core.Let) else node.parameters)
    return found


def _beyond_a_kernel(code: Expression, parameters: Sequence[Variable]) -> dict[Position, str]:
    own, constants, errors = _declared_in(code, parameters), set[Expression](), {}
    for node in code.walk():
        if what := _allocation(node, constants):
            errors[node.position] = f"a kernel cannot allocate memory, and {what} does"
        elif isinstance(node, core.Launch):
            errors[node.position] = "a kernel cannot launch another"
        elif (variable := _assigned(node)) and variable not in own:
            errors[node.position] = (
                f"a kernel cannot assign '{variable.name}', which belongs to the host;"
                " it can set the elements of a mutable array, or return a value"
            )
    return errors


def _assigned(node: Expression) -> Variable | None:
    """A mutable parameter that is no array is there to be assigned."""
    if isinstance(node, core.Reference) and not isinstance(node.variable.type, types.Array):
        return node.variable
    return node.variable if isinstance(node, core.Assign) else None


def _allocation(node: Expression, constants: set[Expression]) -> str | None:
    match node:
        case core.Primitive(name=name) if name in _ALLOCATING:
            return f"'{name}'"
        case core.Primitive(name="list") if not _are_constant(node.operands[:2], constants):
            return "'list' with bounds that are not constant"
        case core.Primitive(name="toString", operands=[shown]):
            type_ = shown.type
            is_plain = types.is_flat(type_) or type_ == types.STRING or types.is_unknown(type_)
            return None if is_plain else f"'toString' of {type_}"
        case core.Concatenate():
            return "'++'"
        case core.Construct(type=types.Record(name, recursive=True)):
            return f"making a {name}, which is recursive,"
    return None


def _are_constant(values: Sequence[Expression], constants: set[Expression]) -> bool:
    """Whether they are integers that follow from literals alone. If so, they join `constants`."""
    pending, seen = list(values), set[Expression]()
    while pending:
        if (value := pending.pop()) not in seen and value not in constants:
            if (sources := _sources(value)) is None:
                return False
            seen.add(value)
            pending += sources
    constants |= seen
    return True


def _sources(value: Expression) -> Sequence[Expression] | None:
    """The values that must be constant for this one to be, or None if it cannot be."""
    match value:
        case _ if value.type in types.FLOATS:
            return None
        case core.Local(variable=Variable(mutable=False, value=Expression() as inner)):
            return [inner]
        case core.Call(operands=[], callee=Instance(body=Expression() as inner)):
            return [inner]
        case core.Let(body=inner):
            return [inner]
        case core.Primitive(name="length", operands=[array]):
            return _bounds(array)
        case core.Primitive(name="toInt" | "toInt64" | "min" | "max"):
            return value.operands
        case core.Arithmetic() | core.Convert() | core.Block():
            return value.operands
    return [] if isinstance(value, core.Constant) or core.is_invalid(value) else None


def _bounds(array: Expression) -> Sequence[Expression] | None:
    """The values that decide its length, if they are in sight."""
    while True:
        match array:
            case core.Local(variable=Variable(mutable=False, value=Expression() as inner)):
                array = inner
            case core.Pliable(operands=[inner]):
                array = inner
            case core.Primitive(name="list"):
                return array.operands[:2]
            case _:
                return [] if isinstance(array, (core.ArrayLiteral, core.Constant)) else None


def _calls(code: Expression) -> list[core.Call]:
    return [node for node in code.walk() if isinstance(node, core.Call)]


def _last_things(body: Expression) -> Iterator[Expression]:
    """A lambda that is given to the last call may be the last thing that that does."""
    for outcome in core.outcomes(body):
        yield outcome
        if isinstance(outcome, (core.Call, core.Apply)):
            for operand in outcome.operands:
                yield from _last_things(operand.body) if isinstance(operand, core.Lambda) else ()


def _deep_recursions(bodies: dict[Instance, Expression]) -> dict[Position, str]:
    graph = {
        i: [c.callee for c in _calls(body) if c.callee in bodies] for i, body in bodies.items()
    }
    errors = {}
    for cycle in map(set, strong_components(graph)):
        for instance in cycle:
            last = set(_last_things(bodies[instance]))
            for call in _calls(bodies[instance]):
                if call.callee in cycle and call not in last:
                    errors[call.position] = (
                        f"in a kernel, recursion must be a tail call, and this call of"
                        f" '{call.callee.declared.name}' is not the last thing done"
                    )
    return errors


def _need_a_thread(bodies: dict[Instance, Expression]) -> set[Instance]:
    callers: dict[Instance, list[Instance]] = defaultdict(list)
    asking = []
    for instance, body in bodies.items():
        if instance.is_gpu:
            for call in _calls(body):
                callers[call.callee].append(instance)
            asking += [instance] * any(isinstance(node, core.Thread) for node in body.walk())
    return set(depth_first(callers, asking)[0])


def _misplaced(
    body: Expression, on_device: set[Expression], needy: set[Instance], is_gpu: bool
) -> dict[Position, str]:
    errors, pending = {}, [(body, is_gpu)]
    where = "only in a 'gpu func', or in a lambda that is written in a launch"
    while pending:
        node, has_thread = pending.pop()
        match node:
            case core.DeviceOnly() if node not in on_device:
                errors[node.position] = node.complaint
            case core.Thread() if not has_thread:
                errors[node.position] = f"gpu.{node.name} is known {where}"
            case core.Call(callee=Instance(is_gpu=True) as callee) if not has_thread:
                name = callee.declared.name
                if node not in on_device:
                    errors[node.position] = (
                        f"'{name}' is a gpu func: launch it, as in gpu(n).{name}(...)"
                    )
                elif callee in needy:
                    errors[node.position] = f"'{name}' asks for its thread, which is known {where}"
        is_launch = isinstance(node, core.Launch)
        pending += (
            (x, has_thread or (is_launch and n == 1)) for n, x in enumerate(node.children())
        )
    return errors
