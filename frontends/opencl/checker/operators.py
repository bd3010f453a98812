"""The types of operators, given operands that are already checked."""

from collections.abc import Sequence
from dataclasses import replace

from gpuopt.frontends.kit import Token
from gpuopt.frontends.kit.c_operators import COMPARISONS
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.checker.conversions import (
    advice,
    assigned,
    common,
    constant,
    converted,
    is_integer,
    is_null,
    promoted,
    truth,
)
from gpuopt.frontends.opencl.checker.specifiers import TypeChecker
from gpuopt.frontends.opencl.types import (
    BOOL,
    INT,
    LONG,
    UINT,
    VOID,
    Array,
    Numeric,
    Pointer,
    Scalar,
    Space,
    Type,
    Vector,
    truth_of,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_ON_INTEGERS = {"%", "&", "|", "^", "<<", ">>"}
Arm = tuple[core.Expression, core.Expression]


class OperatorChecker(TypeChecker):
    def chain(
        self, operands: Sequence[core.Expression], operators: Sequence[Token]
    ) -> core.Expression:
        first, *others = operands
        if operators[0].text in ("&&", "||"):
            return self._logical(operands, operators[0])
        if is_null(first) and isinstance(others[0].type, Pointer) and operators[0].text != "+":
            first = converted(first, others[0].type)
        steps, type_ = [], first.type
        for operator, right in zip(operators, others, strict=True):
            steps.append(self.step(operator.text, type_, right, operator.position))
            type_ = steps[-1].result
        return _as_int(core.Chain(first.position, type_, first, steps))

    def step(self, operator: str, left: Type, right: core.Expression, at: Position) -> core.Step:
        """What to do with a left operand of this type."""
        if isinstance(left, Pointer) or isinstance(right.type, Pointer):
            return _on_pointers(operator, left, right, at)
        if not (isinstance(left, Numeric) and isinstance(right.type, Numeric)):
            raise _unfit(operator, at, left, right.type)
        if operator in _ON_INTEGERS and (left.element.is_float or right.type.element.is_float):
            hint = "; did you mean 'fmod'?" if operator == "%" else ""
            raise _unfit(operator, at, left, right.type, hint=hint)
        type_ = common(left, right.type)
        if operator in ("<<", ">>"):
            type_ = promoted(left) if right.type.width in (1, left.width) else None
        if type_ is None:
            raise _unfit(operator, at, left, right.type, hint=advice(right.type, left))
        result: Type = type_
        if operator in COMPARISONS:
            result = BOOL if isinstance(type_, Scalar) else truth_of(type_)
        right = converted(converted(right, promoted(right.type)), type_)
        return core.Step(at, operator, type_, right, result)

    def _logical(self, operands: Sequence[core.Expression], operator: Token) -> core.Expression:
        vector = next((x.type for x in operands if isinstance(x.type, Vector)), None)
        at = operator.position
        if vector is None:
            tests = list(map(truth, operands))
            return _as_int(core.Logical(operands[0].position, BOOL, operator.text, tests))
        # On vectors, both sides are always evaluated.
        first, *masks = (
            self._against_zero("!=", x if isinstance(x.type, Vector) else assigned(x, vector), at)
            for x in operands
        )
        steps = [self.step(operator.text[0], first.type, mask, at) for mask in masks]
        return core.Chain(at, first.type, first, steps)

    def _against_zero(self, relation: str, x: core.Expression, at: Position) -> core.Expression:
        step = self.step(relation, x.type, core.Constant(at, INT, 0), at)
        return core.Chain(at, step.result, x, [step])

    def unary(self, operator: str, operand: core.Expression, at: Position) -> core.Expression:
        given = operand.type
        if operator == "!" and isinstance(given, Vector):
            return self._against_zero("==", operand, at)
        if operator == "!":
            return _as_int(core.Unary(at, BOOL, "~", truth(operand)))
        if not isinstance(given, Numeric) or (operator == "~" and given.element.is_float):
            raise _unfit(operator, at, given)
        if operator == "+":
            return core.Convert(at, promoted(given), operand)
        operand = converted(operand, type_ := promoted(given))
        if isinstance(operand, core.Constant) and operator == "-":
            return constant(-operand.value, type_.element, at)
        return core.Unary(at, operand.type, operator, operand)

    def conditional(self, arms: Sequence[Arm], otherwise: core.Expression) -> core.Expression:
        """Arms stay in one flat node for as long as they agree on the type and the kind of test."""
        run: list[Arm] = []

        def so_far() -> core.Expression:
            if not run:
                return otherwise
            return core.Conditional(run[-1][0].position, otherwise.type, run[::-1], otherwise)

        for test, choice in reversed(arms):
            type_ = _joint_type(choice, so_far() if len(run) < 2 else run[-1][1])
            if isinstance(test.type, Vector):
                type_ = _chosen_by(test, test.type, type_)
            else:
                test = truth(test)
            if type_ != otherwise.type or (run and run[-1][0].type != test.type):
                otherwise, run = converted(so_far(), type_), []
            run.append((test, converted(choice, type_)))
        return so_far()

    def assign(
        self, target: core.Expression, value: core.Expression, at: Position
    ) -> core.Expression:
        """`x = x + y` is `x += y`, which is the form that a loop's counter is known by."""
        place = assignable(target, at)
        result = assigned(value, place.type)
        match place, value:
            case core.Name(variable=own), core.Chain(first=core.Name(variable=other), steps=[step]):
                if own is other and step.operator in ("+", "-") and not own.is_in_memory:
                    return core.Update(at, place.type, place, _narrowed(step, place.type))
        return core.Assign(at, place.type, place, result)

    def update(
        self, operator: str, target: core.Expression, value: core.Expression, at: Position
    ) -> core.Update:
        place = assignable(target, at)
        step = self.step(operator, place.type, value, at)
        are_scalars = isinstance(step.result, Scalar) and isinstance(place.type, Scalar)
        if step.result != place.type and not are_scalars:
            raise _unfit(f"{operator}=", at, place.type, value.type)
        return core.Update(at, place.type, place, _narrowed(step, place.type))


def _narrowed(step: core.Step, target: Type) -> core.Step:
    """Only the low bits of a sum are kept, so `i += get_global_size(0)` can add in 32 bits."""
    if step.operator in ("+", "-") and target in (INT, UINT) and is_integer(step.result):
        return replace(step, left=target, right=converted(step.right, target), result=target)
    return step


def assignable(target: core.Expression, at: Position) -> core.Place:
    if not isinstance(target, core.Place):
        raise CompileError("this is a value, so it cannot be assigned", at)
    what = f"'{target.variable.name}'" if isinstance(target, core.Name) else "this"
    if isinstance(target.type, Array) or not target.type.size:
        raise CompileError(f"{what} has the type '{target.type}', so it cannot be assigned", at)
    if target.qualifiers.space is Space.CONSTANT:
        raise CompileError(f"{what} is in constant memory, so it cannot be assigned", at)
    if target.qualifiers.const:
        raise CompileError(f"{what} is const, so it cannot be assigned", at)
    if isinstance(target, core.Swizzle) and len(set(target.components)) < len(target.components):
        raise CompileError("a component cannot be assigned twice at once", at)
    return target


def _as_int(node: core.Expression) -> core.Expression:
    """In C a comparison is an `int`. Where it is tested, `converted` finds the `bool` again."""
    return converted(node, INT) if node.type == BOOL else node


def _unfit(operator: str, at: Position, *given: Type, hint: str = "") -> CompileError:
    operands = " and ".join(f"'{type_}'" for type_ in given)
    return CompileError(f"'{operator}' does not apply to {operands}{hint}", at)


def _on_pointers(operator: str, left: Type, right: core.Expression, at: Position) -> core.Step:
    if operator in COMPARISONS and isinstance(left, Pointer):
        if is_null(right) or (isinstance(right.type, Pointer) and right.type.space == left.space):
            right = converted(right, left) if is_null(right) else right
            return core.Step(at, operator, left, right, BOOL)
        raise _unfit(operator, at, left, right.type)
    match left, operator, right.type:
        case (Pointer() as pointer, "+" | "-", number) | (number, "+", Pointer() as pointer) if (
            is_integer(number)
        ):
            result: Type = pointer
        case Pointer() as pointer, "-", Pointer(target, space) if (
            target == pointer.target and space == pointer.space
        ):
            result = LONG
        case _:
            raise _unfit(operator, at, left, right.type)
    if not pointer.target.size and pointer.target != VOID:
        raise CompileError(f"the size of '{pointer.target}' is not known", at)
    return core.Step(at, operator, left, right, result)


def _joint_type(x: core.Expression, y: core.Expression) -> Type:
    found: Type | None = x.type if x.type == y.type else None
    match x.type, y.type:
        case (Scalar() | Vector() as first, Scalar() | Vector() as second):
            found = common(first, second)
        case (Pointer(), _) if is_null(y):
            found = x.type
        case (_, Pointer()) if is_null(x):
            found = y.type
        case (Pointer() as p, Pointer() as q) if p.space == q.space:
            target = p.target if p.target == q.target else VOID
            found = replace(
                p, target=target, const=p.const or q.const, volatile=p.volatile or q.volatile
            )
        case _ if VOID in (x.type, y.type):
            found = VOID
    if found is None:
        message = f"the choices have the types '{x.type}' and '{y.type}'{advice(y.type, x.type)}"
        raise CompileError(message, x.position)
    return found


def _chosen_by(test: core.Expression, mask: Vector, choices: Type) -> Type:
    is_mask = is_integer(mask.element)
    if is_mask and isinstance(choices, Numeric) and choices.width in (1, mask.width):
        return Vector(choices.element, mask.width)
    raise CompileError(f"'{mask}' cannot choose between values of '{choices}'", test.position)
