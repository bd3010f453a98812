"""A function that is a program, and what it has been compiled to."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import update_wrapper
from itertools import combinations
from types import FunctionType
from typing import Any

import numpy as np

import gpuopt.program
from gpuopt.dfssl.gathering import describe
from gpuopt.dfssl.parameters import Annotated, find_same, memory_of
from gpuopt.dfssl.recipes import misuse
from gpuopt.dfssl.sources import NoSource, caller, embedding, keep_text, quoting
from gpuopt.dfssl.watching import Watch
from gpuopt.options import Options, Passes, options_in
from gpuopt.runtime.aliasing import AnyArray
from gpuopt.runtime.devices import Device
from gpuopt.support.errors import CompileError, Error, InputError
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Record, Signature
from gpuopt.support.source import Position

_DESCRIPTION = "<dfssl>"
"""Stands for the file of a program's description."""
_MOST_BUILDS = 64
_DEFAULTS = Options()


def program(function: Callable[..., Any]) -> Program:
    """Makes a program of a function whose parameters have types. It compiles when first called."""
    if not isinstance(function, FunctionType):
        raise misuse(f"a program is made of a function, not of {function!r}")
    keep_text(function)
    return Program(function, caller().frame.f_locals)


class Program(Annotated):
    """Call it to run it on the default device, or call it from another program."""

    def __init__(self, function: FunctionType, around: Mapping[str, object]) -> None:
        update_wrapper(self, function)
        super().__init__(function, around)
        self._compiled: dict[Hashable, Compiled] = {}

    def compile(
        self,
        device: str | None = None,
        *,
        checks: bool = True,
        fast_math: bool = False,
        optimize: bool = True,
        passes: Passes = (),
        check_passes: bool = False,
        check_races: bool = False,
        autotune: bool = False,
    ) -> Compiled:
        options = options_in(locals())
        if (compiled := self._compiled.get(key := options.key())) is None:
            compiled = self._compiled[key] = Compiled(self, options)
        compiled.refresh()
        return compiled

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        compiled = self._compiled.get(_DEFAULTS.key()) or self.compile()
        return compiled(*args, **kwargs)

    @property
    def remarks(self) -> tuple[Remark, ...]:
        return self.compile().remarks

    def ir(self, after: str | None = None) -> str:
        return self.compile().ir(after)

    def emit(self, target: str) -> str | bytes:
        return self.compile().emit(target)

    def explore(self, path: str | os.PathLike[str]) -> None:
        self.compile().explore(path)

    def __repr__(self) -> str:
        return f"<dfssl.Program {self.function.__qualname__}>"


class _Build:
    """A program for one state of all that it takes as constants."""

    def __init__(self, description: dict[str, Any], options: Options) -> None:
        self._description, self._options = description, options
        self.program = self._compile({})
        self._when_same: dict[Hashable, gpuopt.program.Program] = {}
        self._kinds: Mapping[str, str] = description["functions"][0]["annotations"]
        self._buffers = [name for name, kind in self._kinds.items() if kind[0] == "["]
        self._written = [p.name for p in self.program.signature.parameters if p.written]
        self._rivals = [
            (written, other)
            for place, written in enumerate(self._written)
            for other in self._buffers
            if other not in self._written[: place + 1]
        ]
        self._rivals += combinations([x for x in self._buffers if x not in self._written], 2)
        self.files = Watch()
        for path in self.program.imports:
            self.files.file(path)

    def _compile(self, same: Mapping[str, str]) -> gpuopt.program.Program:
        source = json.dumps({**self._description, "same": same}).encode()
        return gpuopt.program.open_program(_DESCRIPTION, source, "dfssl", self._options)

    def run(self, values: dict[str, object]) -> Any:
        arrays: dict[str, AnyArray] = {}
        for name in self._buffers:
            if type(array := values[name]) is np.ndarray and array.ndim == 1:
                arrays[name] = array
            elif (own := memory_of(name, array, is_written=name in self._written)) is not None:
                arrays[name] = own
                values[name] = own if own.ndim <= 1 else np.ravel(own)
        compiled = self.program
        if same := find_same(arrays, self._rivals, self._kinds, self._written):
            if (key := tuple(same.items())) not in self._when_same:
                self._when_same[key] = self._compile(same)
            compiled = self._when_same[key]
            values = {name: value for name, value in values.items() if name not in same}
        result = compiled(*values.values())
        if not isinstance(compiled.signature.result, Record):
            return result
        has_exited, status, *value = result
        if has_exited:
            raise SystemExit(status)
        return value[0] if value else None


class Compiled:
    """A program for one device. It compiles again if a value that it has captured changes."""

    def __init__(self, source: Program, options: Options) -> None:
        self._source, self._options = source, options
        self._parameters = inspect.signature(source.function, follow_wrapped=False)
        self._builds: dict[str, _Build] = {}
        self._current = self._gather()

    def refresh(self) -> _Build:
        watch, build = self._current
        if not watch.holds():
            _, build = self._current = self._gather()
        return build

    def _gather(self) -> tuple[Watch, _Build]:
        function = self._source.function
        with _Located():
            try:
                description, watch = describe(self._source)
            except NoSource as reason:
                code = function.__code__
                position = Position(code.co_filename, code.co_firstlineno, 1)
                raise CompileError(f"'{function.__name__}' {reason}", position) from None
            build = self._builds.get(key := json.dumps(description))
            if build is None or not build.files.holds():
                if len(self._builds) >= _MOST_BUILDS:
                    self._builds.clear()
                build = self._builds[key] = _Build(description, self._options)
        watch.content(build.files.holds)
        return watch, build

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Run it to its end. The buffers that it writes are changed in place."""
        build, names = self.refresh(), self._source.annotations
        if kwargs or not len(args) == len(names) == self._source.function.__code__.co_argcount:
            try:
                bound = self._parameters.bind(*args, **kwargs)
            except TypeError as mismatch:
                raise InputError(f"{mismatch}, for {self.signature}") from None
            bound.apply_defaults()
            args = tuple(bound.arguments.values())
        try:
            return build.run(dict(zip(names, args, strict=True)))
        except Error as error:
            raise quoting(error).with_traceback(None) from None

    @property
    def device(self) -> Device:
        return self._current[1].program.device

    @property
    def signature(self) -> Signature:
        signature = self.refresh().program.signature
        if not isinstance(signature.result, Record):
            return signature
        return replace(signature, result=next(iter(signature.result.fields[2:]), None))

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the compiler did with the program, by source line."""
        return self.refresh().program.remarks

    def ir(self, after: str | None = None) -> str:
        """The front end's IR, or the IR once the pass or pipeline `after` has first run."""
        with _Located():
            return self.refresh().program.ir(after)

    def emit(self, target: str) -> str | bytes:
        """The code for a target such as "ptx{arch=sm_80}": bytes for "spirv"."""
        with _Located():
            return self.refresh().program.emit(target)

    def explore(self, path: str | os.PathLike[str]) -> None:
        """Write a web page that shows every pass, on the way to the code for this device."""
        with _Located():
            gpuopt.program.write_page(self.refresh().program, path, embedding())

    def __repr__(self) -> str:
        return f"<dfssl.Compiled {self.signature} on {self.device.name}>"


class _Located:
    """An error that leaves it quotes its Python line, and has no traceback through the compiler."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Error):
            raise quoting(error).with_traceback(None) from None
