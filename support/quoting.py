"""Showing the lines of source that errors are about."""

import os
from collections.abc import Mapping

from gpuopt.support.errors import Error
from gpuopt.support.text import decode_leniently


def quote_sources(error: Error, sources: Mapping[str, bytes]) -> Error:
    """Shows the offending lines of the files whose content is in `sources`."""
    for file in {e.position.file for e in error.with_others() if e.position}:
        if text := source_text(file, sources):
            error.quoting(file, text)
    return error


def source_text(file: str, sources: Mapping[str, bytes]) -> str:
    """Empty unless the file is among them, under any of its names."""
    by_real_path = {os.path.realpath(name): data for name, data in sources.items()}
    return decode_leniently(sources.get(file) or by_real_path.get(os.path.realpath(file), b""))
