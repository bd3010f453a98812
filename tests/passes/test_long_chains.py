"""A pass looks at each link of a chain once, however many ways lead to it."""

from xdsl.parser import Parser

from gpuopt import registry
from gpuopt.dialects import fa
from gpuopt.passes.memory.own_arrays import OwnArrays
from gpuopt.passes.rewriting import contains

ROW = "!fa.array<i32>"
ROWS = f"!fa.array<{ROW}>"


def test_an_array_that_has_passed_through_many_swaps_is_appended_without_a_copy():
    swaps = "".join(
        f"""%a{k + 1}, %b{k + 1} = scf.if %c -> ({ROW}, {ROW}) {{
          scf.yield %b{k}, %a{k} : {ROW}, {ROW}
        }} else {{
          scf.yield %a{k}, %b{k} : {ROW}, {ROW}
        }}"""
        for k in range(64)
    )
    text = f"""func.func @f(%rows: {ROWS}, %a0: {ROW}, %b0: {ROW}, %c: i1) -> {ROWS} {{
      {swaps}
      %more = fa.append %rows, %a64 : ({ROWS}, {ROW}) -> {ROWS}
      func.return %more : {ROWS}
    }}"""
    context = registry.new_context()
    module = Parser(context, text).parse_module()
    OwnArrays().apply(context, module)
    assert not contains(module, fa.GenerateOp)
