"""Words the C core's failures as errors for the user."""

from collections.abc import Sequence

from gpuopt.runtime import _native
from gpuopt.runtime.devices import Device
from gpuopt.support.errors import DeviceError, Error, RunError
from gpuopt.support.executable import Site
from gpuopt.support.source import Position

DEADLOCK = "deadlock: the lock that this waits for will never be free"


def explain(
    failure: _native.Failure,
    devices: Sequence[Device],
    sites: Sequence[Site] = (),
    entry: Position | None = None,
) -> Error:
    """The `entry` point answers for memory that no site has asked for, such as its stack."""
    kind, site, first, second, text, number = failure.args
    device = devices[number]
    position, message = sites[site - 1] if 1 <= site <= len(sites) else Site(None, "")
    position = position or (entry if kind.endswith("memory") else None)
    match kind:
        case "check":
            return failed_check(Site(position, message), first, second)
        case "limit":
            return failed_check(Site(position, f"{text} on {device}"), first, second)
        case "memory" | "device memory" if first < 0:
            return RunError("out of memory: the size of an array overflows", position)
        case "memory":
            return RunError(f"out of memory: cannot allocate {_size(first * second)}", position)
        case "device memory":
            message = f"out of memory on {device}: cannot allocate {_size(first * second)}"
            if (largest := device.facts.largest_allocation) and first * second > largest:
                message += f", since its largest allocation is {_size(largest)}"
            return RunError(message, position)
        case "stack":
            return RunError("stack exhausted: the recursion is too deep", position)
        case "deadlock":
            return RunError(DEADLOCK, position)
        case "input":
            return RunError(text, position)
        case "device":
            return DeviceError(f"{device} failed: {text}", position)
        case "miscompiled":
            return RunError(f"internal error: the program was compiled wrongly: {text}", position)
    return RunError("the program was cancelled", position)


def failed_check(site: Site, first: int = 0, second: int = 0) -> RunError:
    message = site.message.replace("{0}", str(first)).replace("{1}", str(second))
    return RunError(message or "a check failed", site.position)


def _size(count: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB")):
        if count >= 2**power:
            return f"{count / 2**power:,.1f} {unit}"
    return f"{count} bytes"
