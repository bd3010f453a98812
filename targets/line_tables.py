"""Follows source positions through LLVM, as debug information, and reads them from its output.

The "line" that LLVM is told is an index into a list of positions, so no file name ever reaches it.
"""

import re

from gpuopt.support.source import Position

Origins = tuple[Position, ...]
"""The places in the source that a line of code came from, the main one first."""
Traced = list[tuple[str, Origins]]

_NUMBERS = re.compile(r"^(![0-9]+) = (?:distinct )?!DILocation\(line: ([0-9]+)", re.MULTILINE)
_ATTACHED = re.compile(r",? !dbg (![0-9]+)")


class LineTable:
    def __init__(self) -> None:
        self._numbers: dict[Position | None, int] = {None: 0}
        self._file = self._unit = self._function = ""

    def start_module(self, metadata: list[str]) -> list[str]:
        """Adds to the module's numbered metadata, and gives its named metadata."""
        self._file = _add(metadata, '!DIFile(filename: "positions", directory: "")')
        options = f"language: DW_LANG_C, file: {self._file}, emissionKind: DebugDirectivesOnly"
        self._unit = _add(metadata, f"distinct !DICompileUnit({options})")
        version = _add(metadata, '!{i32 2, !"Debug Info Version", i32 3}')
        return [f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{version}}}"]

    def start_function(self, metadata: list[str]) -> str:
        """What to attach to its definition."""
        options = f'name: "f", file: {self._file}, unit: {self._unit}, spFlags: DISPFlagDefinition'
        type_ = "type: !DISubroutineType(types: !{})"
        self._function = _add(metadata, f"distinct !DISubprogram({options}, {type_})")
        return f"!dbg {self._function}"

    def attachment(self, position: Position | None) -> str:
        number = self._numbers.setdefault(position, len(self._numbers))
        return f", !dbg !DILocation(line: {number}, scope: {self._function})"

    def read_llvm(self, text: str) -> Traced:
        origins = self._origins()
        nodes = {node: origins[int(number)] for node, number in _NUMBERS.findall(text)}
        lines = ((line, _ATTACHED.search(line)) for line in text.split("\n"))
        return [(_ATTACHED.sub("", line), nodes.get(at[1], ()) if at else ()) for line, at in lines]

    def read_ptx(self, text: str) -> Traced:
        """A `.loc` holds until the next, or the end of the function."""
        origins = self._origins()
        current: Origins = ()
        traced: Traced = []
        for line in text.split("\n"):
            if found := re.match(r"\s*\.loc\s+[0-9]+ ([0-9]+)", line):
                current = origins[int(found[1])]
                continue
            if line == "}":
                current = ()
            is_instruction = re.match(r"\t[^./]", line)
            traced.append((line, current if is_instruction else ()))
        return traced

    def _origins(self) -> list[Origins]:
        return [(position,) if position else () for position in self._numbers]


def _add(metadata: list[str], node: str) -> str:
    name = f"!{len(metadata)}"
    metadata.append(f"{name} = {node}")
    return name
