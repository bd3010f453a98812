"""Generated Polycute programs print what they do when their spawns run in order.

tasks     vectors, aliases, locks and nests; the interpreter runs the text without its spawns
c_like    expressions and statements within one nest; a C compiler compiles that as a loop
"""

from random import Random

from ..sizes import draw_size
from . import c_like, tasks

KINDS = [*[tasks.generate] * 4, c_like.expressions, c_like.statements]


def generate(seed):
    random = Random(seed)
    return random.choice(KINDS)(random, draw_size(random))
