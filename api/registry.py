"""Every dialect, pass, target and front end by name: xDSL's, ours, and those of plug-ins.

xDSL's own discovery fails as a whole if one plug-in is broken. This one warns, and goes on.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import PurePath
from typing import TypeVar

from xdsl.context import Context
from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from gpuopt.dialects.upstream import UPSTREAM_DIALECTS
from gpuopt.frontends import EXTENSIONS
from gpuopt.frontends.mlir import MLIRFrontend
from gpuopt.support.errors import CompileError
from gpuopt.support.spelling import did_you_mean
from gpuopt.targets.mlir import MLIRTarget
from gpuopt.universe import UNIVERSE

_T = TypeVar("_T")
_Configurable = TypeVar("_Configurable", bound=ArgSpecConvertible)

_BUILT_IN = ("xdsl.universe", "gpuopt.universe")


class SpecError(CompileError):
    """A pass, target or language is misnamed, or has the wrong options."""


@cache
def multiverse() -> Universe:
    result = Universe(
        all_dialects=XDSL_UNIVERSE.all_dialects | UPSTREAM_DIALECTS | UNIVERSE.all_dialects,
        all_passes=XDSL_UNIVERSE.all_passes | UNIVERSE.all_passes,
        all_targets=XDSL_UNIVERSE.all_targets | {"mlir": lambda: MLIRTarget} | UNIVERSE.all_targets,
        all_frontends={"mlir": lambda: MLIRFrontend} | UNIVERSE.all_frontends,
    )
    for entry_point in sorted(entry_points(group="xdsl.universe"), key=lambda e: e.name):
        if entry_point.module not in _BUILT_IN and (plugin := _load_plugin(entry_point)):
            _adopt(result.all_dialects, plugin.all_dialects, entry_point.name)
            _adopt(result.all_passes, plugin.all_passes, entry_point.name)
            _adopt(result.all_targets, plugin.all_targets, entry_point.name)
            _adopt(result.all_frontends, plugin.all_frontends, entry_point.name)
    return result


def new_context() -> Context:
    """A context that imports each dialect when it first meets it."""
    ctx = Context()
    for name, factory in multiverse().all_dialects.items():
        ctx.register_dialect(name, factory)
    return ctx


def find_passes(pipeline: str) -> list[ModulePass]:
    """The passes that a text such as "cse,lower-to-cuda{arch=sm_80}" names."""
    return [_configure(spec, multiverse().all_passes, "pass") for spec in _parse(pipeline)]


def find_target(spec: str) -> Target:
    return _configure(_parse_one(spec, "target"), multiverse().all_targets, "target")


def find_frontend(
    language: str,
    defines: Sequence[str] = (),
    include_dirs: Sequence[str] = (),
    only: str | None = None,
) -> Frontend:
    """A language goes by its name or its extension. One with a preprocessor has those options.

    One that can leave out all entry points but one has the option `only`.
    """
    spec, known = _parse_one(language, "language"), multiverse().all_frontends
    spec = replace(spec, name=_with_extension(spec.name) or spec.name)
    frontend = _configure(spec, known, "language")
    options: dict[str, object] = {"only": only} if only and hasattr(frontend, "only") else {}
    for option, values in (("defines", defines), ("include_dirs", include_dirs)):
        if values and not hasattr(frontend, option):
            raise SpecError(f"the language '{spec.name}' has no preprocessor to give -D or -I to")
        if values:
            options[option] = (*getattr(frontend, option), *values)
    return replace(frontend, **options) if options else frontend


def language_of(file: str) -> str:
    if language := _with_extension(PurePath(file).suffix.removeprefix(".").lower()):
        return language
    raise SpecError(
        f"cannot tell the language of '{file}' from its extension; name one of "
        f"{', '.join(sorted(multiverse().all_frontends))} with -f (language= in Python)"
    )


def _with_extension(extension: str) -> str | None:
    """The front end that is named like it, or lists it in `extensions`."""
    frontends = multiverse().all_frontends
    if (name := EXTENSIONS.get(extension, extension)) in frontends:
        return name
    for name, factory in frontends.items():
        try:
            extensions = getattr(factory(), "extensions", ())
        except CompileError as error:
            warnings.warn(error.message, stacklevel=1)
            continue
        if extension in (listed.removeprefix(".") for listed in extensions):
            return name
    return None


def _load_plugin(entry_point: EntryPoint) -> Universe | None:
    try:
        plugin = entry_point.load()
        if not isinstance(plugin, Universe):
            raise TypeError(f"{entry_point.value} is not a Universe")
    except Exception as error:
        warnings.warn(_broken(entry_point.name, error), stacklevel=1)
        return None
    return plugin


def _adopt(
    known: dict[str, Callable[[], _T]], new: Mapping[str, Callable[[], _T]], plugin: str
) -> None:
    for name, factory in new.items():
        if name in known:
            warnings.warn(
                f"'{name}' of plug-in '{plugin}' is ignored: the name is taken", stacklevel=1
            )
        else:
            known[name] = _guarded(factory, plugin)


def _guarded(factory: Callable[[], _T], plugin: str) -> Callable[[], _T]:
    """Factories import lazily, so a plug-in may prove broken only when it is used."""

    def load() -> _T:
        try:
            return factory()
        except Exception as error:
            raise CompileError(_broken(plugin, error)) from error

    return load


def _broken(plugin: str, error: Exception) -> str:
    return f"plug-in '{plugin}' is broken: {type(error).__name__}: {error}"


def _parse(text: str) -> list[ArgSpec]:
    try:
        return list(parse_pipeline(text.strip()))
    except ArgSpecParseError as error:
        *_, caret, reason = str(error).rstrip().splitlines()
        raise SpecError(f"{reason.strip()}:\n{text.strip()}\n{caret}") from None


def _parse_one(text: str, kind: str) -> ArgSpec:
    specs = _parse(text)
    if len(specs) != 1:
        raise SpecError(f"expected one {kind}, but got '{text}'")
    return specs[0]


def _configure(
    spec: ArgSpec, known: Mapping[str, Callable[[], type[_Configurable]]], kind: str
) -> _Configurable:
    if spec.name not in known:
        raise SpecError(f"there is no {kind} '{spec.name}'{did_you_mean(spec.name, known)}")
    configurable = known[spec.name]()
    try:
        return configurable.from_spec(spec)
    except ValueError as error:
        raise SpecError(f"bad options for the {kind} '{spec.name}': {error}") from None
