"""Makes pages, and reads their recordings back without the page's own scripts."""

import gzip
import json
import re
from base64 import b64decode
from pathlib import Path
from types import SimpleNamespace

import pytest

from gpuopt.tools.gpu_opt import GpuOpt

EVENS = """\
let xs :: [Int]
    evens = filter even xs
    squares = map (\\x -> x * x) evens
in sum squares
"""

HOSTILE = (
    "</script><script>window.hacked=1</script><!-- <img src=x onerror=window.hacked=1> "
    "$script ${1} {0} \u2028 \u202e \0 &lt;"
)

PLUGIN = f"""
from xdsl.dialects import arith
from xdsl.passes import ModulePass
from gpuopt.dialects.locations import position_of
from gpuopt.support.remarks import add_remark

class Shout(ModulePass):
    {HOSTILE!r}
    name = "<img src=x onerror=window.hacked=1>"

    def apply(self, ctx, module):
        for op in module.walk():
            if isinstance(op, arith.MuliOp):
                add_remark(position_of(op), {HOSTILE!r})
"""


def _unpack(path):
    (packed,) = re.findall(r'<script id="recording"[^>]*>([^<]*)<', Path(path).read_text())
    data = json.loads(gzip.decompress(b64decode(packed)))

    def place(number):
        if number is None:
            return None
        file, line, _ = data["places"][number]
        return Path(data["files"][file]["name"]).name, line

    stages, lines = {}, []
    for stage in data["stages"]:
        old, lines, changes = iter(lines), [], 0
        for kind, content in stage["edits"]:
            count = content if isinstance(content, int) else len(content)
            taken = [] if kind == "add" else [next(old) for _ in range(count)]
            if kind in ("add", "restate"):
                taken = [
                    (" " * indent + text, set(map(place, at))) for indent, text, *at in content
                ]
            lines += [] if kind == "remove" else taken
            changes += count * (kind in ("add", "remove"))
        stage["notes"] = [(kind, message, place(at)) for kind, message, at in stage["notes"]]
        text = "".join(f"{text}\n" for text, _ in lines)
        stages[stage["name"]] = SimpleNamespace(**stage, lines=lines, text=text, changes=changes)
    files = {Path(file["name"]).name: file["lines"] for file in data["files"]}
    return SimpleNamespace(path=Path(path), files=files, stages=stages, last=stages[stage["name"]])


@pytest.fixture(scope="session")
def unpack():
    """Gives a page's `files` and `stages` by name. A place is a file's name and a line's number."""
    return _unpack


@pytest.fixture(scope="session")
def explore(tmp_path_factory):
    """Runs `gpu-opt --explore` in this process on a new file, and unpacks the page."""

    def run(name, source, *flags, status=0, others=()):
        folder = tmp_path_factory.mktemp("explore")
        for file, text in [(name, source), *others]:
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        words = [str(folder / name), "--explore", str(folder / "out.html"), *map(str, flags)]
        assert GpuOpt(args=words).execute() == status
        return _unpack(folder / "out.html")

    return run


@pytest.fixture(scope="session")
def evens(explore):
    return explore("evens.hywar", EVENS)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A page with `text` in a comment, a string, a remark and a docstring, and tags in names."""
    from gpuopt import after, load

    folder = tmp_path_factory.mktemp("hostile")
    exec(PLUGIN, plugin := {"__name__": "shouting"})
    path = folder / "<img src=x onerror=window.hacked=1>\u202e.pc"
    quoted = HOSTILE.replace("\0", "")
    main = f'int 32 main(int 32 x) {{ print("{quoted}"); return x * x; }}'
    path.write_text(f"// {HOSTILE}\n\n{main}\n")
    load(path, device="cpu", passes=[after("inline:1", plugin["Shout"]())]).explore(
        folder / "out.html"
    )
    page = _unpack(folder / "out.html")
    page.text = HOSTILE
    return page
