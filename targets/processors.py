"""The processors that host code can be compiled for."""

import platform
import re
import subprocess
import sys
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

from gpuopt.support.errors import CompileError
from gpuopt.support.spelling import did_you_mean

PORTABLE, NATIVE = "portable", "native"

_PROBE = """
define void @probe(ptr %p) "min-legal-vector-width"="512" {
  %a = load volatile <64 x i8>, ptr %p
  %b = add <64 x i8> %a, %a
  store volatile <64 x i8> %b, ptr %p
  %c = load volatile <2 x i64>, ptr %p
  %d = load volatile <2 x i64>, ptr %p
  %e = call <2 x i64> @llvm.smax.v2i64(<2 x i64> %c, <2 x i64> %d)
  store volatile <2 x i64> %e, ptr %p
  ret void
}
"""
_LEVELS = {r"vpaddb\s+%zmm": 4, r"vpaddb\s+%ymm": 3, r"pcmpgtq": 2, r"paddb": 1}
"""What the probe compiles to on each level of x86-64."""
_LIST_NAMES = """
import llvmlite.binding as llvm
llvm.initialize_native_target()
llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine("help")
"""
_NARROW = re.compile(
    r"i[3-6]86|pentium.*|c3.*|k6.*|athlon(-4|-mp|-tbird|-xp)?|winchip.*|geode|lakemont|yonah|prescott"
)
"""Processors of 32 bits, for which LLVM would end the process."""


class Processor(NamedTuple):
    name: str
    features: str = ""
    """As LLVM lists them. Without any, it has those that its name stands for."""

    @property
    def level(self) -> int:
        """That of x86-64, from 1 to 4, or 0 on another architecture."""
        return _probe(self)

    @property
    def vector_bytes(self) -> int:
        return {4: 64, 3: 32}.get(self.level, 16)


@cache
def this_processor() -> Processor:
    return Processor(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


@cache
def machine_for(processor: Processor, level: int = 3) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        *processor, opt=level, reloc="pic", codemodel="small"
    )


@cache
def _probe(processor: Processor) -> int:
    code = machine_for(processor).emit_assembly(llvm.parse_assembly(_PROBE))
    return next((level for sign, level in _LEVELS.items() if re.search(sign, code)), 0)


def find_processors(name: str) -> tuple[Processor, ...]:
    """Those that a name stands for, the newest first. Only `PORTABLE` stands for several."""
    if name == NATIVE:
        return (this_processor(),)
    if name == PORTABLE:
        is_x86 = platform.machine() == "x86_64"
        return tuple(
            map(Processor, ("x86-64-v4", "x86-64-v3", "x86-64") if is_x86 else ("generic",))
        )
    if name not in (known := _known_names()):
        hint = did_you_mean(name, [*known, NATIVE, PORTABLE])
        advice = (
            f"; name '{PORTABLE}', '{NATIVE}' or one of LLVM's, such as '{this_processor().name}'"
        )
        raise CompileError(f"unknown processor '{name}'{hint or advice}")
    return (Processor(name),)


def _known_names() -> list[str]:
    """LLVM tells them only by printing them."""
    listing = subprocess.run([sys.executable, "-c", _LIST_NAMES], capture_output=True, text=True)
    names = re.findall(r"(\S+) +- Select the \S+ processor", listing.stderr)
    return [name for name in names if not _NARROW.fullmatch(name)]
