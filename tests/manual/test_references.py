"""What the manual points to is there: pages, headings, files, passes, ops and variables."""

import re
from functools import cache

import pytest

from gpuopt.dialects import ALL_DIALECTS
from gpuopt.passes import ALL_PASSES

from .pages import PAGES, ROOT, Page, spans

README = Page("README.md")
each_page = pytest.mark.parametrize("page", PAGES, ids=str)


def links(page):
    """Those within the repository, each as a path and an anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub(r"`[^`]+`", "", page.prose)):
        file, _, anchor = link.partition("#")
        yield (page.path.parent / file).resolve() if file else page.path, anchor


@cache
def source():
    """The code and the tests, as one text."""
    folders = [path for path in ROOT.iterdir() if path.name[0] != "." and path.name != "build"]
    files = [file for f in folders for kind in ("*.py", "*.c") for file in f.rglob(kind)]
    return "".join(file.read_text(encoding="utf-8") for file in files)


@each_page
def test_every_link_leads_somewhere(page):
    assert len(set(page.anchors)) == len(page.anchors), "two headings have one anchor"
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in Page(str(path.relative_to(ROOT.resolve()))).anchors, path


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links(README)}
    pages = [page for page in PAGES if page != README and not page.name.startswith("examples/")]
    assert [page.name for page in pages if page.path.resolve() not in linked] == []


def test_the_figures_of_the_readme_are_measured_ones():
    figures = set(re.findall(r"\d\.\d+x|\d+%", README.prose))
    assert figures
    assert figures <= set(re.findall(r"\d\.\d+x|\d+%", Page("docs/performance.md").prose))


@each_page
def test_the_files_that_it_names_exist(page):
    folders = "|".join(re.escape(path.name) for path in ROOT.iterdir() if path.name != "build")
    # Capitals stand for a name that the reader chooses.
    paths = [
        span for span in spans(page.prose) if re.fullmatch(rf"({folders})/[a-z\d_./*-]*", span)
    ]
    own = {block.file for block in page.blocks}
    assert [path for path in paths if path not in own and not any(ROOT.glob(path))] == []


@pytest.mark.parametrize("page", ["docs/passes.md", "docs/runtime.md"])
def test_the_passes_that_it_names_exist(page):
    names = {span for span in spans(Page(page).prose) if re.fullmatch(r"[a-z]+(-[a-z]+)+", span)}
    assert names
    assert names - set(ALL_PASSES) == set()


def test_the_ops_that_it_names_exist():
    ops = {op.name for dialect in ALL_DIALECTS.values() for op in dialect().operations}
    pattern = rf"({'|'.join(ALL_DIALECTS)})\.\w+"
    named = {span for page in PAGES for span in spans(page.prose) if re.fullmatch(pattern, span)}
    assert named
    assert {name for name in named - ops if f'"{name}"' not in source()} == set(), "no attribute"


def test_the_variables_that_it_names_are_read():
    named = {name for page in PAGES for name in re.findall(r"GPUOPT_[A-Z_]+", page.text)}
    assert named
    assert {name for name in named if name not in source()} == set()
