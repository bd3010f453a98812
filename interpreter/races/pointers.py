"""Watches raw addresses, as far as they lie in pinned buffers or come from C's allocators."""

from math import prod

from xdsl.interpreter import PythonValues

from gpuopt.dialects import ffi, place
from gpuopt.interpreter.races.addresses import Block
from gpuopt.interpreter.races.machine import (
    Plain,
    WatchedMachine,
    Watchers,
    scalar_size,
    shadow_of,
)
from gpuopt.interpreter.races.shadow import Kind, Shadow, Site

watchers = Watchers()


@watchers.of(place.PinOp)
def _pin(
    machine: WatchedMachine, op: place.PinOp, args: PythonValues, plain: Plain
) -> PythonValues:
    (address,), (buffer,) = plain(machine, args), args
    if buffer is not None:
        shadow = shadow_of(buffer)
        shadow.is_published = True
        machine.detector.blocks.add(Block(address, address + len(buffer.data), shadow, buffer))
    return (address,)


@watchers.around(ffi.LoadOp, ffi.StoreOp)
def _raw(op: ffi.LoadOp | ffi.StoreOp, plain: Plain) -> Plain:
    site, size = Site(op, Kind.READ if op.results else Kind.WRITE), scalar_size(op)

    def watched(machine: WatchedMachine, args: PythonValues) -> PythonValues:
        address = args[0] + args[1] * size
        if block := machine.detector.blocks.find(address):
            machine.detector.touch(site, block.shadow, address - block.start, size)
        return plain(machine, args)

    return watched


_SIZE_FACTORS = {
    "malloc": slice(0, 1),
    "calloc": slice(0, 2),
    "realloc": slice(1, 2),
    "aligned_alloc": slice(1, 2),
}
"""Which arguments of each of C's allocators multiply to the size."""


@watchers.of(ffi.CallOp)
def _call(
    machine: WatchedMachine, op: ffi.CallOp, args: PythonValues, plain: Plain
) -> PythonValues:
    """What else C does with memory is not seen."""
    results, name, detector = plain(machine, args), op.function.data, machine.detector
    if not all(isinstance(value, int) for value in (*args, *results)):
        return results
    if name in ("free", "realloc") and args and (block := detector.blocks.find(args[0])):
        detector.access(op, Kind.FREE, block.shadow)
        detector.blocks.remove(block)
    if name in _SIZE_FACTORS and any(results):
        size = prod(args[_SIZE_FACTORS[name]])
        detector.blocks.add(Block(results[0], results[0] + size, Shadow(record=size)))
    return results
