"""A bundle, as the tables of `runtime/native/standalone/image.h`."""

from collections.abc import Iterable, Iterator

from gpuopt.support.capabilities import Capabilities
from gpuopt.support.executable import Site
from gpuopt.support.launches import (
    DIMENSIONS,
    Local,
    Pointer,
    Variant,
    addressed,
    range_of,
    size_of,
)
from gpuopt.support.signature import (
    Parameter,
    Scalar,
    Type,
    leaves,
    which_are_text,
)
from gpuopt.targets.standalone.bundle import Bundle, Function, Version
from gpuopt.targets.standalone.c_text import Initializer, Tables, spell, string


def image_source(bundle: Bundle) -> str:
    writer, assumed = _Writer(bundle), Capabilities()
    imports: list[Initializer] = [
        [string(function.library or ""), string(function.name), f"&{stub}_address"]
        for stub, function in bundle.imports().items()
    ]
    image: Initializer = {
        "device": string(bundle.device),
        "processor": string(bundle.processor),
        "threads": assumed.threads,
        "local_bytes": assumed.local_bytes,
        "parameter_bytes": assumed.parameter_bytes,
        "function_count": len(bundle.functions),
        "functions": writer.tables.array(
            "const gpuopt_function", map(writer.function, bundle.functions)
        ),
        "import_count": len(imports),
        "imports": writer.tables.array("const gpuopt_import", imports),
    }
    return (
        '#include "standalone/image.h"\n'
        + "".join(f"gpuopt_entry {symbol};\n" for symbol in bundle.executables())
        + "".join(f"extern void *{stub}_address;\n" for stub in bundle.imports())
        + writer.tables.definitions()
        + f"const gpuopt_image gpuopt_the_image = {spell(image)};\n"
    )


def is_given_in_bytes(type_: Type) -> bool:
    """Whether it is a kernel's pointer to something for which a caller in C has no type of ours."""
    return isinstance(type_, Pointer) and not isinstance(type_.target, Scalar)


class _Writer:
    def __init__(self, bundle: Bundle) -> None:
        self.tables, self._excerpts = Tables("table"), bundle.excerpts

    def function(self, function: Function) -> Initializer:
        signature, array = function.signature, self.tables.array
        parameters, results = _leaves(signature.parameters), _leaves(signature.returned())
        facts = (each for parameter in signature.parameters for each in _facts(parameter))
        ranges: list[Initializer] = []
        if range_ := range_of(signature):
            places = [len(_leaves(signature.parameters[:k])) for k in addressed(signature)]
            sizes, table = range_.required_size or (0,), array("const int", places)
            ranges.append([list(sizes), range_.tells_groups, len(places), table])
        return {
            "parameter_count": len(parameters),
            "result_count": len(results),
            "parameters": array("gpuopt_leaf", parameters),
            "results": array("gpuopt_leaf", results),
            "facts": array("const gpuopt_leaf_facts", facts),
            "range": array("const gpuopt_kernel_range", ranges),
            "version_count": len(function.versions),
            "versions": array("const gpuopt_version", map(self._version, function.versions)),
        }

    def _version(self, version: Version) -> Initializer:
        code, array = version.executable, self.tables.array
        kernels: list[Initializer] = [
            [string(name), string(layout)] for name, layout in code.kernels
        ]
        return {
            "level": version.level,
            "form": f"GPUOPT_{version.form.name}",
            "arch": version.arch,
            "is_optional": version.is_optional,
            "doubles": version.doubles,
            "atomics64": version.atomics64,
            "variant": _variant(version.variant or Variant()),
            "entry": code.symbol,
            "recursive": code.recursive,
            "launching_tasks": code.launching_tasks,
            "site_count": len(code.sites),
            "sites": array("const gpuopt_site_text", map(self._site, code.sites)),
            "kernel_count": len(kernels),
            "kernels": array("const gpuopt_kernel_name", kernels),
            "code": self.tables.data(code.device_code),
            "code_bytes": len(code.device_code),
        }

    def _site(self, site: Site) -> Initializer:
        excerpt = self._excerpts.get(site.position, "") if site.position else ""
        return [string(str(site.position or "")), string(site.message), string(excerpt)]


def _variant(variant: Variant) -> Initializer:
    sizes = (*variant.sizes, 1, 1)[:DIMENSIONS] if variant.sizes else (0,)
    return [variant.rank or 0, list(sizes), variant.offset, variant.ragged]


def _leaves(values: Iterable[Parameter]) -> list[Initializer]:
    return [
        [size_of(Scalar(dtype)), rank, value.written]
        for value in values
        for dtype, rank in leaves(value.type)
    ]


def _facts(parameter: Parameter) -> Iterator[Initializer]:
    type_, element_bytes = parameter.type, 0
    if isinstance(type_, Local):
        element_bytes = type_.element_bytes
    elif isinstance(type_, Pointer):
        element_bytes = size_of(type_.target) if type_.target else 1
    for is_text in which_are_text(type_):
        yield [string(parameter.name), element_bytes, is_text, is_given_in_bytes(type_)]
