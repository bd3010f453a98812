"""Stands in for filecheck, and saves its arguments and its input in the folder named first.

It is run as a script, once for each call, so it imports nothing of ours.
"""

import argparse
import json
import os
import sys
from pathlib import Path


def main() -> None:
    folder, *arguments = sys.argv[1:]
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--input-file", "-input-file", default="-")
    options, others = parser.parse_known_args(arguments)
    source = options.input_file
    try:
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        sys.exit(f"filecheck: cannot read '{source}': {error.strerror}")
    record = {"arguments": others, "folder": os.getcwd(), "input": data.hex()}
    Path(folder, f"{len(os.listdir(folder)):06}.json").write_text(json.dumps(record))


if __name__ == "__main__":
    main()
