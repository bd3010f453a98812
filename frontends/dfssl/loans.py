"""Functions that hold copies of variables which may yet be assigned.

A function is closed when it is passed to a call, or hidden by a comprehension. If it then comes
back, by itself or in another, the variables are only *lent* to it: once one of them is assigned,
whatever holds that function can no longer be read.
"""

import ast

from gpuopt.frontends.dfssl import closures
from gpuopt.frontends.dfssl.definitions import Function
from gpuopt.frontends.dfssl.names import Names, assigned
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.values import Staged, Unusable


def lend(s: Stager, value: Staged) -> None:
    """To its open functions, and those that they reach."""
    reached = (s.variables.get(name, value) for name in closures.needed(value, s.variables))
    s.borrowers |= {f.definition for x in (value, *reached) for f in closures.open_functions(x)}


def recall(s: Stager, name: str) -> None:
    """The variable has been assigned."""
    clauses = (step for step in s.site if isinstance(step, ast.comprehension))
    if s.borrowers and name not in assigned(*(clause.target for clause in clauses)):
        stale = [holder for holder, x in s.variables.items() if name in _borrowed(s, x)]
        s.variables |= dict.fromkeys(stale, Unusable(_reason(name)))


def require_lasting(s: Stager, value: Staged, title: str) -> None:
    """Until the statement ends, it may be held where no variable shows it."""
    if s.borrowers and (borrowed := _borrowed(s, value)):
        for name in sorted(borrowed & _assigned_meanwhile(s)):
            raise s.error(f"{title} {_reason(name)}")


def _reason(name: str) -> str:
    advice = f"give that the default {name}={name}"
    return f"has a function that would not see later values of '{name}'; {advice}"


def _borrowed(s: Stager, value: Staged) -> set[str]:
    return {
        name
        for closed in value.walk()
        if isinstance(closed, Function) and closed.scope
        for function in closed.walk()
        if isinstance(function, Function)
        for name in function.definition.free_around(s.borrowers)
        if name in closed.scope.names
    }


def _assigned_meanwhile(s: Stager) -> Names:
    match s.site:
        case [*_, ast.Call(callee) as call, read] if read is callee:
            return assigned(call)
    match statement := next(step for step in reversed(s.site) if isinstance(step, ast.stmt)):
        case ast.Assign([ast.Name()], value) | ast.AugAssign(value=value):
            return assigned(value)
        case ast.If(test) | ast.While(test):
            return assigned(test)
    return assigned(statement)
