"""A library's functions in C++, over `std::vector`. Their templates are in `public.hpp`."""

from gpuopt.support.launches import Pointer, as_given, range_of
from gpuopt.support.signature import Array, Parameter, Record, Scalar, Signature, Text, Tuple, Type
from gpuopt.targets.standalone.bundle import Bundle
from gpuopt.targets.standalone.c_interface import Names, c_type, preamble
from gpuopt.targets.standalone.c_text import Scope, comment, declaration, string
from gpuopt.targets.standalone.image import is_given_in_bytes


def cpp_header(bundle: Bundle, names: Names, c_header: str, common: str) -> str:
    """It holds all of `c_header` and of `common`, so it may be copied alone."""
    writer = _Writer(names)
    identifiers = [writer.scope.add(function.signature.name) for function in bundle.functions]
    functions = [
        writer.function(function.signature, name, number)
        for number, (function, name) in enumerate(zip(bundle.functions, identifiers, strict=True))
    ]
    services = ", ".join(f"::{names.services[n]}" for n in ("private_call", "error", "free"))
    opening, closing = f"namespace {names.namespace} {{", f"}} // namespace {names.namespace}"
    records = [opening, *writer.structs, closing, *writer.codecs] if writer.structs else []
    return "\n\n".join(
        [
            f"{preamble(bundle)}#ifndef {names.guard}_HPP\n#define {names.guard}_HPP",
            c_header.removeprefix(preamble(bundle)).strip(),
            common.strip(),
            *records,
            opening,
            f"inline constexpr gpuopt::detail::library gpuopt_library{{{services}}};",
            '/* Chooses the device of later calls, such as "cpu" or "cuda:1". */\n'
            "inline void use_device(const std::string &name) {\n"
            f"    gpuopt_library.require(::{names.services['use_device']}(name.c_str()));\n"
            "}",
            *functions,
            closing,
            "#endif\n",
        ]
    )


class _Writer:
    def __init__(self, names: Names) -> None:
        self.scope = Scope("use_device")
        self.structs: list[str] = []
        self.codecs: list[str] = []
        self._namespace = names.namespace
        self._records: dict[Record, str] = {}

    def function(self, signature: Signature, name: str, number: int) -> str:
        scope = Scope("call", "result", "range")
        named = [(p, scope.add(p.name)) for p in as_given(signature).parameters]
        parameters = [self._parameter(p) + variable for p, variable in named]
        before, after = ["gpuopt::detail::call call(gpuopt_library);"], []
        for parameter, variable in named:
            giving = f"call.give({string(parameter.name)}, {variable});"
            if is_given_in_bytes(parameter.type):
                giving = f"call.give_bytes({variable});"
            elif parameter.written:
                place = scope.add(f"{variable}_place")
                giving = f"size_t {place} = {giving}"
                after.append(f"call.take_back({variable}, {place});")
            before.append(giving)

        result = self._type(signature.result) if signature.result else "void"
        running = f"call.run<{result}>({number});"
        if range_of(signature):
            running = f"call.run<{result}>({number}, &range);"
            parameters.append("const gpuopt::nd_range &range")
        if signature.result and after:
            running, after = f"auto result = {running}", [*after, "return result;"]
        elif signature.result:
            running = f"return {running}"
        body = "".join(f"    {line}\n" for line in (*before, running, *after))
        definition = declaration(f"inline {result} {name}", parameters, f" {{\n{body}}}")
        return f"{comment(str(as_given(signature)))}\n{definition}"

    def _parameter(self, parameter: Parameter) -> str:
        if is_given_in_bytes(parameter.type):
            return "gpuopt::bytes " if parameter.written else "gpuopt::const_bytes "
        type_ = self._type(parameter.type)
        if isinstance(parameter.type, Scalar):
            return f"{type_} "
        return f"{type_} &" if parameter.written else f"const {type_} &"

    def _type(self, type_: Type) -> str:
        match type_:
            case Scalar():
                return c_type(type_)
            case Text():
                return "std::string"
            case Pointer(target=Scalar() as element) | Array(element):
                return f"std::vector<{self._type(element)}>"
            case Record():
                return self._records.get(type_) or self._struct(type_)
            case Tuple(fields):
                return f"std::tuple<{', '.join(map(self._type, fields))}>"

    def _struct(self, record: Record) -> str:
        types, scope = list(map(self._type, record.fields)), Scope()
        name, members = self.scope.add(record.name or "record"), list(map(scope.add, record.names))
        whole = self._records[record] = f"::{self._namespace}::{name}"
        fields = "".join(f"    {t} {member};\n" for t, member in zip(types, members, strict=True))
        self.structs.append(f"struct {name} {{\n{fields}}};")
        arguments = ", ".join([whole, *(f"&{whole}::{member}" for member in members)])
        self.codecs.append(
            f"template <>\nstruct gpuopt::detail::codec<{whole}>\n"
            f"    : gpuopt::detail::record_codec<{arguments}> {{}};"
        )
        return whole
