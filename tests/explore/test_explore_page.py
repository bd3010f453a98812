"""The page in headless Chromium. Every test also demands no console message and no request."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.needs("chromium")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        assert path, "chromium is not installed"
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def show(browser):
    context, complaints = browser.new_context(viewport={"width": 1500, "height": 900}), []

    def open_page(recorded, fragment=""):
        page, url = context.new_page(), recorded.path.as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda r: r.url.startswith(url) or complaints.append(r.url))
        page.goto(f"{url}#{fragment}")
        expect(page.locator("#stage")).not_to_be_empty()
        return page

    yield open_page
    context.close()
    assert complaints == []


def source_line(page, number):
    return page.locator("#source .row").filter(has=page.get_by_text(str(number), exact=True)).first


def stage_row(page, name):
    return page.locator(".pass").filter(has=page.get_by_text(name, exact=True))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@pytest.mark.thorough
def test_a_source_line_marks_its_ops_at_every_stage(show, evens):
    page = show(evens, "whole=true")
    source_line(page, 3).click()
    for name, stage in evens.stages.items():
        expected = [text for text, places in stage.lines if ("evens.hywar", 3) in places]
        assert expected
        if not stage.changes:
            continue
        stage_row(page, name).click()
        expect(stage_row(page, name).locator(".marks")).to_have_text(str(len(expected)))
        marked = texts(page, "#code .marked .text")
        assert marked == expected[: len(marked)], name
        expect(page.locator("#code .marked .gutter").first).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator(".marked")).to_have_count(0)


def test_a_diff_opens_at_an_op_that_the_line_still_has(show, evens):
    page = show(evens, "line=3")
    stage_row(page, "gpu-to-nvvm").click()
    expect(page.locator("#code .marked.add .gutter").first).to_be_in_viewport()


def test_an_op_marks_its_source_line_and_a_value_its_uses(show, evens):
    page = show(evens)
    product = page.locator("#code .row", has_text="arith.muli")
    product.locator(".keyword").click()
    assert texts(page, "#source .marked .text") == [evens.files["evens.hywar"][2]]
    assert texts(page, "#source .pointed") == ["*"]
    product.locator(".value").last.click()
    uses = re.findall(r"%x\b", evens.stages["front end"].text)
    assert texts(page, "#code .found") == uses != []


def test_a_diff_takes_one_stage_to_the_next(show, evens):
    names = list(evens.stages)
    old, new = (evens.stages[names[names.index("fuse") + step]].text for step in (-1, 0))
    page = show(evens)
    stage_row(page, "fuse").click()
    assert "fa.filter" in "".join(texts(page, "#code .remove"))
    assert "reduce" in "".join(texts(page, "#code .add"))
    while page.locator(".fold").count():
        page.locator(".fold").first.click()
    before = texts(page, "#code .row:not(.add) .text")
    assert [line.strip() for line in before] == [line.strip() for line in old.splitlines()]
    assert texts(page, "#code .row:not(.remove) .text") == new.splitlines()
    page.get_by_role("button", name="Whole").click()
    assert texts(page, "#code .text") == new.splitlines()


def test_a_remark_stands_at_its_line_and_leads_to_its_pass(show, evens):
    page = show(evens)
    remark = page.locator("#source .row:has-text('filter even') + .remark")
    expect(remark).to_contain_text("fuse: fused")
    remark.click()
    expect(page.locator("#stage")).to_have_text("fuse")
    expect(page.locator("#notes .remark")).to_have_count(len(evens.stages["fuse"].notes))


def test_keys_and_the_fragment(show, evens):
    changing = [name for name, stage in evens.stages.items() if stage.changes or stage.notes]
    page = show(evens)
    assert texts(page, ".pass:visible .name") == changing
    page.get_by_role("listbox", name="Source lines").focus()
    for key in ("ArrowDown", "ArrowDown", "j", "j", "j", "k", "u", "t", "n"):
        page.keyboard.press(key)
    for each in (page, show(evens, page.url.partition("#")[2])):
        expect(each.locator("#stage")).to_have_text(changing[2])
        expect(each.locator("#source .marked .gutter")).to_have_text("2")
        expect(each.locator("#code .marked[aria-selected=true]")).to_have_count(1)
        expect(each.locator("html")).to_have_css("color-scheme", "dark")
        assert texts(each, ".pass:visible .name") == list(evens.stages)


@pytest.mark.parametrize(
    "fragment", ["stage=999&file=7&row=99999&line=999", "stage=-1&__proto__=1&find=(["]
)
def test_a_fragment_that_fits_nothing(show, evens, fragment):
    expect(show(evens, fragment).locator("#stage")).to_have_text("front end")


def test_only_rows_near_the_view_exist(show, evens):
    page, lines = show(evens), evens.stages["host-to-llvm"].lines
    stage_row(page, "host-to-llvm").click()
    page.keyboard.press("d")
    assert page.locator("#code .row").count() < 120 < len(lines) / 3
    page.locator("#code").evaluate("node => node.scrollTop = node.scrollHeight")
    expect(page.locator("#code .gutter").last).to_have_text(str(len(lines)))
    expect(page.locator("#code .gutter").last).to_be_in_viewport()


@pytest.mark.parametrize("width", [360, 900])
def test_a_narrow_window_does_not_scroll_sideways(show, evens, width):
    page = show(evens)
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for pane in ("#source", "#passes", "#code"):
        assert page.locator(pane).bounding_box()["height"] > 100


def test_an_error_in_a_header_opens_there(show, explore):
    header = "broken.h", "\n" * 200 + "int f(void) { return missing; }\n"
    page = show(explore("p.cl", '#include "broken.h"\n', status=1, others=[header]))
    expect(page.locator("#totals")).to_have_text("failed in front end")
    expect(page.locator("#notes .error")).to_contain_text("broken.h:201:22: error:")
    expect(page.locator("#source .marked + .error")).to_be_in_viewport()
    page.get_by_label("Source file").select_option(index=0)
    assert texts(page, "#source .text") == ['#include "broken.h"']


@pytest.mark.thorough
def test_text_stays_text(show, hostile):
    spelt = re.sub("[\u2028\u202e\0]", lambda c: f"\u2039U+{ord(c[0]):04X}\u203a", hostile.text)
    tag = "<img src=x onerror=window.hacked=1>"
    page = show(hostile, "line=3&whole=true")
    assert texts(page, "#source .text")[0] == f"// {spelt}"
    assert "</script><script>" in "".join(texts(page, "#code .marked"))
    stage_row(page, tag).click()
    assert texts(page, "#about") == [" ".join(spelt.replace("\u2039U+2028\u203a", "").split())]
    assert texts(page, "#notes .remark")[0].endswith(spelt)
    assert page.title().endswith(f"{tag}\u2039U+202E\u203a.pc \xb7 gpu-opt")
    assert not re.search("[\u2028\u202e\0]", page.locator("main").text_content())
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]


@pytest.mark.thorough
def test_the_policy_forbids_markup(browser, evens):
    with browser.new_page() as page:
        page.goto(evens.path.as_uri())
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b></b>'")
