"""Lines that race end in the same `//! NAME`. One that has a name alone races with itself."""

import re
from collections import defaultdict

import gpuopt


def marked(source, first_line=1):
    lines = defaultdict(list)
    for number, line in enumerate(source.splitlines(), first_line):
        for names in re.findall(r"(?://|#) ?! ([\w ]+)$", line):
            for name in names.split():
                lines[name].append(number)
    return sorted({(numbers[0], numbers[-1]) for numbers in lines.values()})


def error_of(run, *arguments, **keywords):
    try:
        run(*arguments, **keywords)
    except gpuopt.RunError as error:
        return error
    return None


def reported(run, *arguments, **keywords):
    """The pairs of lines, in the report's order. Nothing else may be wrong."""
    if (error := error_of(run, *arguments, **keywords)) is None:
        return []
    messages = [error, *error.others]
    pairs = list(zip(messages[::2], messages[1::2], strict=False))
    assert len(pairs) * 2 == len(messages), str(error)
    for first, second in pairs:
        assert first.message.startswith("data race: ") and ": note: " in str(second), str(error)
        assert first.excerpt and second.excerpt
    return [(first.position.line, second.position.line) for first, second in pairs]


def checked(source, language, **options):
    return gpuopt.compile(source, language, check_races=True, **options)
