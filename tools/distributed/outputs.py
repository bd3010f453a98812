"""The result of all ranks. Each writes its own rows of a `.npy`; all else goes through rank 0."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from gpuopt.files import draft_beside, is_stream, writing
from gpuopt.runtime.ranks.communicator import Ranks
from gpuopt.support.errors import Error
from gpuopt.support.signature import Type, comes_in_blocks, which_are_blocks
from gpuopt.tools.values import numpy_files


def can_write_in_parts(type_: Type, path: str | None, ranks: Ranks) -> bool:
    is_file = path is not None and path.lower().endswith(".npy") and not is_stream(path)
    return ranks.all_gather(is_file and comes_in_blocks(type_))[0]


def collect(arrays: Sequence[NDArray[Any]], type_: Type, ranks: Ranks) -> list[NDArray[Any]]:
    """The leaves of the whole result on rank 0, and none on the others."""
    cuts = which_are_blocks(type_)
    blocks = ranks.all_to_all({0: arrays})
    columns = zip(*(blocks[rank] for rank in sorted(blocks)), strict=True)
    pairs = zip(columns, cuts, strict=False)
    return [np.concatenate(column) if is_cut else column[0] for column, is_cut in pairs]


def write_in_parts(arrays: Sequence[NDArray[Any]], type_: Type, path: str, ranks: Ranks) -> None:
    """The parts go into a draft, which takes the place of `path` once all are there."""
    # Strings are as wide as the longest.
    dtypes = zip(*ranks.all_gather([array.dtype for array in arrays]), strict=True)
    alike = [a.astype(np.result_type(*d), copy=False) for a, d in zip(arrays, dtypes, strict=True)]
    block = np.ascontiguousarray(numpy_files.pack(alike, type_))
    counts, sizes = zip(*ranks.all_gather((len(block), block.nbytes)), strict=True)
    header = numpy_files.header(block.dtype, (sum(counts), *block.shape[1:]))
    with ExitStack() as stack:
        draft = ""
        if not ranks.own:
            file = stack.enter_context(_draft_of(path))
            file.write(header)
            file.flush()
            draft = file.name
        draft = ranks.all_gather(draft)[0]
        _write_part(block, draft, len(header) + sum(sizes[: ranks.own]), path)
        ranks.all_gather(None)


def _write_part(block: NDArray[Any], draft: str, offset: int, path: str) -> None:
    try:
        with open(draft, "r+b") as file:
            file.seek(offset)
            if block.nbytes:
                file.write(block.reshape(-1).view(np.uint8).data)
    except OSError as error:
        hint = "; all ranks must see its folder" * isinstance(error, FileNotFoundError)
        raise Error(f"cannot write '{path}': {error.strerror}{hint}") from None


@contextmanager
def _draft_of(path: str) -> Iterator[BinaryIO]:
    """When a rank dies, `mpiexec` kills the others. A process that it does not know then removes
    the draft, as soon as its pipe from this one closes.
    """
    draft, nowhere = draft_beside(os.path.realpath(path)), subprocess.DEVNULL
    sweep = ["/bin/sh", "-c", 'read -r _; rm -f -- "$0"', draft]
    with (
        subprocess.Popen(
            sweep, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
        ),
        writing(path, draft) as file,
    ):
        yield file
