"""Times gpuopt beside its peers, verifies every result, and prints Markdown tables.

It writes the figures as JSON, and unless cases or sizes were chosen, into the manual and its chart.
The exit status is 1 if a result was wrong, a program failed, or a suite that was asked for by name
could not run. A missed target shows only in the tables.
"""

import argparse
import os
import sys
from pathlib import Path

import cl_gpu
import clop_call
import compile_time
import cpu
import dfssl_cholesky
import dfssl_examples
import dfssl_launches
import dfssl_tasks
import fugl_cpu
import fugl_gpu
import fugl_memory
import fusion
import gpu
import nested_gpu
import opencl
import opencl_cpu
import polycute_cpu
import polycute_gpu
import publish
import ranks
import report
import standalone
import startup
import summary
import unchecked
import wavefronts
from machine import Unavailable
from peer_build import FOLDER
from timing import UNCHECKED

RESULTS = FOLDER / "results.json"
SUITES = {
    "gpu": gpu.run,
    "nested-gpu": nested_gpu.run,
    "opencl": opencl.run,
    "cpu": cpu.run,
    "startup": startup.run,
    "standalone": standalone.run,
    "compile": compile_time.run_examples,
    "compile-long": compile_time.run_long,
    "clop-call": clop_call.run,
    "fugl-gpu": fugl_gpu.run,
    "fugl-cpu": fugl_cpu.run,
    "fugl-memory": fugl_memory.run,
    "opencl-gpu": cl_gpu.run_files,
    "clop-gpu": cl_gpu.run_clop,
    "polycute-cpu": polycute_cpu.run,
    "polycute-gpu": polycute_gpu.run,
    "opencl-cpu": opencl_cpu.run,
    "wavefronts-gpu": wavefronts.run_gpu,
    "wavefronts-cpu": wavefronts.run_cpu,
    "fusion-gpu": fusion.run_gpu,
    "fusion-cpu": fusion.run_cpu,
    "dfssl-cpu": dfssl_examples.run_cpu,
    "dfssl-gpu": dfssl_examples.run_gpu,
    "dfssl-cholesky": dfssl_cholesky.run,
    "dfssl-tasks": dfssl_tasks.run,
    "dfssl-launches": dfssl_launches.run,
    "ranks": ranks.run,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--json", type=Path, metavar="FILE", help=f"instead of {RESULTS}")
    parser.add_argument("--no-manual", action="store_true", help="leave the manual as it is")
    parser.add_argument(
        "--checks", action="store_true", help="then time ours without checks, as with no SUITE"
    )
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="choose cases by name")
    parser.add_argument(
        "--log2-size",
        type=int,
        metavar="N",
        help=f"use 2^N int32 (on a GPU: {gpu.LOG2_SIZE}, cpu: {cpu.LOG2_SIZE}); not for FuGL",
    )
    arguments = parser.parse_args()
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"unknown suite '{suite}'; choose from {', '.join(SUITES)}")
    # CUB is given 32-bit counts, with which it is fastest.
    if arguments.log2_size is not None and not 8 <= arguments.log2_size <= 30:
        parser.error("--log2-size must be from 8 to 30")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder '{arguments.json.parent}'")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # By default OpenMP spins for milliseconds, which halves Numba's speed whenever two of its
    # threads wake on one core. This is about as long as gpuopt spins. It is read on loading.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    FOLDER.mkdir(parents=True, exist_ok=True)
    results, suites = arguments.json or RESULTS, arguments.suites or list(SUITES)
    by_suite: dict[str, list[report.Table]] = {suite: [] for suite in suites}
    tables: dict[str, report.Table] = {}
    left_out: dict[str, str] = {}

    def keep(table: report.Table) -> None:
        tables[table.title] = table
        print(report.as_markdown(table), flush=True)
        report.write(results, tables.values(), left_out)

    for number, suite in enumerate(suites, 1):
        print(
            f"[{number}/{len(suites)}] {suite}{', unchecked' if UNCHECKED else ''}",
            file=sys.stderr,
        )
        try:
            for table in (t for t in SUITES[suite](arguments.only, arguments.log2_size) if t.rows):
                by_suite[suite].append(table)
                keep(table)
        except Unavailable as reason:
            left_out[suite] = str(reason)
            print(f"The {suite} suite is left out: {reason}.\n", flush=True)
    if not UNCHECKED and (arguments.checks or not arguments.suites):
        size = ["--log2-size", str(arguments.log2_size)] if arguments.log2_size else []
        if (table := unchecked.compare(by_suite, [f"--only={arguments.only}", *size])).rows:
            keep(table)
    report.write(results, tables.values(), left_out)

    written = [results]
    if not (arguments.only or arguments.log2_size or UNCHECKED):
        print(*(f"## {t}\n\n{text}" for t, text in summary.summaries(tables).items()), sep="\n")
        written += [] if arguments.no_manual else publish.publish(tables, FOLDER)
    print(f"Wrote {', '.join(map(str, written))}." if tables else "No case ran.", file=sys.stderr)
    failed = any(row.failure for table in tables.values() for row in table.rows)
    return int(failed or not tables or bool(arguments.suites and left_out))


if __name__ == "__main__":
    sys.exit(main())
