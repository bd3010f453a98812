"""All ranks run the command, but it reads as if one did: only the first says anything."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from gpuopt.runtime.ranks.communicator import Ranks
from gpuopt.support.errors import Error


@contextmanager
def as_one_command(ranks: Ranks) -> Iterator[None]:
    """Every error in the block must reach all ranks."""

    def give_up(error: Error) -> None:
        print(error, file=sys.stderr, flush=True)
        ranks.comm.Abort(1)

    ranks.give_up = give_up
    try:
        yield
    except (Error, OSError, MemoryError):
        if ranks.own:
            sys.exit(1)
        raise


@contextmanager
def silent_unless_first(ranks: Ranks) -> Iterator[None]:
    if not ranks.own:
        yield
        return
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        yield
