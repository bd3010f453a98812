"""How a program is to be compiled, whatever its language."""

from collections.abc import Hashable, Iterable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from gpuopt.runtime.devices import chosen_name
from gpuopt.support.errors import InputError
from gpuopt.support.insertions import Insertion

Passes: TypeAlias = Insertion | Iterable[Insertion]


class Options(NamedTuple):
    device: str | None = None
    checks: bool = True
    fast_math: bool = False
    passes: tuple[Insertion, ...] = ()
    check_passes: bool = False
    check_races: bool = False
    autotune: bool = False
    optimize: bool = True

    def key(self) -> Hashable:
        """Under which to keep what was compiled with them.

        With no device named, the environment chooses, and may change its mind. So may a file that
        defines a pass, when it is loaded again.
        """
        if isinstance(self.device, str) and not self.passes:
            return self
        return repr(chosen_name(self.device)), self[1:], self.passes and _plugins_loaded


_pick_options = itemgetter(*Options._fields)


def options_in(arguments: Mapping[str, Any]) -> Options:
    """From the `locals()` of a public function, which has a keyword for each."""
    options = Options._make(_pick_options(arguments))
    return options if options.passes == () else options._replace(passes=_listed(options.passes))


def _listed(passes: Passes) -> tuple[Insertion, ...]:
    given = tuple(passes) if isinstance(passes, Iterable) else (passes,)
    if not all(isinstance(each, Insertion) for each in given):
        example = "[gpuopt.after('fuse', 'my-pass')]"
        raise InputError(f"passes= is a list such as {example}, not {passes!r}")
    return given


_imposed = Options()
_plugins_loaded = 0


def note_new_plugin() -> None:
    global _plugins_loaded
    _plugins_loaded += 1


def any_plugin_loaded() -> bool:
    return _plugins_loaded > 0


def impose(options: Options) -> None:
    """Add these to the options of all later programs, as `gpu-run` does for a Python script."""
    global _imposed
    _imposed = options


def in_effect(options: Options) -> Options:
    options = options._replace(
        checks=options.checks and _imposed.checks,
        fast_math=options.fast_math or _imposed.fast_math,
        optimize=options.optimize and _imposed.optimize,
        passes=options.passes + _imposed.passes,
        check_passes=options.check_passes or _imposed.check_passes,
        check_races=options.check_races or _imposed.check_races,
        autotune=options.autotune or _imposed.autotune,
    )
    if options.check_passes and options.check_races:
        raise InputError("passes and races are checked in separate runs; check races first")
    if options.autotune and (options.check_passes or options.check_races):
        raise InputError("a run that checks passes or races cannot be tuned too")
    return options
