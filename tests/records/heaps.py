"""Random Polycute programs that link, unlink, copy and free, and never fault.

A node refers only to nodes with a greater rank, so there is no cycle and nothing may leak.
"""

import random

PRELUDE = """
struct Node { int 32 rank; int 64 value; int 64 [] items; struct Node ref a; struct Node ref b; }
struct Bag { int 64 [] items; int 64 [] [] rows; struct Node ref node; }
struct Node ref top;
int 64 [] common;
int 64 hash;

void Mix(int 64 x) { hash = hash * 31 + x; }
struct Node ref Make(int 32 rank, int 64 value) {
    struct Node ref n = alloc(struct Node);
    n->rank = rank;
    n->value = value;
    n->items = int 64 [2 + rank % 3];
    return n;
}
int 64 Weigh(struct Node ref n, int 32 depth) {
    if (n == null || depth == 0) return 1;
    return n->value + n->items[1] + 3 * Weigh(n->a, depth - 1) + 5 * Weigh(n->b, depth - 1);
}
int 64 Sum(int 64 [] v) { int 64 s = 0; for (int 32 i to length(v)) s = s * 3 + v[i]; return s; }
int 64 [] Bumped(int 64 [] v, int 32 times) {
    v[times % length(v)] += 7;
    return times > 0 ? Bumped(v, times - 1) : v;
}
"""
START = """
    int 64 [] v = int 64 [3];
    int 64 [] w = int 64 [40];
    int 64 [] [] m = int 64 [] [2];
    struct Bag bag;
    m[0] = v; m[1] = w; bag.items = v; bag.rows = m;
    struct Bag sack = bag;
    struct Node ref r = Make(0, 5);
"""
END = "Mix(Sum(v) + Sum(w) + Sum(m[0]) + Sum(m[1]) + Sum(bag.items) + Sum(sack.rows[1]));"
NODES = ["p", "q", "r", "top", "bag.node", "sack.node"]
VECTORS = [
    "v",
    "w",
    "common",
    "m[0]",
    "m[1]",
    "bag.items",
    "sack.items",
    "bag.rows[0]",
    "sack.rows[1]",
]


class Writer:
    def __init__(self, seed):
        self.random, self.names = random.Random(seed), 0
        self.pick = self.random.choice

    def program(self, functions=3):
        parts = [PRELUDE]
        for number in range(functions):
            self.callable = number + 1
            head = f"struct Node ref F{number}(struct Node ref p, struct Node ref q, int 32 fuel)"
            parts.append(f"{head} {{ {START}{self.block(2, 7)}{END} return {self.pick(NODES)}; }}")
        calls = "".join(f"Mix(Weigh(F{n}(top, Make(2, n), 1), 4));" for n in range(functions))
        parts.append(f"""int 64 Run(int 64 n) {{
            common = int 64 [2]; top = Make(1, n); top->a = Make(3, 4); top->a->b = Make(6, 9);
            {calls} Mix(Weigh(top, 5) + Sum(common)); return hash; }}""")
        return "\n".join(parts)

    def block(self, depth, most):
        return "\n".join(self.statement(depth) for _ in range(self.random.randint(most // 2, most)))

    def statement(self, depth):
        p, q, r = (self.pick(NODES) for _ in range(3))
        v, w = self.random.sample(VECTORS, 2)
        f, g, k = self.pick("ab"), self.pick("ab"), self.random.randrange(1, 9)
        self.names += 1
        t, callee = f"t{self.names}", self.random.randrange(self.callable)
        choices = [
            f"{p} = {q};",
            f"{p} = Make({k}, hash % 100);",
            f"{p} = hash % 2 == 0 ? {q} : {r};",
            f"if ({q} != null) {p} = {q}->{f};",
            f"if ({p} != null) {p}->{f} = {self.pick(['null', f'Make({p}->rank + {k}, {k})'])};",
            f"if ({p} != null && {q} != null && {p}->rank < {q}->rank) {p}->{f} = {q};",
            f"if ({p} != null && {p}->{f} != null) {p}->{f} = {p}->{f}->{g};",
            f"while ({p} != null && {p}->{f} != null) {p} = {p}->{f};",
            f"{{ struct Node ref {t} = {p}; "
            f"while ({t} != null) {{ {q} = {t}; {t} = {t}->{f}; }} }}",
            f"Mix(Weigh({p}, 3));",
            f"if (fuel > 0) {p} = F{callee}({q}, {r} == null ? {r} : {r}->{f}, fuel - 1);",
            f"{{ struct Node ref {t} = Make(0, 1); {t}->a = {p}; "
            f"{p} = null; {q} = {t}->a; free({t}); }}",
            f"{v} = {w};",
            f"{v} = Bumped({self.pick([v, w])}, {k % 3});",
            f"{v}[1] += {w}[0] + {k};",
            f"if ({p} != null) {self.pick([f'{p}->items = {v}', f'{v} = {p}->items'])};",
            self.pick(["bag = sack;", "sack = bag;", "m = bag.rows;", "sack.rows = m;"]),
            f"sync for (int 32 {t} to length({v})) spawn {v}[{t}] += {t} + {w}[1];",
            f"sync {{ spawn {v} = Bumped({v}, 1); Mix(Sum({w})); }}",
        ]
        if depth:
            inner = self.block(depth - 1, 4)
            choices += [
                f"if (hash % 3 != 0) {{ {inner} }} else {{ {self.block(0, 2)} }}",
                f"for (int 32 {t} to 2) {{ {inner} }}",
                f"if ({p} != null) {{ struct Node ref {t} = {p}->{f}; "
                f"{inner} Mix(Weigh({t}, 2)); }}",
                f"{{ int 64 [] {t} = {v}; {inner} Mix(Sum({t})); }}",
            ] * 2
        return self.pick(choices)
