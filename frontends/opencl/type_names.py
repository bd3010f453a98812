"""The names of the built-in types."""

from collections.abc import Sequence

from gpuopt.frontends.kit import Token
from gpuopt.support.errors import CompileError

_INTEGERS = ("char", "short", "int", "long")
_UNSIGNED = tuple(f"u{name}" for name in _INTEGERS)
_IMAGES = ("1d", "1d_array", "1d_buffer", "2d", "2d_array", "3d")

VECTORS = frozenset(
    f"{element}{count}"
    for element in (*_INTEGERS, *_UNSIGNED, "half", "float", "double")
    for count in (2, 3, 4, 8, 16)
)
ALL = VECTORS.union(
    _UNSIGNED,
    ("half", "size_t", "ptrdiff_t", "intptr_t", "uintptr_t"),
    ("sampler_t", "event_t", "cl_mem_fence_flags"),
    (f"image{shape}_t" for shape in _IMAGES),
)
"""Those that are no keywords."""

_SPELLINGS = {
    "": "int",
    "int short": "short",
    **dict.fromkeys(("int long", "long long", "int long long"), "long"),
}


def from_words(words: Sequence[Token]) -> str:
    """The one-word form of keywords such as `long unsigned int`."""
    signs = [word.kind for word in words if word.kind in ("signed", "unsigned")]
    name = " ".join(sorted(word.kind for word in words if word.kind not in signs))
    name = _SPELLINGS.get(name, name)
    if " " in name or len(signs) > (name in _INTEGERS):
        spelt = " ".join(word.text for word in words[:5])
        raise CompileError(f"there is no type '{spelt}'", words[0].position)
    return f"u{name}" if signs == ["unsigned"] else name
