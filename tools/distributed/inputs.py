"""A rank's arguments. Each maps its own rows of a `.npy`; rank 0 reads and deals out all else."""

import os
from collections.abc import Sequence
from typing import Any

from gpuopt.runtime.ranks.communicator import Ranks
from gpuopt.support.errors import InputError
from gpuopt.support.signature import Parameter, Signature, comes_in_blocks, which_are_blocks
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.arguments import (
    from_leaves,
    is_plain_array,
    match_words,
    read_word,
    shape_of_zeros,
    to_leaves,
    writable,
)


def read_blocks(words: Sequence[str], signature: Signature, ranks: Ranks) -> list[Any]:
    given = match_words(words, signature)
    values = ((_read_block(given[p.name], p, ranks), p) for p in signature.parameters)
    return [writable(value, p) if p.written else value for value, p in values]


def _rows_of(rank: int, ranks: int, length: int) -> slice:
    each, spare = divmod(length, ranks)
    start = rank * each + min(rank, spare)
    return slice(start, start + each + (rank < spare))


def _read_block(word: str, parameter: Parameter, ranks: Ranks) -> Any:
    if (shape := shape_of_zeros(word)) and is_plain_array(parameter.type):
        rows = _rows_of(ranks.own, ranks.count, shape[0])
        own = ",".join(map(str, (rows.stop - rows.start, *shape[1:])))
        return read_word(f"zeros:{own}", parameter)
    may_map = not ranks.own and comes_in_blocks(parameter.type) and _names_npy_file(word)
    if ranks.all_gather(may_map)[0]:
        return _map_rows(word[1:], parameter, ranks)
    blocks = {} if ranks.own else _deal(read_word(word, parameter), parameter, ranks.count)
    return ranks.all_to_all(blocks)[0]


def _names_npy_file(word: str) -> bool:
    path = os.path.expanduser(word[1:])
    if not word.startswith("@") or word == "@-" or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(numpy_files.MAGIC)) == numpy_files.MAGIC
    except OSError:
        return False  # Reading it in the usual way says why.


def _map_rows(path: str, parameter: Parameter, ranks: Ranks) -> Any:
    try:
        whole = numpy_files.map_file(path)
        if len(set(map(str, ranks.all_gather((whole.shape, whole.dtype))))) > 1:
            raise InputError(f"'{path}' is not the same file on all ranks")
        own = whole[_rows_of(ranks.own, ranks.count, len(whole))] if whole.ndim else whole
        return numpy_files.from_arrays([own], parameter.type, path)
    except InputError as error:
        error.message = f"argument '{parameter.name}': {error.message}"
        raise


def _deal(value: Any, parameter: Parameter, ranks: int) -> dict[int, Any]:
    cuts = which_are_blocks(parameter.type)
    if not any(cuts):
        return dict.fromkeys(range(ranks), value)
    arrays = to_leaves(value, parameter)

    def block(rank: int) -> Any:
        pairs = zip(arrays, cuts, strict=True)
        parts = (a[_rows_of(rank, ranks, len(a))] if is_cut else a for a, is_cut in pairs)
        return from_leaves(parts, parameter.type)

    return {rank: block(rank) for rank in range(ranks)}
