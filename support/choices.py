"""Choices that change only how fast a program runs, and that autotuning may therefore try."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Setting(NamedTuple):
    """Values for some options of a pass."""

    pass_name: str
    options: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        return f"{self.pass_name}{{{' '.join(f'{name}={n}' for name, n in self.options)}}}"


def merged(settings: Iterable[Setting]) -> tuple[Setting, ...]:
    """One for each pass, in which later values replace earlier ones."""
    options: dict[str, dict[str, int]] = {}
    for setting in settings:
        options.setdefault(setting.pass_name, {}).update(setting.options)
    return tuple(Setting(name, tuple(values.items())) for name, values in options.items())


_collector: ContextVar[list[Setting] | None] = ContextVar("choices", default=None)


@contextmanager
def collect_choices() -> Iterator[list[Setting]]:
    """Gather what is offered in the block, each setting once."""
    offered: list[Setting] = []
    token = _collector.set(offered)
    try:
        yield offered
    finally:
        _collector.reset(token)


def offer(pass_name: str, *alternatives: Mapping[str, int]) -> None:
    """Say that each of these sets of options would have given this program other code."""
    if (offered := _collector.get()) is not None:
        settings = (Setting(pass_name, tuple(each.items())) for each in alternatives)
        offered += [setting for setting in settings if setting not in offered]
