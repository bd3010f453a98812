"""Programs of any number of lines: many functions, each of which does some real work.

Each calls the one before, except in OpenCL C, whose calls may not nest so deep. The entry point
is `run`, or in Hywar the body.
"""

from collections.abc import Callable


def _chain(head: str, link: str, tail: str) -> Callable[[int], str]:
    def generate(lines: int) -> str:
        count = lines // (link.count("\n") + tail.count("CALLS"))
        links = (link.replace("@", str(n)).replace("<-", str(n - 1)) for n in range(1, count + 1))
        calls = "".join(f"    n = f{n}(n);\n" for n in range(1, count + 1))
        return head + "".join(links) + tail.replace("@", str(count)).replace("CALLS", calls)

    return generate


_HYWAR = r""",
    f@ n =
      let k = f<- n `mod` 7 + @,
          twice x = 2 * x + k,
          kept = filter (> k) xs,
          total = sum (map twice kept),
          step a b
            | b <= 0 = a
            | even b = step (a + b) (b `div` 2)
            | otherwise = step (a * 3) (b - 1)
      in step total n"""

_FUGL = """func f@([Int] xs, Int n -> Int) {
    let Int k = f<-(xs, n) % 7 + @,
        mutable Int total = 0 {
        for(0, length(xs) - 1, func (Int64 i -> Void) {
            let Int x = get(xs, i) {
                if x > k { total = total + 2 * x } else { total = total - k }
            }
        })
        total + n
    } }
"""

_POLYCUTE = """int 32 f@(int 32 [] ref xs, int 32 n) {
    int 32 k = f<-(xs, n) % 7 + @;
    int 32 total = 0;
    for (int 32 i to length(deref xs)) {
        int 32 x = (deref xs)[i];
        if (x > k) total += 2 * x;
        else total -= k;
    }
    return total + n;
}
"""

_OPENCL = """int f@(int n) {
    int k = n % 7 + @, total = 0;
    for (int i = 0; i < n; i++) {
        int x = i * i ^ k;
        if (x > k) total += 2 * x;
        else total -= k;
    }
    return total + n;
}
"""

GENERATORS = {
    ".hywar": _chain("let xs :: [Int], f0 n = n", _HYWAR, "\nin f@ 5\n"),
    ".fugl": _chain(
        "func f0([Int] xs, Int n -> Int) { n }\n",
        _FUGL,
        "func run([Int] xs, Int n -> Int) { f@(xs, n) }\n",
    ),
    ".pc": _chain(
        "int 32 f0(int 32 [] ref xs, int 32 n) { return n; }\n",
        _POLYCUTE,
        "int 32 run(int 32 [] ref xs, int 32 n) { return f@(xs, n); }\n",
    ),
    ".cl": _chain(
        "",
        _OPENCL,
        "kernel void run(global int *xs) { int n = xs[0];\nCALLS xs[get_global_id(0)] = n; }\n",
    ),
}
