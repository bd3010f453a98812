"""`with Task(buffers)(directions):`, as a `par.task`."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Region

from gpuopt.dialects import par, text
from gpuopt.frontends.dfssl import nonlocals, spans, streams
from gpuopt.frontends.dfssl.buffers import as_view
from gpuopt.frontends.dfssl.files import Reader
from gpuopt.frontends.dfssl.flow import Flow, Way
from gpuopt.frontends.dfssl.names import assigned
from gpuopt.frontends.dfssl.paths import Arm, Code
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.values import Constant, Number, Perhaps, Staged, String, Text, Unusable
from gpuopt.frontends.dfssl.views import Span, View

_LOCAL = Unusable("is assigned in a task, and has no value outside it")


@dataclass(frozen=True)
class Undirected(Staged):
    noun = "a Task with no directions"
    arguments: tuple[Staged, ...]
    titles: tuple[str, ...]


@dataclass(frozen=True)
class Task(Staged):
    noun = "a Task"
    views: tuple[View, ...]
    spans: tuple[Span, ...]
    titles: tuple[str, ...]


@builtin("Task")
def _task(s: Stager, *arguments: Staged) -> Undirected:
    return Undirected(arguments, tuple(map(s.title, range(len(arguments)))))


@builtin("__call__", of=Undirected)
def _directed(s: Stager, task: Undirected, *given: Staged) -> Task:
    directions = spans.as_directions(s, given)
    if len(directions) != len(task.arguments):
        counts = f"{len(task.arguments)} arguments but {len(directions)} directions"
        raise s.error(f"this task has {counts}")
    views, declared, titles = [], [], []
    for argument, direction, title in zip(task.arguments, directions, task.titles, strict=True):
        if not isinstance(argument, Number | Constant | Text | String | Reader):
            views.append(as_view(s, argument, title, writes=direction.writes))
            declared.append(spans.declared(s.b, views[-1], direction))
            titles.append(title)
    return Task(tuple(views), tuple(declared), tuple(titles))


def run(s: Stager, task: Task, statements: Sequence[ast.stmt], body: Code) -> None:
    b, ranges = s.b, list(zip(task.views, task.spans, strict=True))
    for (view, span), title in zip(ranges, task.titles, strict=True):
        spans.require_within(s, view, span, title)
    own = streams.for_task(s) | nonlocals.sealed(s.variables)

    def inside() -> None:
        s.variables = {name: spans.granted(b, x, ranges) for name, x in s.variables.items()} | own
        body()

    was_in_task, s.in_task = s.in_task, True
    arm = s.arm(inside)
    s.in_task = was_in_task
    keeps_order = Way.EXIT in arm.flow.ways or _may_read_outer_file(s, arm)
    s.variables.update(dict.fromkeys(assigned(*statements), _LOCAL))
    if keeps_order:
        _run_in_place(s, arm)
        return
    with b.inside(arm.block):
        b.insert(par.YieldOp())
    b.insert(par.TaskOp([spans.as_range(b, *pair) for pair in ranges], Region(arm.block)))


def _may_read_outer_file(s: Stager, arm: Arm) -> bool:
    if not any(isinstance(part, Reader) for x in s.variables.values() for part in x.walk()):
        return False
    ops = s.program.reached(arm.block)
    return ops is None or any(isinstance(op, text.ReadOp) for op in ops)


def _run_in_place(s: Stager, arm: Arm) -> None:
    """No range says that a task may call `exit`, or where it leaves a file, so all must wait."""
    arm.splice(s.b)
    ways = {way: s.variables if way is Way.NEXT else held for way, held in arm.flow.ways.items()}
    s.proceed(Flow(ways, arm.flow.which))


def misdeeds(
    s: Stager, statements: Sequence[ast.stmt]
) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
    """What these statements do that the body of a task may not, and where."""

    def visit(node: ast.AST, in_loop: bool) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
        match node:
            case ast.Name(name, ast.Store()):
                if not isinstance(s.variables.get(name, _LOCAL), Unusable | Perhaps):
                    yield node, nonlocals.outer_in_task(name)
            case ast.Return():
                yield node, "'return' cannot leave a task"
            case ast.Break() | ast.Continue() if not in_loop:
                yield node, f"'{type(node).__name__.lower()}' cannot leave a task"
            case ast.For() | ast.While():
                # A loop's counter is its own, whatever else has had that name.
                for child in (node.iter if isinstance(node, ast.For) else node.test, *node.orelse):
                    yield from visit(child, in_loop)
                for child in node.body:
                    yield from visit(child, True)
            case ast.comprehension(ifs=tests):
                for test in tests:
                    yield from visit(test, in_loop)
            case ast.FunctionDef() | ast.Lambda():
                pass
            case _:
                for inner in ast.iter_child_nodes(node):
                    yield from visit(inner, in_loop)

    return (found for statement in statements for found in visit(statement, False))
