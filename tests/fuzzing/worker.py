"""Fuzzes one target under atheris: `python -m tests.fuzzing.worker TARGET FOLDER SECONDS`.

It notes each mutant and each outcome in the folder as it goes, since it may not live to report.
"""

import faulthandler
import gc
import re
import resource
import sys
import traceback
import zlib
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from random import Random
from types import FunctionType

import atheris

from .targets import TARGETS

_SECONDS_FOR_A_MUTANT = 60
_ADDRESS_SPACE = 6 << 30
_LONGEST = 10_000


def keep(folder, data, error):
    """The shortest mutant for each place that fails."""
    while error.__cause__:
        error = error.__cause__
    frame = traceback.extract_tb(error.__traceback__)[-1]
    words = re.sub(r"^\S*: |'.*|\d", "", str(error).partition("\n")[0])[:30]
    name = f"{Path(frame.filename).stem}-{frame.lineno}-{zlib.crc32(ascii(words).encode()):08x}"
    path = folder / "findings" / name
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        report = "".join(traceback.format_exception(error, limit=-12))
        path.with_suffix(".txt").write_text(report, errors="backslashreplace")


def instrument(prefixes):
    """atheris itself chooses only by top-level package, and to watch the passes too is slow."""
    for package in map(import_module, prefixes):
        for inner in walk_packages(getattr(package, "__path__", []), f"{package.__name__}."):
            import_module(inner.name)
    for each in gc.get_objects():
        if type(each) is FunctionType and str(each.__globals__.get("__name__")).startswith(
            prefixes
        ):
            atheris.instrument_func(each)


def main(target, folder, seconds):
    population = target.population()

    def mutate(data, room, seed):
        random = Random(seed)
        if (draw := random.random()) < 0.1:
            return atheris.Mutate(data, room)
        return population.mutant(random, data if draw < 0.3 else None)[:room]

    def read(data):
        (folder / "current").write_bytes(data)
        # Unlike libFuzzer's own alarm, this needs no help from the interpreter.
        faulthandler.dump_traceback_later(_SECONDS_FOR_A_MUTANT, exit=True)
        try:
            outcome = target.read(data)
        except Exception as error:
            outcome = "failed"
            keep(folder, data, error)
        population.note(data, outcome)
        with open(folder / "outcomes", "a") as log:
            print(outcome, file=log)

    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
    instrument(target.covered)
    gc.freeze()
    flags = f"-max_total_time={seconds} -max_len={_LONGEST} -len_control=0 -mutate_depth=1"
    flags += " -entropic_scale_per_exec_time=1 -verbosity=0"
    arguments = [sys.argv[0], str(folder / "corpus"), f"-artifact_prefix={folder}/", *flags.split()]
    atheris.Setup(arguments, read, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(TARGETS[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]))
