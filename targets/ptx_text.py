"""Corrections to the PTX that LLVM prints, where NVIDIA's assembler misreads it."""

import re

_STORE = re.compile(r"(st\.\S+\.b(8|16|32)\s+\[\S+\]), (%rd?)(\d+);")
_REGISTER_BITS = {"%r": 32, "%rd": 64}


def spell_out_truncations(ptx: str) -> str:
    """A narrow store should keep the low bits of its register.

    If a float instruction wrote that register, ptxas 13 converts the float to an integer instead.
    """

    def spell_out(found: re.Match[str]) -> str:
        store, bits, kind, number = found.groups()
        if int(bits) == _REGISTER_BITS[kind]:
            return found[0]
        truncation = f"cvt.u{bits}.u{_REGISTER_BITS[kind]} %low, {kind}{number}"
        return f"{{ .reg .b32 %low; {truncation}; {store}, %low; }}"

    return _STORE.sub(spell_out, ptx)
