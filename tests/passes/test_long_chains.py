"""A pass looks at each link of a chain once, however many ways lead to it."""

from xdsl.parser import Parser

from gpuopt import registry
from gpuopt.dialects import fa, par, place
from gpuopt.passes.memory.own_arrays import OwnArrays
from gpuopt.passes.memory.rooms import Rooms
from gpuopt.passes.rewriting import contains, find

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


def test_a_filtered_length_that_has_passed_through_many_choices_is_bounded():
    choices = "".join(
        f"""%less{k} = arith.subi %n{k}, %c1 : index
        %n{k + 1} = "arith.select"(%c, %n{k}, %less{k}) : (i1, index, index) -> index
        """
        for k in range(64)
    )
    text = f"""func.func @f(%m: index, %most: index, %c: i1) {{
      %c1 = arith.constant 1 : index
      par.for %m {{
      ^bb0(%i: index):
        %n0 = par.compact %most into() {{
        ^bb0(%j: index):
          par.yield_if %c
        }}
        {choices}
        %kept = place.alloc %n64 : !place.buffer<i32>
        par.yield
      }}
      func.return
    }}"""
    module = Parser(registry.new_context(), text).parse_module()
    (loop,), (alloc,) = find(module, par.ForOp), find(module, place.AllocOp)
    rooms = Rooms(loop)
    assert rooms.can_measure(alloc)
    assert rooms.is_fixed(alloc)
