"""Small programs of the kinds that have been compiled wrongly, with what each must print."""

import pytest

from .programs import Program
from .running import check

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
    check(Program(*PROGRAMS[name], faults=set()), device)
