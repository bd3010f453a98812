"""What `gpu-run` does around a call: it counts and traces, if it is asked to."""

import argparse
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from gpuopt.runtime.profiling import profile
from gpuopt.tools.outputs import open_output

if TYPE_CHECKING:
    from gpuopt.runtime.ranks.communicator import Ranks


@contextmanager
def running(options: argparse.Namespace, ranks: "Ranks | None" = None) -> Iterator[None]:
    with _profiled(options, ranks):
        try:
            yield
        except BrokenPipeError:
            # The thread that printed was one of the runtime's, which take no signals.
            signal.raise_signal(signal.SIGPIPE)
            raise


@contextmanager
def _profiled(options: argparse.Namespace, ranks: "Ranks | None") -> Iterator[None]:
    """Reports even if the program faults. The figures of several ranks are added up."""
    if not options.profile and options.profile_json is None and options.trace is None:
        yield
        return
    with profile(trace=options.trace) as counters:
        try:
            yield
        finally:
            with ranks.together() if ranks else nullcontext():
                reports = ranks.all_gather(counters.as_dict()) if ranks else [counters.as_dict()]
                if not (ranks and ranks.own):
                    _report({name: sum(r[name] for r in reports) for name in reports[0]}, options)


def _report(figures: dict[str, float], options: argparse.Namespace) -> None:
    if options.profile:
        sys.stderr.writelines(f"{name}: {value}\n" for name, value in figures.items())
    if options.profile_json is not None:
        with open_output(options.profile_json) as file:
            file.write(json.dumps(figures).encode() + b"\n")
