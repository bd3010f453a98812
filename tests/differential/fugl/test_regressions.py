"""Small programs of the kinds that have been compiled wrongly, with what each must print."""

import pytest

import gpuopt

from .programs import Program

PROGRAMS = {
    "box_read_outside_a_loop": (
        """type Tree { Int label, [Tree] children }
        func main() {
            let mutable [Tree] ts = [Tree(1, []), Tree(2, [])] {
                push(ts, first(ts))
                print(last(ts).label)
                print(ts)
            }
        }""",
        "1\n[Tree(1, []), Tree(2, []), Tree(1, [])]\n",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_prints_the_right_value(name, device):
    program = Program(*PROGRAMS[name], faults=set())
    program.check(gpuopt.compile(program.text, "fugl", device=device))
