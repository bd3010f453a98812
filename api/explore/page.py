"""One HTML file that holds a recording, and the style and scripts in `assets` that show it.

The recording goes in as compressed JSON in base 64, so the HTML parser never sees any of the
program's text. The page's policy allows its own style and script, by hash, and nothing else.
"""

import gzip
import json
import os
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template

from gpuopt.explore.edits import Edit
from gpuopt.explore.stages import Embedding, Stage
from gpuopt.support.source import Position

_SCRIPTS = "text recording diff listing source_pane pass_pane code_pane main"
"""They become one module, in this order, and so share their names."""


def render_page(
    stages: Sequence[Stage], sources: Mapping[str, str], embedding: Embedding | None = None
) -> bytes:
    """The first of `sources` is the program. A file that the IR only names is never opened."""
    style = _asset("page.css")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    policy = [
        "default-src 'none'",
        f"style-src {_hash(style)}",
        f"script-src {_hash(script)}",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
    ]
    data = json.dumps(_describe(stages, sources, embedding), separators=(",", ":"))
    packed = b64encode(gzip.compress(data.encode(), compresslevel=6, mtime=0)).decode()
    parts = {"policy": "; ".join(policy), "style": style, "script": script, "recording": packed}
    return Template(_asset("page.html")).substitute(parts).encode()


def _asset(name: str) -> str:
    return (files("gpuopt.explore") / "assets" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _describe(
    stages: Sequence[Stage], sources: Mapping[str, str], embedding: Embedding | None
) -> object:
    numbers: dict[Position, int] = {}

    def number(position: Position | None) -> int | None:
        return None if position is None else numbers.setdefault(position, len(numbers))

    described = [_stage(stage, number) for stage in stages]
    places = list(map(embedding.place, numbers) if embedding else numbers)
    named = dict.fromkeys(place.file for place in places)
    texts = _texts(list(named), sources, embedding)
    indices = {file: index for index, file in enumerate(texts)}
    return {
        "title": next(iter(texts)),
        "files": [_file(name, text) for name, text in texts.items()],
        "places": [(indices[file], line, column) for file, line, column in places],
        "stages": described,
    }


def _texts(
    named: Sequence[str], sources: Mapping[str, str], embedding: Embedding | None
) -> dict[str, str | None]:
    unread = [file for file in named if file not in sources]
    if embedding is None:
        return {**sources, **dict.fromkeys(unread)}
    # The text that was compiled stands in for the Python around it, if any op leads there.
    hosts = {file: embedding.text_of(file) or None for file in unread}
    return {**hosts, **dict(list(sources.items())[1 if hosts else 0 :])}


def _file(name: str, text: str | None) -> object:
    lines = None if text is None else text.removesuffix("\n").split("\n")
    return {"name": name, "language": os.path.splitext(name)[1][1:], "lines": lines}


def _stage(stage: Stage, number: Callable[[Position | None], int | None]) -> object:
    def content(edit: Edit) -> object:
        if edit.kind in ("keep", "remove"):
            return len(edit.lines)
        return [(indent, text, *map(number, origins)) for indent, text, origins in edit.lines]

    return {
        "name": stage.name,
        "group": stage.group,
        "about": stage.about,
        "isPass": stage.is_pass,
        "language": stage.language,
        "seconds": round(stage.seconds, 6),
        "ops": stage.ops,
        "edits": [(edit.kind, content(edit)) for edit in stage.edits],
        "notes": [(kind, message, number(position)) for kind, message, position in stage.notes],
    }
