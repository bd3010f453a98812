"""Words the C core's failures as errors for the user."""

from collections.abc import Sequence

from gpuopt.runtime import _native
from gpuopt.support.errors import DeviceError, Error, RunError
from gpuopt.support.executable import Site


def explain(failure: _native.Failure, device: str, sites: Sequence[Site] = ()) -> Error:
    kind, site, first, second, text = failure.args
    position, message = sites[site - 1] if 1 <= site <= len(sites) else Site(None, "")
    match kind:
        case "check":
            message = message.replace("{0}", str(first)).replace("{1}", str(second))
            return RunError(message or "a check failed", position)
        case "memory" | "device memory" if first < 0:
            return RunError("out of memory: the size of an array overflows", position)
        case "memory":
            return RunError(f"out of memory: cannot allocate {_size(first * second)}", position)
        case "device memory":
            size = _size(first * second)
            return RunError(f"out of memory on {device}: cannot allocate {size}", position)
        case "stack":
            return RunError("stack exhausted: the recursion is too deep", position)
        case "device":
            return DeviceError(f"{device} failed: {text}", position)
        case "miscompiled":
            return RunError(f"internal error: the program was compiled wrongly: {text}", position)
    return RunError("the program was cancelled", position)


def _size(count: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB")):
        if count >= 2**power:
            return f"{count / 2**power:,.1f} {unit}"
    return f"{count} bytes"
