"""Times gpuopt beside its peers, verifies every result, and prints Markdown tables.

The exit status is 1 if a result was wrong, a program failed, or a suite that was asked for by name
could not run. A missed target shows only in the tables.
"""

import argparse
import json
import os
import sys
from pathlib import Path

import cl_gpu
import clop_call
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
import opencl
import opencl_cpu
import polycute_cpu
import polycute_gpu
import report
import startup
import wavefronts
from machine import Unavailable

SUITES = {
    "gpu": gpu.run,
    "opencl": opencl.run,
    "cpu": cpu.run,
    "startup": startup.run,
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
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures there")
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
    tables: list[report.Table] = []
    left_out: dict[str, str] = {}
    for suite in arguments.suites or SUITES:
        try:
            for table in SUITES[suite](arguments.only, arguments.log2_size):
                if table.rows:
                    tables.append(table)
                    print(report.as_markdown(table), flush=True)
        except Unavailable as reason:
            left_out[suite] = str(reason)
            print(f"The {suite} suite is left out: {reason}.\n", flush=True)
        if arguments.json:
            figures = {"tables": [report.as_data(table) for table in tables], "left_out": left_out}
            arguments.json.write_text(json.dumps(figures, indent=2) + "\n")

    if not tables:
        print("No case ran.", file=sys.stderr)
    failed = any(row.failure for table in tables for row in table.rows)
    return int(failed or not tables or bool(arguments.suites and left_out))


if __name__ == "__main__":
    sys.exit(main())
