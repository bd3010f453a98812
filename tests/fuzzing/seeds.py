"""Texts to mutate. They are found in the project, so each new test adds to them."""

import ast
import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
LONGEST = 4000
"""Characters. Longer texts would be slower, and find no more."""

_PROSE = re.compile(r"[A-Za-z']{2,} [a-z']{2,} [a-z']{2,}[ ,;:]|did you mean")
_COMMENT = re.compile(r"(?m)(?:^|\s)(?://|-- |--$).*")


def _texts(patterns):
    paths = sorted({path for pattern in patterns for path in ROOT.glob(pattern)})
    return (path.read_text(encoding="utf-8") for path in paths)


def _usable(texts):
    found = sorted({text for text in map(str.strip, texts) if 0 < len(text) <= LONGEST})
    assert found
    return found


def files(*patterns):
    """Each part between `// -----` lines, without its comments."""
    parts = (part for text in _texts(patterns) for part in re.split(r"(?://|--) -----", text))
    return _usable(_COMMENT.sub("", part) for part in parts)


def strings(*patterns, like=r"[(=\[{]"):
    """The string constants in Python files that look like code, without the tests' marks."""
    nodes = (node for text in _texts(patterns) for node in ast.walk(ast.parse(text)))
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    texts = (value.replace("§", "") for value in values if isinstance(value, str))
    return _usable(text for text in texts if re.search(like, text) and not _PROSE.search(text))


def framed(texts, whole, frame):
    """Those that do not match `whole` are only statements, and take the place of `§` in `frame`."""
    return [text if re.search(whole, text) else frame.replace("§", text) for text in texts]


def functions(*patterns):
    """The Python functions that are no tests, each after those beside it that it names."""
    found = []
    for text in _texts(patterns):
        for scope in ast.walk(ast.parse(text)):
            if isinstance(scope, ast.Module | ast.FunctionDef):
                found += _functions_in(scope, text.split("\n"))
    return _usable(found)


def _functions_in(scope, lines):
    known = {}
    for node in scope.body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("test_"):
            named = sorted({name.id for name in ast.walk(node) if isinstance(name, ast.Name)})
            own = textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
            known[node.name] = [*(part for name in named for part in known.get(name, ())), own]
            yield "\n".join(dict.fromkeys(known[node.name]))
