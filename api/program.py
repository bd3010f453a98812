"""A loaded program, whose entry points are compiled, or fetched from the cache, one at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from gpuopt.files import read_program
from gpuopt.loading import load_entry, load_variant
from gpuopt.options import Options, Passes, in_effect, options_in
from gpuopt.preprocessing import Defines, Folders, definitions, folders
from gpuopt.request import Request, no_default_entry, no_such_entry
from gpuopt.runtime.devices import Device, chosen_name, open_device, peers_of
from gpuopt.runtime.function import Function
from gpuopt.runtime.launches.launcher import Launcher
from gpuopt.runtime.ranks.hosts import find_seat, take_share
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError, InputError
from gpuopt.support.launches import range_of
from gpuopt.support.paths import path_of
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Signature

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from gpuopt.explore.stages import Embedding
    from gpuopt.runtime.ranks.communicator import Ranks

TEXT = "<string>"
"""Stands for the file of a program that was given as text."""


class Program:
    """Call it to run its entry point; index it by name for another of its functions.

    A library has several functions and no entry point, so it can only be indexed.
    """

    def __init__(
        self,
        request: Request,
        device: Device,
        peers: Sequence[Device] = (),
        ranks: "Ranks | None" = None,
    ) -> None:
        function, compiled, imports = load_entry(request, device, peers, ranks)
        self.device = device
        self._peers, self._ranks = peers, ranks
        self.signatures: Mapping[str, Signature] = {s.name: s for s in compiled.signatures}
        """Of every function that can be called."""
        self.imports = tuple(imports)
        """The paths of the files that it has imported, or sought."""
        self._request = request._replace(imports=tuple(imports.items()))
        self._remarks = compiled.remarks
        self._functions: dict[str, Function | Launcher] = {}
        if function:
            self._functions[function.signature.name] = function
        self._entry = None if compiled.entry is None else self[compiled.entry]

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the compiler did with the entry point, by source line."""
        return self._entry.remarks if isinstance(self._entry, Launcher) else self._remarks

    @property
    def signature(self) -> Signature:
        """Of the entry point."""
        return self._entry.signature if self._entry else self._refuse()

    @property
    def __call__(self) -> Callable[..., Any]:
        # Python calls what this returns, which saves unpacking and packing the arguments again.
        return self._entry or self._refuse

    def _refuse(self, /, *args: object, **kwargs: object) -> NoReturn:
        raise no_default_entry(self.signatures)

    def __getitem__(self, name: str) -> Function | Launcher:
        if name not in self._functions:
            if name not in self.signatures:
                raise no_such_entry(name, self.signatures)
            signature = self.signatures[name]
            request = self._request._replace(entry=name)
            build = partial(load_variant, request, self.device, self._peers, ranks=self._ranks)
            is_kernel = range_of(signature) is not None
            if is_kernel and self._ranks:
                raise CompileError(f"'{name}' cannot be distributed: it is a kernel")
            made = Launcher(signature, self.device, build) if is_kernel else build(None)[0]
            self._functions[name] = made
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signatures)

    def __repr__(self) -> str:
        content = self.signature if self._entry else f"of {len(self.signatures)} functions"
        return f"<Program {content} from {self._request.file} on {self.device.name}>"

    @on_large_stack
    def ir(self, after: str | None = None) -> str:
        """The front end's IR, or the IR once the pass or pipeline `after` has first run."""
        from gpuopt import compiler

        return compiler.print_ir(self._request, after)

    @on_large_stack
    def emit(self, target: str) -> str | bytes:
        """The entry point's code for a target such as "ptx{arch=sm_80}": bytes for "spirv"."""
        from gpuopt import compiler

        return compiler.emit(self._request, target)

    def explore(self, path: str | os.PathLike[str]) -> None:
        """Write a web page that shows every pass, on the way to the code for this device."""
        write_page(self, path)


@on_large_stack
def write_page(
    program: Program, path: str | os.PathLike[str], embedding: "Embedding | None" = None
) -> None:
    from gpuopt import compiler

    compiler.explore(program._request, path_of(path), embedding)


def load(
    path: str | os.PathLike[str],
    *,
    language: str | None = None,
    device: str | None = None,
    entry: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
    optimize: bool = True,
    defines: Defines = None,
    include_dirs: Folders = None,
    passes: Passes = (),
    check_passes: bool = False,
    check_races: bool = False,
    autotune: bool = False,
    comm: "Intracomm | None" = None,
) -> Program:
    """Compile a file, whose extension gives its language unless `language` does.

    With `comm`, all its ranks load the program, and call it with their own blocks of the arrays.
    """
    file = path_of(path)
    options = options_in(locals())
    with _together(comm) as ranks:
        source = read_program(file)
        return open_program(file, source, language, options, entry, defines, include_dirs, ranks)


def compile(
    text: str | bytes,
    language: str,
    *,
    device: str | None = None,
    entry: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
    optimize: bool = True,
    defines: Defines = None,
    include_dirs: Folders = None,
    passes: Passes = (),
    check_passes: bool = False,
    check_races: bool = False,
    autotune: bool = False,
    comm: "Intracomm | None" = None,
) -> Program:
    """Compile source text, which messages call `<string>`."""
    if not isinstance(text, str | bytes | bytearray):
        hint = "; load() takes a path" * isinstance(text, os.PathLike)
        raise InputError(f"the text of a program is str or bytes, not {type(text).__name__}{hint}")
    source = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    options = options_in(locals())
    with _together(comm) as ranks:
        return open_program(TEXT, source, language, options, entry, defines, include_dirs, ranks)


@contextmanager
def _together(comm: "Intracomm | None") -> Iterator["Ranks | None"]:
    if comm is None:
        yield None
        return
    from gpuopt.runtime.ranks.opening import ranks_of

    with (ranks := ranks_of(comm)).together():
        yield ranks


def open_program(
    file: str,
    source: bytes,
    language: str | None,
    options: Options,
    entry: str | None = None,
    defines: Defines = (),
    include_dirs: Folders = (),
    ranks: "Ranks | None" = None,
) -> Program:
    if not isinstance(language, str | None):
        raise InputError(f"language= is a name such as 'hywar', not {language!r}")
    options = in_effect(options)
    name = "interp" if options.check_races else options.device
    if ranks and (options.check_passes or options.check_races or options.autotune):
        raise InputError("a distributed run cannot check passes or races, or be tuned")
    seat = ranks and find_seat(ranks)
    device = take_share(seat, name) if seat else open_device(name)
    peers, capabilities = [] if ranks else peers_of(device, name), device.capabilities
    request = Request(
        file,
        source,
        language,
        entry,
        arch=device.arch,
        capabilities=capabilities and capabilities._replace(devices=1 + len(peers)),
        checks=options.checks,
        fast_math=options.fast_math,
        optimize=options.optimize,
        by_cost=device.kind != "cpu" and chosen_name(name) == "auto",
        defines=definitions(defines),
        include_dirs=folders(include_dirs),
        passes=options.passes,
        check_passes=options.check_passes,
        check_races=options.check_races,
        autotune=options.autotune,
        distributed=ranks is not None,
    )
    if not (ranks and seat):
        return Program(request, device, peers)
    # The first rank of each host compiles, and the others then find the program in the cache.
    is_early = seat.number == 0 or device.kind == "interp" or bool(request.passes)
    program = Program(request, device, ranks=ranks) if is_early else None
    ranks.all_gather(None)
    return program or Program(request, device, ranks=ranks)
