"""Chooses the code for each call by the size of its arguments."""

import sys
from collections.abc import Callable, Sequence

from gpuopt import cache
from gpuopt.request import Compiled, Dependencies, Request
from gpuopt.runtime import _native
from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.devices import Device
from gpuopt.runtime.function import Function
from gpuopt.stack import ONE_TRIAL_AT_A_TIME
from gpuopt.support.choices import Setting


def say(text: str) -> None:
    print(f"autotune: {text}", file=sys.stderr, flush=True)


class Tuner:
    def __init__(
        self,
        request: Request,
        compiled: Compiled,
        imports: dict[str, bytes],
        devices: Sequence[Device],
        load: Callable[[Request], Function],
    ) -> None:
        self._request, self._compiled, self._imports = request, compiled, imports
        self._devices, self._load = devices, load
        self._chosen: dict[tuple[int, ...], Function] = {}

    def tuning(self, function: Function) -> Function:
        """`function`, but each call runs the fastest code that is known for its arguments."""
        if self._compiled.choices is None:
            say(f"'{function.signature.name}' is not tuned: it calls C or reads a file")
        elif not self._compiled.choices:
            say(f"'{function.signature.name}' has no tile sizes to choose")
        else:
            return function.choosing(self._choose)
        return function

    def _choose(self, leaves: Leaves) -> Function:
        sizes = _magnitudes(leaves)
        if sizes not in self._chosen:
            with ONE_TRIAL_AT_A_TIME:
                if sizes not in self._chosen:
                    settings = self._settings(leaves, sizes)
                    function = self._load(self._request._replace(settings=settings or ()))
                    if settings is None:
                        return function
                    self._chosen[sizes] = function
        return self._chosen[sizes]

    def _settings(self, leaves: Leaves, sizes: tuple[int, ...]) -> tuple[Setting, ...] | None:
        machine = [device.description for device in self._devices], _native.thread_count()
        key = self._request._replace(tuned_for=repr((machine, sizes)))
        if known := cache.fetch(key):
            say(f"from the cache: {' '.join(map(str, known[0])) or 'the defaults'}")
            return tuple(known[0])
        from gpuopt.autotuning.search import Search

        settings = Search(self._request, self._compiled, self._devices, leaves, say).run()
        if settings is not None:
            cache.store(key, settings, Dependencies(self._imports, set()))
        return settings


def _magnitudes(leaves: Leaves) -> tuple[int, ...]:
    """Of the arrays' extents, or if there are no arrays, of the numbers: to a factor of two."""
    extents = [extent for leaf in leaves if type(leaf) is tuple for extent in leaf[1]]
    numbers = (int.from_bytes(leaf, sys.byteorder) for leaf in leaves if type(leaf) is bytes)
    return tuple(max(int(size) - 1, 0).bit_length() for size in extents or numbers)
