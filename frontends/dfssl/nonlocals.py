"""Variables that a nested function declares `nonlocal`.

No function captures one. It has a key that is unique in the program, under which every call passes
it in and out for as long as its owner runs. So a function that uses it cannot outlive its owner,
and the owner cannot run twice at once.
"""

from gpuopt.frontends.dfssl import loans
from gpuopt.frontends.dfssl.definitions import Function
from gpuopt.frontends.dfssl.flow import SHARED, Variables
from gpuopt.frontends.dfssl.patterns import UNASSIGNED
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.values import NONE, Staged

_SEAL = " is outer"


def shared(variables: Variables) -> Variables:
    return {key: value for key, value in variables.items() if key.startswith(SHARED)}


def enter(s: Stager) -> None:
    """At the start of a function, which may own some."""
    for name in sorted(s.definition.shared):
        if (key := s.definition.key(name)) in s.variables:
            what = f"'{s.definition.name}' cannot recurse"
            raise s.error(f"{what}, since a function in it has '{name}' as nonlocal")
        s.set(key, s.variables.pop(name, UNASSIGNED))


def leave(s: Stager, result: Staged) -> None:
    own = set(map(s.definition.key, s.definition.shared))
    for function in (part for part in result.walk() if isinstance(part, Function)):
        for name in sorted(
            n for n in function.definition.free if function.definition.key(n) in own
        ):
            raise s.error(f"a program cannot return {function}, which uses the nonlocal '{name}'")
    s.forget(own)


def assign(s: Stager, name: str, value: Staged) -> None:
    """To any variable."""
    if (key := s.definition.key(name)) != name:
        if _seal(key) in s.variables:
            raise s.error(outer_in_task(name))
        if any(isinstance(part, Function) for part in value.walk()):
            raise s.error(f"'{name}' is nonlocal, and so cannot hold a function in a program")
    s.set(key, value)
    loans.recall(s, name)


def sealed(variables: Variables) -> Variables:
    """What a task adds to them, so that it cannot assign those from outside."""
    return dict.fromkeys(map(_seal, shared(variables)), NONE)


def _seal(key: str) -> str:
    return f"{key.removesuffix(_SEAL)}{_SEAL}"


def outer_in_task(name: str) -> str:
    advice = "keep the result in a buffer, or use another name"
    return f"a task cannot assign the outer variable '{name}'; {advice}"
