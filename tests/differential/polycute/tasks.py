"""Programs that have no race and no fault, so that their output is fixed.

Each vector has `N` elements and several names. The generator knows which names lead to one vector,
and the compiler must find that out: a task writes only its own element, and reads no other's.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import gpuopt

from ...printing import lines_printed_by

N = 12

PRELUDE = f"""
struct Box {{ int 32 size; int 32 [] items; }}
int 32 [] Iota(int 32 step) {{
    int 32 [] v = int 32 [{N}];
    for (int 32 i to length(v)) v[i] = i * step - 7;
    return v;
}}
int 32 [] global = Iota(3);
int 32 lock events;
int 32 Mix(int 32 x, int 32 y) {{ return x * 31 + (y ^ y >> 3); }}
int 32 At(int 32 [] v, int 32 i) {{ return v[i]; }}
int 32 Spoilt(int 32 [] v, int 32 i) {{ v[{N - 1} - i] += v[i]; return v[0] + v[{N - 1} - i]; }}
int 32 [] Same(int 32 [] v) {{ return v; }}
int 32 [] Either(bool first, int 32 [] u, int 32 [] v) {{ if (first) return u; v[1]++; return v; }}
int 32 [] Global() {{ return global; }}
void Put(int 32 [] ref v, int 32 i, int 32 x) {{ deref(v)[i] = x; }}
void Note(int 32 lock ref n, int 32 x) {{ deref n += x; }}
void Reverse(int 32 [] from, int 32 [] ref into) {{
    for (int 32 i to {N}) spawn deref(into)[i] = from[{N - 1} - i] + i;
}}
void Shift(int 32 [] ref from, int 32 [] ref into) {{
    for (int 32 i to {N - 1}) deref(into)[i + 1] += deref(from)[i];
}}
int 32 Deep(int 32 [] v, int 32 [] ref w, int 32 depth) {{
    if (depth == 0) return v[0];
    deref(w)[depth] += v[depth - 1];
    return Deep(v, w, depth - 1) * 3 + v[depth];
}}
int 32 Signal(int 32 [] v, bool lock ref copied) {{
    deref copied = true;
    int 32 sum = 0;
    for (int 32 i to 40) sum = Mix(sum, v[i % {N}]);
    return sum;
}}
"""
VARIABLES = {
    "a": "int 32 [] a = Iota(1);",
    "b": "int 32 [] b = Iota(-2);",
    "c": "int 32 [] c = int 32 [n];",
    "box": "struct Box box = {n, Iota(5)};",
    "rows": "int 32 [] [] rows = {Iota(2), Iota(4)};",
    "x": "int 32 x = 1;",
    "y": "int 32 y = n;",
    "total": "int 64 lock total;",
    "count": "int 32 lock count = 1;",
    "small": "uint 8 lock small;",
    "real": "float 64 lock real;",
    "bins": "int 32 lock [] bins = int 32 lock [4];",
    "mutex": "bool lock mutex;",
}
VECTORS = ["a", "b", "c", "box.items", "rows[0]", "rows[1]", "global"]
SIZES = [str(N), "n", "box.size", "length(a)"]
OWN_INDICES = ["i", "i", f"{N - 1} - i", f"i * 5 % {N}"]


@dataclass
class Program:
    text: str

    @cached_property
    def expected(self):
        in_order = re.sub(r"\b(spawn|sync)( \([^()]*\))? ", "", self.text)
        return lines_printed_by(gpuopt.compile(in_order, "polycute", device="interp"))

    def check(self, compiled):
        assert lines_printed_by(compiled) == self.expected


def generate(random, size):
    text = _Generator(random).program(size * size + random.randrange(2))
    # Unused declarations would only cost time. None uses a later one.
    for declaration in reversed(re.split(r"\n(?=\w)", PRELUDE.strip())):
        if re.search(r"[A-Z]\w+|global|events", declaration)[0] in text:
            text = f"{declaration}\n{text}"
    return Program(text)


class _Generator:
    def __init__(self, source):
        self.pick, self.chance = source.choice, lambda p: source.random() < p
        self.vectors = source.sample(VECTORS, 3)
        self.names = {name: name for name in self.vectors}
        """The vector that each name leads to."""

    def program(self, count):
        kinds = [self.sequential] * 3 + [self.nest] * 4 + [self.counting, self.tasks]
        lines = [self.aim("r"), self.aim("s"), *(self.pick(kinds)() for _ in range(count))]
        body = "\n".join(lines)
        words = re.findall(r"\w+", body)
        variables = " ".join(text for name, text in VARIABLES.items() if name in words)
        shown = ", ".join(name for name in [*VARIABLES, "global", "events"] if name in words)
        # The size comes from C, so that the compiler cannot know it.
        return f"""extern int 32 atoi(int 8 pointer);
            void Run(int 32 n) {{ int 32 [] ref r, s; {variables}\n{body}\nprint({shown}); }}
            void main() {{ Run(atoi("{N}")); }}"""

    # ---- Expressions ----

    def vector(self, but=()):
        return self.pick([name for name, target in self.names.items() if target not in but])

    def alias(self, name):
        return self.pick([other for other in self.names if self.names[other] == self.names[name]])

    def number(self, scalars=("x", "y"), but=(), own=(), depth=2):
        """It reads none of the vectors `but`, except at the places `own`."""

        def part():
            return self.number(scalars, but, own, depth - 1)

        if depth == 0 or self.chance(0.2):
            element = f"{self.vector(but)}[{self.pick([0, 1, N - 1])}]"
            return self.pick([*scalars, *own, element, str(self.pick([0, 1, 3, -5, 1000003]))])
        index = f"({part()} & 7)" if self.chance(0.4) or "i" not in scalars else "i"
        return self.pick(
            [
                lambda: f"({part()} {self.pick('+-*^&|')} {part()})",
                lambda: f"({part()} < {part()} ? {part()} : {part()})",
                lambda: f"{self.vector(but)}[{index}]",
                lambda: f"{self.vector(but)}[{index}]",
                lambda: f"{self.pick(['Mix', 'min', 'max'])}({part()}, {part()})",
                lambda: f"{self.pick(['At', 'At', 'Spoilt'])}({self.vector(but)}, {index})",
            ]
        )()

    # ---- One task ----

    def aim(self, name):
        target, other = self.pick(self.vectors), self.pick(self.vectors)
        self.names[f"deref({name})"] = target
        choices = [f"ref {target}", f"n > 0 ? ref {target} : ref {other}"]
        return f"{name} = {self.pick(choices)};"

    def sequential(self):
        u, v, w = self.vector(), self.vector(), self.vector()
        value, at = self.number(), self.pick([0, 1, 5])
        if self.chance(0.1):
            return self.aim(self.pick("rs"))
        return self.pick(
            [
                f"{u} = {v};",
                f"{u} = {v}; {self.pick([u, v])}[{at}] = {value};",
                f"{u} = Same({v}); {w}[{at}]++;",
                f"{u} = Either(x & 1, {v}, {w});",
                f"{u} = Global(); global[{at}] = {value};",
                f"x = {value}; {u}[{at}] += x;",
                f"y += Deep({u}, ref {self.alias(u)}, 3);",
                f"sync Reverse({u}, ref {self.pick([self.alias(u), v])});",
                f"Shift(ref {u}, ref {self.pick([self.alias(u), v])});",
                f"{{ int 32 [] t = {u}; {self.alias(u)}[{at}] = {value}; x += t[{at}]; }}",
                f"{{ struct Box t = box; t.items[{at}]--; {u} = t.items; y ^= box.items[{at}]; }}",
                f"{{ int 32 [] [] t = rows; {u}[{at}] = {value}; {v} = t[n & 1]; }}",
                f"for (int 32 k to 3) {{ int 32 [] t = {u}; {u} = {v}; t[k] += k; {v} = t; }}",
                f"{{ int 32 ref e = ref {u}[{at}]; {v} = {u}; deref e += 9; x -= {u}[{at}]; }}",
                f"{{ int 32 pointer p = data({u}); int 32 [] t = {u}; p[1] ^= 6; y += t[1]; }}",
                f"{{ int 32 ref e = n ? ref x : ref y; for (int 32 k to n) *e += x + {u}[k]; }}",
                f"print({u}, {value});",
            ]
        )

    def counting(self):
        u, type_ = self.vector(), self.pick(["int 32", "int 64", "uint 8", "int 8", "uint 32"])
        start, test, step = self.pick(
            [
                (0, "k < limit", "k++"),
                (2, "k <= limit - 1", "k += 3"),
                (0, "k != n", "k = k + 1"),
                (N - 1, "k > 0", "k--"),
                (N + 3, "k < limit", "k++"),
                (1, "limit > k", "k += 1"),
                (250, "k > 3", "k += 2"),
            ]
        )
        if start == 250:
            type_ = "uint 8"
        own = f"int 32 i = k % {N};"
        work = f"{u}[i] += {self.number(('x', 'i', 'limit'))}; x ^= k;"
        extra = self.pick(["", "", "", "if (k == 4) limit--;", "if (x % 5 == 0) break;"])
        if self.chance(0.4) and start != 250:
            work = f"spawn {u}[i] += {self.number(('x', 'i'), [self.names[u]])};"
        loop = f"sync while ({test}) {{ {own} {work} {extra} {step}; }}"
        return f"{{ {type_} k = {start}; int 32 limit = n; {loop} y += k; }}"

    # ---- Many tasks ----

    def update(self, value):
        """Changes to locks, whose order cannot matter as long as all tasks make the same."""
        return self.pick(
            [
                f"total += {value};",
                f"atomic total = total - {value};",
                f"count {self.pick('+*^|')}= {value};",
                f"small += {value};",
                f"real += {value} % 64;",
                f"bins[{value} & 3]++;",
                f"Note(ref {self.pick(['count', 'events', 'bins[i % 4]'])}, {value});",
                f"if ({value} > 0) events++;",
                f"{{ int 32 t = {value}; atomic if (t > count) count = t; }}",
                f"atomic count = min(count, {value});",
                f"atomic {{ total += i; events += {value}; }}",
                f"atomic {{ if (!mutex) y += {value}; }}",
                f"atomic y ^= {value};",
                "{ int 32 ticket = events++; total += ticket * ticket; }",
            ]
        )

    def task(self, u, index, scalars):
        but = [self.names[u]]

        def value(*more):
            return self.number((*scalars, *more), but, [f"{self.alias(u)}[{index}]"])

        place = f"{u}[{index}]"
        inner = f"for (int 32 j to {self.pick([*SIZES, 'i', '3'])})"
        term = f"{self.vector(but)}[j] * {self.number((*scalars, 'j'), but, depth=1)}"
        store = self.pick(
            [
                f"{place} {self.pick(['', '+', '^'])}= {value()};",
                f"if ({value()} & 1) {place} = {value()};",
                f"Put(ref {u}, {index}, {value()});",
                f"{inner} {place} += {value('j')};",
                f"int 32 lock sum = {value()}; sync {inner} spawn sum += {term}; {place} = sum;",
                f"int 32 p, q; sync {{ spawn p = {value()}; q = {value()}; }} {place} = p - q;",
                f"int 32 [] t = {self.vector(but)}; t[i] = 4; {place} = t[{value()} & 7];",
                f"int 32 t = {value()} & 63; while (t > 3) {{ t = t * 2 / 3; {place}++; }}",
                "",
            ]
        )
        return store + (self.update(value()) if not store or self.chance(0.4) else "")

    def nest(self):
        u, index, size = self.vector(), self.pick(OWN_INDICES), self.pick(SIZES)
        task, other = self.task(u, index, ("x", "i")), self.vector([self.names[u]])
        cell = "int 32 i = row * 4 + column;"
        loaded = f"int 32 got = {other}[i]; spawn {u}[{index}] += got * {self.pick(['i', '3'])};"
        nest = self.pick(
            [
                f"sync for (int 32 i to {size}) spawn {{ {task} }}",
                f"sync for (int 32 i to {size}) spawn {{ {task} }}",
                f"sync for (int 32 i = 1; i < {size}; i += 2) spawn {{ {task} }}",
                f"sync (n > 0) for (int 32 i to {size}) spawn (i % 3) {{ {task} }}",
                f"sync for (int 32 i to {size}) if (i != x) spawn {{ {task} }}",
                f"sync for (int 32 row to 3) for (int 32 column to n / 3) spawn {{{cell} {task}}}",
                f"sync for (int 32 row to 3) spawn for (int 32 column to 4) {{ {cell} {task} }}",
                f"sync for (int 32 row to 3) spawn for (int 32 column to row + 2) "
                f"spawn {{ {cell} {task} }}",
                f"sync {{ for (int 32 i to {size}) {{ {loaded} }} {other}[1] = {other}[0] + 1; }}",
                f"sync for (int 32 i to {size}) {{ {loaded} {other}[(i + 1) % n] += 2; }}",
                f"sync for (int 32 i to n - 1) {{ int 32 t = {u}[i + 1]; spawn {u}[i] = t; }}",
                f"for (int 32 t to 3) sync (n > 0) for (int 32 i to {size}) "
                f"spawn (n > 0) {u}[i] = {u}[i] * 3 + t;",
                f"sync atomic for (int 32 i to {size}) spawn {{ {u}[i] += y; count++; }}",
                f"for (int 32 i to {size}) spawn (n < 0) {u}[i] += {u}[(i + 5) % n];",
            ]
        )
        between = self.pick(["", f"{other}[round] += {u}[1];", f"x += {u}[round];"])
        return f"for (int 32 round to 3) {{ {nest} {between} }}" if self.chance(0.3) else nest

    def tasks(self):
        u = self.vector()
        v = self.vector([self.names[u]])
        both = [self.names[u], self.names[v]]
        w, value = self.vector(both), self.number(("x",), both)
        return self.pick(
            [
                f"sync {{ Reverse({w}, ref {u}); Reverse({w}, ref {v}); y = {value}; }}",
                f"sync {{ Reverse({u}, ref {v}); {self.alias(u)}[{N - 1}] = {value}; }}",
                f"sync {{ spawn {u} = Same({w}); spawn Shift(ref {w}, ref {v}); y = {value}; }}",
                f"sync {{ bool lock copied; spawn x = Signal({u}, ref copied); while (!copied);"
                f"for (int 32 i to n) {self.alias(u)}[i] = -i; }}",
                f"sync {{ for (int 32 i to n) spawn {u}[i] = {w}[i] + 1;"
                f"for (int 32 i to n) spawn {v}[i] -= {value}; }}",
            ]
        )
