"""Running a program for its output."""

import io
from contextlib import redirect_stdout


def lines_printed_by(program, *arguments):
    with redirect_stdout(io.StringIO()) as output:
        program(*arguments)
    return output.getvalue().splitlines()
