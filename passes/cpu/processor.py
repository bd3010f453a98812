"""What this machine's processor has, as far as the code for it depends on that."""

from functools import cache
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

_CACHE = Path("/sys/devices/system/cpu/cpu0/cache/index2/size")
_USUAL_CACHE_BYTES = 512 << 10


def has_masks() -> bool:
    return bool(get_host_cpu_features().get("avx512bw"))


@cache
def vector_bytes() -> int:
    return 64 if has_masks() else 32 if get_host_cpu_features().get("avx") else 16


def vector_registers(width: int) -> int:
    """On x86, there are more only with the widest vectors."""
    return 32 if width == 64 or get_host_cpu_features().get("neon") else 16


@cache
def cache_bytes() -> int:
    """Of one core's second-level cache."""
    try:
        return int(_CACHE.read_text().strip().removesuffix("K")) << 10
    except (OSError, ValueError):
        return _USUAL_CACHE_BYTES
