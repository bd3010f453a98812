"""IR and pipelines that are damaged or would blow up are refused; what is only large is read."""

import numpy as np
import pytest

import gpuopt
from gpuopt import driver, registry
from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import CompileError

WORDS = "a string of some length, as a message may have"


def translate(text):
    return driver.parse(registry.new_context(), registry.find_frontend("mlir"), text.encode(), "f")


def doubling(first, following):
    lines = (f"#a{n + 1} = {following.format(f'#a{n}')}\n" for n in range(60))
    return f"#a0 = {first}\n{''.join(lines)}"


MISTAKES = [
    (f'§"{WORDS}', "this quotation mark is not closed on its line"),
    (f'module attributes {{a = §"{WORDS}}} {{\n}}"', "not closed on its line"),
    (f'module attributes {{a = "{WORDS}§\\q"}} {{}}', "this is no escape sequence"),
    ("func.func @f() { §func.func private @g() return }", "a function cannot lie in a 'func.func'"),
    ("!t = memref<§?xf32, strided<[?, 1]>>", "one stride for each dimension"),
    ("#a = dense§<1> : tensor<100000000000xi8>", "larger than the limit of 1024 MiB"),
    ('#a = dense§<"0x01"> : tensor<100000000000xi8>', "larger than the limit of 1024 MiB"),
    (doubling("1", "[{0}, {0}]").replace("#a17 =", "§#a17 ="), "'#a17' add more than the limit"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake(marked_mistakes, text, message):
    (found,) = marked_mistakes(translate, text)
    assert message in found


UNUSABLE = {
    "func.func @f(%s: memref<?xi8>, %n: index) { §text.write %s[%n, %n] : memref<?xi8> return }": (
        "'text.write' can take only numbers"
    ),
    "func.func private @g(%c: !rec.box) { §%x = rec.load %c : i32 rec.store %c(%x : i32) return } "
    "func.func @f() { %c = rec.cell() call @g(%c) : (!rec.box) -> () return }": "other types",
    "§func.func @f(%xs: !fa.array<i32>) { return ^later: return }": "only one block",
    '§func.func private @f() attributes {fn.signature = #fn.signature<"f", [], () -> (), '
    "loc(unknown)>}": "'f' has no body",
    '§func.func private @f() attributes {fn.signature = #fn.signature<"f", [], () -> (), '
    "loc(unknown)>} { return }": "'f' is not public",
    'func.func @f() { return } §func.func @g() attributes {fn.signature = #fn.signature<"f", [], '
    "() -> (), loc(unknown)>} { return }": "'f' is defined twice",
    '§module attributes {fn.default_entry = "g"} { func.func @f() { return } }': "not defined",
}


@pytest.mark.parametrize("text", UNUSABLE, ids=range(len(UNUSABLE)))
def test_valid_ir_that_no_pipeline_takes(text):
    with pytest.raises(CompileError, match=UNUSABLE[text]) as raised:
        gpuopt.compile(text.replace("§", ""), "mlir", device="cpu")
    assert raised.value.position.column == text.index("§") + 1


@pytest.mark.parametrize(("first", "line"), [("unknown", 62), ('"a.c":7:1', 7)])
def test_locations_may_name_each_other_many_times_over(first, line):
    text = doubling(f"loc({first})", "loc(fused[{0}, {0}])") + "func.func private @f() loc(#a60)"
    assert position_of(*translate(text).ops).line == line


@pytest.mark.parametrize(
    ("written", "type_", "value"),
    [("-2", "i16", np.int16(-2)), ("1.500000e+00", "f32", np.float32(1.5))],
)
def test_a_large_constant_of_one_value(written, type_, value):
    constant = f"dense<{written}> : tensor<4096x2048x{type_}>"
    module = translate(f"module attributes {{gpuopt.a = {constant}}} {{}}")
    assert module.attributes["gpuopt.a"].data.data == np.full((4096, 2048), value).tobytes()
    printed = driver.render(registry.new_context(), registry.find_target("mlir"), module)
    assert constant in printed.decode()


@pytest.mark.parametrize("value", ['"\\r"', '"\udc99"', "9" * 5000], ids=range(3))
def test_an_option_that_cannot_be_read(value):
    with pytest.raises(registry.SpecError, match="cannot be read"):
        registry.find_passes(f"lower-to-cuda{{arch={value}}}")


def test_a_misspelt_architecture():
    with pytest.raises(CompileError, match="'sm90' is not a supported architecture"):
        driver.passes_for(registry.find_target("ptx{arch=sm90}"))
