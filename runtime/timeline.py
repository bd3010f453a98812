"""Writes the C core's spans in Chrome's trace-event format, which Perfetto opens.

The host is one process, with a track for each thread. Each device is another, with one track for
its kernels and one for its copies.
"""

import json
import os
import struct
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from functools import cache
from typing import NamedTuple, TextIO

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.devices import opened_devices
from gpuopt.support.errors import InputError
from gpuopt.support.executable import Site
from gpuopt.support.paths import path_of

_HOST = 1
_KERNELS, _COPIES = "kernels", "copies"


class Kind(IntEnum):
    """`gpuopt_traced`."""

    CALL = 1
    TASK = 2
    LOOP = 3
    KERNEL = 4
    UPLOAD = 5
    DOWNLOAD = 6
    COPY = 7


_DIRECTIONS = {Kind.UPLOAD: "to device", Kind.DOWNLOAD: "to host", Kind.COPY: "within device"}


class Span(NamedTuple):
    """`gpuopt_span`."""

    kind: Kind
    site: int
    start: int
    end: int
    detail: int
    place: int
    program: int


@contextmanager
def tracing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Record the calls that any thread starts in the block. The file is opened before it."""
    path = path_of(path)
    with _writing(path):
        file = open(path, "w", encoding="ascii")  # noqa: SIM115
    with file:
        origin, started = time.monotonic_ns(), _native.start_tracing()
        try:
            yield
        finally:
            rows, dropped, entries = _native.stop_tracing(started)
            with _writing(path), file:
                _Writer(file, origin, entries).write(rows, dropped)
    if dropped:
        warnings.warn(f"the timeline in '{path}' was full: {_loss(dropped)}", stacklevel=5)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write '{path}': {error.strerror or error}") from None


def _loss(dropped: int) -> str:
    return f"{dropped:,} later event{'s were' if dropped > 1 else ' was'} dropped"


def _spans(rows: bytearray) -> Iterator[Span]:
    """In order of their start, and the outer before the inner."""
    row = struct.Struct(f"{len(Span._fields)}q")
    table = np.frombuffer(rows, np.int64).reshape(-1, len(Span._fields))
    starts, ends = (table[:, Span._fields.index(field)] for field in ("start", "end"))
    for index in np.lexsort((-ends, starts)):
        kind, *rest = row.unpack_from(rows, int(index) * row.size)
        yield Span(Kind(kind), *rest)


class _Writer:
    def __init__(self, file: TextIO, origin: int, entries: Mapping[int, _native.Entry]) -> None:
        self._file, self._origin, self._entries = file, origin, entries
        self._devices = {_native.place_of(h): device for h, device in opened_devices().items()}
        self._processes: dict[int, int] = {}
        self._tracks: dict[tuple[int, str], str] = {}
        self._label = cache(self._label_anew)

    def write(self, rows: bytearray, dropped: int) -> None:
        self._file.write('{"displayTimeUnit":"ns","traceEvents":[\n')
        self._file.write(json.dumps(_naming("process_name", _HOST, 0, "host")))
        busy_until: dict[int, int] = {}
        end = 0
        for span in _spans(rows):
            start, end = max(span.start - self._origin, 0), span.end - self._origin
            if span.kind >= Kind.KERNEL:
                # A queue does one thing at a time, but its clock is aligned only roughly.
                start = max(start, busy_until.get(span.place, 0))
                end = busy_until[span.place] = max(start, end)
            self._slice(span, start, end)
        if dropped:
            self._add({"ph": "i", "s": "g", "pid": _HOST, "ts": end / 1e3, "name": _loss(dropped)})
        self._file.write(f'\n],"otherData":{{"dropped_events":{dropped}}}}}\n')

    def _add(self, event: Mapping[str, object]) -> None:
        self._file.write(f",\n{json.dumps(event)}")

    def _slice(self, span: Span, start: int, end: int) -> None:
        track = self._track(span)
        detail = span.detail if span.kind >= Kind.KERNEL else 0
        label = self._label(span.kind, span.program, span.site, detail)
        times = f'"ts":{start / 1e3:.3f},"dur":{(end - start) / 1e3:.3f}'
        self._file.write(f',\n{{"ph":"X",{track},{times},{label}}}')

    def _track(self, span: Span) -> str:
        """The members of a slice that say where it lies. A new track is named first."""
        if span.kind >= Kind.KERNEL:
            name = _KERNELS if span.kind is Kind.KERNEL else _COPIES
        else:
            name = f"worker {span.detail}" if span.detail else "caller"
        if (span.place, name) not in self._tracks:
            process = self._process(span.place) if span.kind >= Kind.KERNEL else _HOST
            thread = _HOST + _native.MAX_THREADS + len(self._tracks)
            self._add(_naming("thread_name", process, thread, name))
            self._tracks[span.place, name] = f'"pid":{process},"tid":{thread}'
        return self._tracks[span.place, name]

    def _process(self, place: int) -> int:
        if place not in self._processes:
            process = self._processes[place] = _HOST + 1 + len(self._processes)
            self._add(_naming("process_name", process, 0, str(self._devices.get(place, "device"))))
        return self._processes[place]

    def _label_anew(self, kind: Kind, program: int, site: int, detail: int) -> str:
        """The members of a slice that say what it is."""
        executable = self._entries[program].executable if program in self._entries else None
        position, name = executable.sites[site - 1] if executable and site else Site(None, "")
        category = "copy" if kind in _DIRECTIONS else kind.name.lower()
        arguments: dict[str, object] = {}
        if position:
            arguments["source"] = f"{position.file}:{position.line}"
        if kind in _DIRECTIONS:
            name = f"copy {_DIRECTIONS[kind]}"
            arguments |= {"bytes": detail, "direction": _DIRECTIONS[kind]}
        elif kind is Kind.CALL:
            name = executable.signature.name if executable else "array"
        if not name and position:
            name = f"{category} {os.path.basename(position.file)}:{position.line}"
        return json.dumps({"name": name or category, "cat": category, "args": arguments})[1:-1]


def _naming(what: str, process: int, thread: int, name: str) -> dict[str, object]:
    return {"ph": "M", "name": what, "pid": process, "tid": thread, "args": {"name": name}}
