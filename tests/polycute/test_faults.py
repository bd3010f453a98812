"""A fault stops the program at its place, which `§` marks. The cases share one program."""

import pytest

import gpuopt

DECLARATIONS = """
struct Node { int 32 key; struct Node ref next; }
int 32 Positive(int 32 x) { if (x > 0) return x; §}
"""
ON_THE_HOST = [
    ("Positive(zero);", "'Positive' reached its end without a 'return'"),
    ("print(xs§[3]);", "index 3 is out of range for length 3"),
    ("xs§[zero - 1] = 0;", "index -1 is out of range for length 3"),
    ("print(xs§[zero - 1u]);", "index 4294967295 is out of range"),
    ("int 32 [] none; none§[zero]++;", "index 0 is out of range for length 0"),
    ("int 32 [] [] m = {xs, {}}; print(m[1]§[zero]);", "index 0 is out of range for length 0"),
    ("int 32 [] lock v = xs; atomic v§[3] = 1;", "index 3 is out of range for length 3"),
    ("int 32 ref r = ref xs§[3]; print(r);", "index 3 is out of range"),
    ("xs = §int 32 [zero - 2];", "negative length -2"),
    ("xs = §int 32 [xs[2] * 1l << 55];", "memory"),
    ("xs = §int 32 [xs[2] * 1l << 61];", "memory"),
    ("print(1 + 6 §/ zero);", "division by zero"),
    ("print(6u §% zero);", "division by zero"),
    ("xs[1] §/= zero;", "division by zero"),
    ("§for (int 8 i to 129 + zero) print(i);", "int 8 cannot count to 129"),
    ("struct Node node; print(node.next->§key);", "null"),
    ("int 32 lock ref r; atomic §deref r = 1;", "null"),
    ("void () pointer f; §f();", "null"),
    ("int 32 (int 32) pointer f = zero ? Positive : null; print(§f(1));", "null"),
    ("struct Node ref a = alloc(struct Node), b = a; free(a); b->§key = 1;", "use after free"),
    (
        "struct Node ref a = alloc(struct Node); int 32 ref k = ref a->key; free(a); §*k=1;",
        "free",
    ),
    ("int 32 ref a = alloc(int 32); free(a); §free(a);", "already been freed"),
    ("§free(ref zero);", "only what 'alloc' gave"),
    ("§free(ref alloc(struct Node)->next);", "only what 'alloc' gave"),
    ("int 32 lock n; release { atomic reeval n++; §atomic n++; }", "deadlock"),
]
IN_TASKS = [
    ("sync for (int 32 i to 4) spawn xs§[i] = 1;", "index 3 is out of range for length 3"),
    ("sync for (int 32 i to 3) spawn xs[i] = 6 §/ xs[i];", "division by zero"),
    ("int 32 lock n; sync for (int 32 i to 9) spawn atomic n = 2 * n + xs§[i / 8 * 5];", "index 5"),
    ("struct Node ref none; spawn print(none->§key);", "null"),
]


def check(build, declarations, cases):
    arms = "".join(f"case {n}: {{ {code} }} break;\n" for n, (code, _) in enumerate(cases))
    text = f"""{declarations}
        int 32 Run(int 32 which, int 32 [] xs) {{
            int 32 zero = xs[0];
            switch (which) {{ {arms} }}
            return xs[length(xs) - 1] + xs[1];
        }}"""
    lines = enumerate(text.split("\n"), 1)
    marks = [(number, line.index("§") + 1) for number, line in lines if "§" in line]
    run = build(text.replace("§", ""), entry="Run")
    for case, ((_, message), position) in enumerate(zip(cases, marks, strict=True)):
        with pytest.raises(gpuopt.RunError, match=message) as raised:
            run(case, [0, 1, 2])
        assert raised.value.position[1:] == position
        assert run(-1, [0, 1, 2]) == 3


@pytest.mark.thorough
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_faults_on_the_host(build):
    check(build, DECLARATIONS, ON_THE_HOST)


def test_faults_in_tasks(build):
    check(build, DECLARATIONS.replace("§", ""), IN_TASKS)


@pytest.mark.parametrize("device", ["cpu"])
def test_endless_recursion_exhausts_the_stack(build):
    deeper = build("\nint 32 F(int 32 n) { return n == 1 ? 5 : (F(n + 2) * 3 + n) % 7; }")
    with pytest.raises(gpuopt.RunError, match=r":2:\d+: .*stack"):
        deeper(0)
    assert deeper(1) == 5


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_a_c_function_that_does_not_exist(build):
    with pytest.raises(gpuopt.Error, match=r":2:15: .*no_such_function"):
        build("extern void no_such_function();\nvoid main() { no_such_function(); }")()
