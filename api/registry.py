"""Every dialect, pass, target and front end by name: xDSL's, ours, and those of plug-ins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from inspect import cleandoc, get_annotations
from pathlib import PurePath
from typing import TypeVar

from xdsl.context import Context
from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, ParseError
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from gpuopt.adoption import adopt_plugins, extensions_of
from gpuopt.dialects.upstream import UPSTREAM_DIALECTS
from gpuopt.frontends import EXTENSIONS
from gpuopt.frontends.mlir import MLIRFrontend
from gpuopt.support.errors import CompileError, Error
from gpuopt.support.plugins import warn
from gpuopt.support.spelling import did_you_mean
from gpuopt.targets.mlir import MLIRTarget
from gpuopt.universe import UNIVERSE

_Configurable = TypeVar("_Configurable", bound=ArgSpecConvertible)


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
    adopt_plugins(result)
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


def summary_of(kind: type) -> str:
    """The first paragraph of a pass's or a target's docstring, unless `dataclass` made that up."""
    text = cleandoc(kind.__doc__ or "")
    return "" if text.startswith(f"{kind.__name__}(") else " ".join(text.split("\n\n")[0].split())


def _with_extension(extension: str) -> str | None:
    """The front end that is named like it, or lists it in `extensions`."""
    frontends = multiverse().all_frontends
    if (name := EXTENSIONS.get(extension, extension)) in frontends:
        return name
    claims = []
    for name in (name for name in frontends if name not in UNIVERSE.all_frontends):
        try:
            claims += [name] * (extension in extensions_of(frontends[name]()))
        except CompileError as error:
            warn(error.message)
    for name in claims[1:]:
        warn(f"the language '{name}' needs -f: '.{extension}' is taken by '{claims[0]}'")
    return claims[0] if claims else None


def _parse(text: str) -> list[ArgSpec]:
    try:
        return list(parse_pipeline(text.strip()))
    except ArgSpecParseError as error:
        *_, caret, reason = str(error).rstrip().splitlines()
        raise SpecError(f"{reason.strip()}:\n{text.strip()}\n{caret}") from None
    except (ParseError, ValueError):
        raise SpecError(f"a number or a string cannot be read in: {text.strip()}") from None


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
        undeclared = spec.parameters.keys() - {field.name for field in fields(configurable)}
        is_plain = any(name in get_annotations(configurable) for name in undeclared)
        hint = "; only a class with @dataclass(frozen=True) has options" if is_plain else ""
        raise SpecError(f"bad options for the {kind} '{spec.name}': {error}{hint}") from None
    except Error:
        raise
    except (Exception, SystemExit) as error:  # A plug-in's class may run any code as it is made.
        reason = f"{type(error).__name__}: {error}"
        raise CompileError(f"the {kind} '{spec.name}' is broken: {reason}") from error
