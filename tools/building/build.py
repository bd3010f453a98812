"""From a program's file to the files of an executable or a library."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from gpuopt.request import Request, no_default_entry, no_such_entry
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError, Error
from gpuopt.support.launches import range_of
from gpuopt.support.quoting import source_text
from gpuopt.support.remarks import add_remark
from gpuopt.support.signature import Signature
from gpuopt.support.source import Position, excerpt
from gpuopt.targets.processors import find_processors
from gpuopt.targets.standalone.bundle import Bundle, Function, Version
from gpuopt.targets.standalone.c_interface import Names, c_header, c_source
from gpuopt.targets.standalone.cpp_header import cpp_header
from gpuopt.targets.standalone.image import image_source
from gpuopt.targets.standalone.imports import stubs_object
from gpuopt.tools.building import toolchain
from gpuopt.tools.building.command import command_source
from gpuopt.tools.building.outputs import Output, header_paths, library_name, require_replaceable
from gpuopt.tools.building.toolchain import COMMAND, CORE, LIBRARY, NATIVE, Product
from gpuopt.tools.building.versions import Job, Made, compile_versions, plan_jobs, variants_for
from gpuopt.tools.building.workers import workers
from gpuopt.tools.delivery import delivery_of
from gpuopt.tools.leftovers import scratch_folder
from gpuopt.unit import Unit, quoting_sources


class Order(NamedTuple):
    """What is to be built."""

    request: Request
    """For the CPU, and for no entry point in particular."""
    path: str
    is_library: bool
    entries: Sequence[str]
    device: str
    archs: Sequence[str]
    processor: str
    local_sizes: Sequence[tuple[int, ...]]


def build(order: Order) -> list[Output]:
    signatures, imports = _choose_entries(order)
    request = order.request._replace(imports=tuple(imports.items()))
    headers = header_paths(order.path) if order.is_library else []
    require_replaceable(order.path, headers, [request.file, *imports])
    with scratch_folder() as scratch:
        bundle, objects = _compile(order._replace(request=request), signatures, scratch)

        def link(product: Product, interface: str) -> Output:
            linked = toolchain.link(product, [image_source(bundle), interface], objects, scratch)
            return Output(order.path, linked, is_runnable=product != "static library")

        if order.is_library:
            names = Names(library_name(order.path), bundle)
            product: Product = "static library" if order.path.endswith(".a") else "shared library"
            library = link(product, c_source(bundle, names))
            return [library, *map(Output, headers, _headers(bundle, names))]
        (signature,) = signatures
        delivery = delivery_of(signature, request.file, request.language, bool(order.entries))
        return [link("executable", command_source(signature, delivery))]


def _headers(bundle: Bundle, names: Names) -> tuple[bytes, bytes]:
    for_c = c_header(bundle, names, (NATIVE / "standalone/public.h").read_text("utf-8"))
    templates = (NATIVE / "standalone/library/public.hpp").read_text("utf-8")
    return for_c.encode(), cpp_header(bundle, names, for_c, templates).encode()


@on_large_stack
def _choose_entries(order: Order) -> tuple[list[Signature], dict[str, bytes]]:
    with quoting_sources(order.request) as imports:
        described = Unit(order.request).describe()
    known = {signature.name: signature for signature in described.signatures}
    if not known:
        raise CompileError("the program has no function that can be called")
    names = order.entries or (
        list(known) if order.is_library else list(filter(None, [described.entry]))
    )
    if not names:
        raise Error(f"{no_default_entry(known).message} with --entry")
    if unknown := [name for name in names if name not in known]:
        raise no_such_entry(unknown[0], known)
    chosen = [known[name] for name in dict.fromkeys(names)]
    if order.local_sizes and not any(map(range_of, chosen)):
        raise Error("--local-size is for kernels, and this build has none")
    return chosen, imports


def _compile(
    order: Order, signatures: Sequence[Signature], scratch: str
) -> tuple[Bundle, list[bytes]]:
    """The program's code, and all the objects to link: its own, and the runtime's."""
    request, processors = order.request, find_processors(order.processor)

    def jobs_for(signature: Signature) -> Iterator[Job]:
        for variant in variants_for(order.local_sizes) if range_of(signature) else [None]:
            asked = request._replace(entry=signature.name, variant=variant)
            yield from plan_jobs(asked, order.device, order.archs, processors)

    jobs = [list(jobs_for(signature)) for signature in signatures]
    parts = CORE, LIBRARY if order.is_library else COMMAND
    with workers(len(parts) + sum(map(len, jobs))) as pool:
        runtime = [pool.submit(toolchain.compile_runtime, part, scratch) for part in parts]
        started = [[(job, pool.submit(compile_versions, job)) for job in own] for own in jobs]
        functions = tuple(
            Function(signature, tuple(v for job in own for v in _versions(order, *job)))
            for signature, own in zip(signatures, started, strict=True)
        )
        excerpts = _excerpts(functions, {**dict(request.imports), request.file: request.source})
        bundle = Bundle(request.file, order.device, order.processor, functions, excerpts)
        objects = [executable.object_code for executable in bundle.executables().values()]
        return bundle, [
            *objects,
            stubs_object(bundle.imports()),
            *(part.result() for part in runtime),
        ]


def _versions(order: Order, job: Job, work: Future[Made]) -> list[Version]:
    try:
        made = work.result()
    except CompileError as error:
        if order.device == "auto" and job.kind != "cpu":
            error.message += f" (for {job.kind}, which --device cpu leaves out)"
        raise
    for position, message in made.remarks:
        add_remark(position, f"for {job.kind}: {message}" if order.device == "auto" else message)
    return made.versions


def _excerpts(functions: Sequence[Function], sources: Mapping[str, bytes]) -> dict[Position, str]:
    sites = (site for f in functions for v in f.versions for site in v.executable.sites)
    positions = {site.position for site in sites if site.position}
    texts = {file: source_text(file, sources) for file in {at.file for at in positions}}
    return {at: excerpt(text, at) for at in positions if (text := texts[at.file])}
