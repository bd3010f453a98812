"""How much more memory this process may map, where that is rationed, as by `ulimit -v`."""

import mmap


def has_room(size: int) -> bool:
    """It takes addresses only, and only for a moment."""
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True


def require_room(size: int) -> None:
    """Comes before code that would end the process if it ran out, as LLVM does."""
    if not has_room(size):
        raise MemoryError
