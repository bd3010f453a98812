"""Writing C. A program's names and text get into it only through here."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from gpuopt.support.c_functions import c_function

Initializer: TypeAlias = str | int | Mapping[str, "Initializer"] | list["Initializer"]
"""A string is C as it stands."""

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires restrict return short signed
    sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while
    xor xor_eq
"""
_SYSTEM = """
    alloca assert complex drand48_data errno i386 imaginary itimerspec lconv linux noreturn offsetof
    random_data sched_param stderr stdin stdout strdupa strndupa timespec timeval timex tm unix I
"""
"""The macros and structs of C's headers, less those that `_LIKE_THE_SYSTEMS` matches."""
_RESERVED = {*_KEYWORDS.split(), *_SYSTEM.split(), "std", "gpuopt"}
_LIKE_THE_SYSTEMS = re.compile(
    r"[A-Z][A-Z0-9_]{2,}|(L|M|P)_\w+|\w+_t|(hto[bl]e|[bl]e)(16|32|64)(toh)?|gpuopt_\w+"
)
_SPECIAL = re.compile(rb'[^ -~]|["\\?]')


def string(text: str | bytes) -> str:
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return '"' + _SPECIAL.sub(lambda byte: b"\\%03o" % byte[0][0], data).decode() + '"'


def comment(text: str) -> str:
    shown = "".join(c if c.isprintable() else "?" for c in text)
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", shown) + " */"


def declaration(head: str, parameters: Iterable[str], tail: str) -> str:
    """Of a function, in lines of up to 100 columns."""
    lines = [f"{head}("]
    for number, parameter in enumerate(parameters):
        lines[-1] += "," * (number > 0)
        if len(lines[-1]) + len(parameter) > 95:
            lines.append("    " + parameter)
        else:
            lines[-1] += " " * (number > 0) + parameter
    return "\n".join(lines) + ")" + tail


class Scope:
    """Turns names into distinct identifiers, changing them as little as C and C++ allow."""

    def __init__(self, *taken: str, is_global: bool = False) -> None:
        self._taken, self._is_global = set(taken), is_global

    def add(self, name: str) -> str:
        spelt = re.sub(r"[^\x00-\x7f]", lambda c: f"u{ord(c[0]):04x}", name)
        spelt = re.sub(r"[\W_]+", "_", spelt)
        spelt = f"x{spelt}" if not spelt[:1].isalpha() else spelt
        numbered = (f"{spelt.rstrip('_')}_{number}" for number in range(2, len(self._taken) + 4))
        identifier = next(filter(self._is_free, (spelt, f"{spelt.rstrip('_')}_", *numbered)))
        self._taken.add(identifier)
        return identifier

    def _is_free(self, name: str) -> bool:
        if name in self._taken or name in _RESERVED:
            return False
        if _LIKE_THE_SYSTEMS.fullmatch(name) and not re.search(r"_\d*$", name):
            return False
        return not (self._is_global and _is_in_the_c_library(name))


def _is_in_the_c_library(name: str) -> bool:
    return name == "main" or c_function(name, "libm.so.6") is not None


def spell(value: Initializer) -> str:
    match value:
        case str():
            return value
        case int():
            return str(int(value))
        case list():
            return "{" + ", ".join(map(spell, value)) + "}"
    return "{" + ", ".join(f".{name} = {spell(field)}" for name, field in value.items()) + "}"


class Tables:
    """Static data. What is asked for twice is defined once."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._names: dict[tuple[str, str], str] = {}

    def array(self, type_: str, items: Iterable[Initializer]) -> str:
        """A pointer to them, which is null if there are none."""
        listed = "".join(f"    {spell(item)},\n" for item in items)
        return self._define(type_, f"{{\n{listed}}}") if listed else "0"

    def data(self, content: bytes) -> str:
        """A pointer to them, aligned for any header and followed by a zero byte."""
        return self._define("_Alignas(16) const char", string(content))

    def _define(self, type_: str, initializer: str) -> str:
        return self._names.setdefault((type_, initializer), f"{self._prefix}{len(self._names)}")

    def definitions(self) -> str:
        return "".join(
            f"static {t} {name}[] = {value};\n" for (t, value), name in self._names.items()
        )
