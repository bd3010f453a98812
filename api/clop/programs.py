"""A compiled fragment, which can be looked at, and run with other values."""

import os
from collections.abc import Mapping, Sequence

from gpuopt.clop.fragments import Fragment
from gpuopt.clop.literals import Literal
from gpuopt.options import Options
from gpuopt.program import write_page
from gpuopt.support.errors import Error, InputError
from gpuopt.support.remarks import Remark
from gpuopt.support.spelling import did_you_mean


class Program:
    """Call it to run it. A name that the call leaves out keeps the value that it was compiled for.

    Values go by keyword, in a dict, or in the order of `signature`. Other types compile it again.
    """

    def __init__(
        self, fragment: Fragment, values: Sequence[object], options: Options, literal: Literal
    ) -> None:
        self._fragment, self._options, self._literal = fragment, options, literal
        self._values = dict(zip(fragment.outline.names, values, strict=True))
        self._program, _ = fragment.prepare(values, options)
        self.device = self._program.device
        self.signature = fragment.signature(values, options)

    def __call__(self, /, *args: object, **kwargs: object) -> None:
        values = self._values
        if args or kwargs:
            values = {**values, **self._named(args, kwargs)}
        try:
            self._fragment.run([*values.values()], self._options)
        except Error as error:
            raise self._literal.relocate(error).with_traceback(None) from None

    def _named(self, args: Sequence[object], kwargs: dict[str, object]) -> dict[str, object]:
        for name in kwargs:
            if name not in self._values:
                hint = did_you_mean(name, self._values)
                raise InputError(f"the fragment has no free name '{name}'{hint}")
        if len(args) == 1 and isinstance(given := args[0], Mapping):
            return {name: given[name] for name in self._values if name in given} | kwargs
        if len(args) > len(self._values):
            raise InputError(f"too many arguments ({len(args)}) for {self.signature}")
        by_position = dict(zip(self._values, args, strict=False))
        if twice := by_position.keys() & kwargs.keys():
            raise InputError(f"argument '{min(twice)}' is given twice")
        return by_position | kwargs

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the compiler did with the fragment, by source line."""
        place = self._literal.place
        return tuple(Remark(at and place(at), message) for at, message in self._program.remarks)

    def ir(self, after: str | None = None) -> str:
        """The front end's IR, or the IR once the pass or pipeline `after` has first run."""
        with self._literal.relocating():
            return self._literal.relocate_ir(self._program.ir(after))

    def emit(self, target: str) -> str | bytes:
        """The code for a target such as "ptx{arch=sm_80}": bytes for "spirv"."""
        with self._literal.relocating():
            return self._program.emit(target)

    def explore(self, path: str | os.PathLike[str]) -> None:
        """Write a web page that shows every pass, on the way to the code for this device."""
        with self._literal.relocating():
            write_page(self._program, path, self._literal.embedding())

    def __repr__(self) -> str:
        return f"<clop.Program {self.signature} on {self.device.name}>"
