"""Where the state of the random numbers starts and forks. A program that draws none has none.

Each function gives the variables to add. The arithmetic is left to three built-in functions.
"""

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl.conversions import staged
from gpuopt.frontends.dfssl.flow import STREAM, Variables
from gpuopt.frontends.dfssl.stager import BUILTINS, Stager

USERS = ("rand", "set_random_seed")


def start(s: Stager) -> Variables:
    return {STREAM: BUILTINS["(start stream)"](s)}


def for_task(s: Stager) -> Variables:
    """The stream of a task or a `map`. That of its parent moves on."""
    return {STREAM: BUILTINS["(fork stream)"](s)} if STREAM in s.variables else {}


def for_element(s: Stager, forked: Variables, number: Value) -> Variables:
    return {name: BUILTINS["(element stream)"](s, x, staged(number)) for name, x in forked.items()}
