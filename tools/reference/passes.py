"""The reference of passes and named pipelines."""

from collections.abc import Iterable, Sequence
from dataclasses import MISSING, Field, fields
from difflib import SequenceMatcher
from textwrap import fill
from typing import Any

from xdsl.passes import ModulePass

from gpuopt.passes.named_pipeline import Pipeline
from gpuopt.tools.reference import docstrings
from gpuopt.tools.reference.page import Page, link

_INTRODUCTION = """\
`gpu-opt -p NAME` runs any of these alone, and `-p 'NAME{option=value other=value}'` sets options.
Passes are listed in the order in which pipelines first run them. The IR in the examples is
abridged; each pass's test has it in full."""


def write(page: Page, classes: Sequence[type[ModulePass]]) -> None:
    pipelines = {cls: cls() for cls in classes if issubclass(cls, Pipeline) and _has_defaults(cls)}
    runs = {cls.name: _flattened(p) for cls, p in pipelines.items()}
    placed = [cls for cls in _merge(runs.values()) if cls in classes]
    others = [cls for cls in classes if cls not in placed and not issubclass(cls, Pipeline)]
    named = [cls for cls in classes if issubclass(cls, Pipeline)]

    page.add("# Pass reference", _INTRODUCTION)
    page.table(["pipeline", "summary"], [[link(cls.name), _summary(cls)] for cls in named])
    users = {cls: [name for name, passes in runs.items() if cls in passes] for cls in classes}
    rows = [
        [link(cls.name), ", ".join(users[cls]).replace("lower-to-", ""), _summary(cls)]
        for cls in [*placed, *others]
    ]
    page.table(["pass", "pipelines", "summary"], rows)

    page.add("## Pipelines" if named else "")
    for pipeline in named:
        _introduce(page, pipeline)
        if pipeline in pipelines:
            steps = ", ".join(_step(pass_, classes) for pass_ in pipelines[pipeline].passes())
            page.add(_wrapped(f"With its defaults, it runs {steps}."))
        page.add(page.origins(pipeline, page.test_of("passes", pipeline.name)))
    for title, group in {"Passes of the pipelines": placed, "Other passes": others}.items():
        page.add(f"## {title if placed else 'Passes'}" if group else "")
        for cls in group:
            _pass(page, cls, users[cls])


def _pass(page: Page, cls: type[ModulePass], users: Sequence[str]) -> None:
    _introduce(page, cls)
    if not docstrings.has_example(docstrings.of_class(cls)):
        page.gaps.append(f"the docstring of '{cls.name}' shows no IR, in an indented paragraph")
    page.add(f"Run by {', '.join(map(link, users))}." if users else "")
    page.add(page.origins(cls, page.test_of("passes", cls.name)))


def _introduce(page: Page, cls: type[ModulePass]) -> None:
    page.add(f"### `{cls.name}`")
    page.describe(cls.name, docstrings.of_class(cls))
    notes = docstrings.of_fields(cls)
    rows = [
        [f"`{option.name}`", _default(option), docstrings.prose(notes.get(option.name, ""))]
        for option in fields(cls)
        if option.init
    ]
    page.table(["option", "default", "meaning"], rows)


def _flattened(pass_: ModulePass) -> list[type[ModulePass]]:
    if not isinstance(pass_, Pipeline):
        return [type(pass_)]
    return [cls for inner in pass_.passes() for cls in _flattened(inner)]


def _summary(cls: type) -> str:
    return docstrings.prose(docstrings.summary(docstrings.of_class(cls)))


def _has_defaults(cls: type[ModulePass]) -> bool:
    return not cls.required_fields()


def _default(option: Field[Any]) -> str:
    value = option.default if option.default_factory is MISSING else option.default_factory()
    if value is MISSING:
        return "required"
    values = value if isinstance(value, tuple) else () if value in (None, "") else (value,)
    text = ",".join(str(v).lower() if isinstance(v, bool) else str(v) for v in values)
    return f"`{text}`" if text else "none"


def _step(pass_: ModulePass, classes: Sequence[type[ModulePass]]) -> str:
    options = str(pass_).removeprefix(pass_.name)
    name = link(pass_.name) if type(pass_) in classes else f"`{pass_.name}`"
    return name + (f"`{options}`" if options else "")


def _wrapped(text: str) -> str:
    return fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _merge(orders: Iterable[Sequence[type[ModulePass]]]) -> list[type[ModulePass]]:
    """One order for them all: each is aligned with those before it, as in a diff."""
    merged: list[type[ModulePass]] = []
    for order in orders:
        changes = SequenceMatcher(None, merged, order, autojunk=False).get_opcodes()
        for kind, _, end, start, stop in reversed(changes):
            if kind != "equal":
                merged[end:end] = order[start:stop]
    return list(dict.fromkeys(merged))
