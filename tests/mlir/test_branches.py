"""Random graphs of blocks, against a walk along them in Python."""

import random

import gpuopt

LONGEST_WALK = 40


def random_graph(rng):
    """For each block, its successors. Block 0 is the entry, and one with none returns."""
    count = rng.randint(2, 8)
    degrees = [rng.choice([1, 2, 2, 2, 3]) for _ in range(count - 1)]
    graph = [[rng.randrange(1, count) for _ in range(degree)] for degree in degrees]
    return [*graph, []]


def dominators(graph):
    """Of each block, or all the blocks if it is never reached."""
    found = [{0}, *(set(range(len(graph))) for _ in graph[1:])]
    for _ in graph:
        for block, successors in enumerate(graph):
            for successor in successors:
                found[successor] &= found[block] | {successor}
    return found


def function(graph, reads):
    """Each block mixes its argument with a value of a block that dominates it."""
    lines = ["func.func @walk(%x0: i32) -> i32 {"]
    for k, successors in enumerate(graph):
        other = f"%c{k}_1" if reads[k] is None else f"%y{reads[k]}"
        lines += [f"^b{k}(%x{k}: i32):"] if k else []
        lines += [f"%c{k}_{n} = arith.constant {n} : i32" for n in (0, 1, 3, 31)]
        lines += [
            f"%m{k} = arith.muli %x{k}, %c{k}_31 : i32",
            f"%s{k} = arith.addi %m{k}, {other} : i32",
            f"%h{k} = arith.shrui %s{k}, %c{k}_3 : i32",
            f"%y{k} = arith.xori %s{k}, %h{k} : i32",
            f"%way{k} = arith.remui %y{k}, %c{k}_3 : i32",
            f"%first{k} = arith.cmpi eq, %way{k}, %c{k}_0 : i32",
        ]
        targets = [f"^b{target}(%y{k} : i32)" for target in successors]
        lines.append(
            [
                f"return %y{k} : i32",
                "cf.br {}",
                f"cf.cond_br %first{k}, {{}}, {{}}",
                f"cf.switch %way{k} : i32, [default: {{}}, 1: {{}}, 2: {{}}]",
            ][len(targets)].format(*targets)
        )
    return "\n".join([*lines, "}"])


def walk(graph, reads, x):
    """The result, or None if it takes too long."""
    block, values = 0, {None: 1}
    for _ in range(LONGEST_WALK):
        s = (x * 31 + values[reads[block]]) % 2**32
        x = values[block] = s ^ s >> 3
        if not graph[block]:
            return x
        block = graph[block][min(x % 3, len(graph[block]) - 1)]
    return None


def test_any_graph_keeps_its_meaning():
    rng, texts, cases = random.Random(1), [], []
    while len(texts) < 60:
        graph = random_graph(rng)
        strict = (sorted(found - {k}) for k, found in enumerate(dominators(graph)))
        reads = [rng.choice(blocks) if blocks else None for blocks in strict]
        ends = {x: y for x in range(12) if (y := walk(graph, reads, x)) is not None}
        if ends:
            cases.append(ends)
            texts.append(function(graph, reads))
    for number, (text, ends) in enumerate(zip(texts, cases, strict=True)):
        program = gpuopt.compile(text, language="mlir", device="interp" if number % 6 else "cpu")
        assert {x: program(x) % 2**32 for x in ends} == ends, text
