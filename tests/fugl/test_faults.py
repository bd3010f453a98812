"""A fault stops the program at its place, which `§` marks. The cases share one program."""

import pytest

import gpuopt

KERNELS = """
gpu func read([Int] xs -> Int) { §get(xs, gpu.threadID) }
gpu func write(mutable [Int] xs) { §set(xs, gpu.threadID - 1, 0) }
gpu func own([Int] xs -> Int) { §get([7, 8], get(xs, gpu.threadID)) }
func remainder(Int x -> Int) { 7 §% (x - 2) }
gpu func indirectly([Int] xs -> Int) { remainder(get(xs, gpu.threadID)) }
"""
ON_THE_HOST = [
    ("print(§get(xs, 3))", "index 3 is out of range for length 3"),
    ("print(§get(xs, -1))", "index -1 is out of range for length 3"),
    ("§set(ys, 3, 0)", "index 3 is out of range for length 3"),
    ("print(§first(filter(xs, func (Int x) { x > 9 })))", "index 0 is out of range for length 0"),
    ("print(§last(tail(tail(tail(xs)))))", "index -1 is out of range for length 0"),
    ("print(1 + 6 §/ first(xs))", "division by zero"),
    ("print(map(xs, func (Int x) { 6 §% x }))", "division by zero"),
    ("for(0, 3, func (Int64 i) { §set(ys, i, 1) })", "index 3 is out of range"),
    ("let mutable [[Int]] m = [xs, []] { §set(get(m, 1), 0, 1) }", "index 0 is out of range"),
    ("let mutable [[Int]] m = [xs] { §push(get(m, 1), 1) }", "index 1 is out of range"),
    ('let ws = [toString(xs), "b"] { print(§get(get(ws, 1), last(xs))) }', "index 2 is out of"),
    ("ys = §list(0, toInt64(last(xs)) << 50, toInt)", "memory"),
]
IN_KERNELS = [
    ("ys = gpu(4).read(xs)", "index 3 is out of range for length 3"),
    ("gpu(3).write(ys)", "index -1 is out of range for length 3"),
    ("ys = gpu(3).own(xs)", "index 2 is out of range for length 2"),
    ("ys = gpu(3).indirectly(xs)", "division by zero"),
    ("gpu(3).for(func (Int64 i) { §set(ys, i, 1) })", "index 3 is out of range for length 3"),
    ("let gpu [Int] d = xs { ys = map(d, func (Int x) { 6 §/ x }) }", "division by zero"),
]


def marked_program(declarations, cases):
    arms = "".join(f"elseif case == {n} {{ {code} }}\n" for n, (code, _) in enumerate(cases))
    return f"""{declarations}
        func run(Int case, [Int] xs -> Int) {{
            let mutable [Int] ys = xs {{ if case < 0 {{}} {arms} last(ys) + get(ys, last(xs)) }}
        }}"""


def marks(text):
    lines = enumerate(text.split("\n"), 1)
    return [(number, line.index("§") + 1) for number, line in lines if "§" in line]


def check(build, declarations, cases):
    text = marked_program(declarations, cases)
    run = build(text.replace("§", ""), entry="run")
    for case, ((_, message), position) in enumerate(zip(cases, marks(text), strict=True)):
        with pytest.raises(gpuopt.RunError, match=message) as raised:
            run(case, [0, 1, 2])
        assert raised.value.position[1:] == position
        assert run(-1, [0, 1, 2]) == 2 + 2


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_faults_on_the_host(build):
    check(build, "", ON_THE_HOST)


def test_faults_in_kernels(build):
    check(build, KERNELS, IN_KERNELS)


@pytest.mark.parametrize("device", ["cpu"])
def test_endless_recursion_exhausts_the_stack(build):
    deeper = build("\nfunc f(Int n -> Int) { if n == 1 { 5 } else { (f(n + 2) * 3 + n) % 7 } }")
    with pytest.raises(gpuopt.RunError, match=r":2:\d+: .*stack"):
        deeper(0)
    assert deeper(1) == 5


def test_a_fault_in_an_import_follows_what_was_printed(command, tmp_path):
    (tmp_path / "parts.fugl").write_text("\nfunc part(Int n -> Int) { 1 / n }")
    main = 'import "parts.fugl" func main() { print("before") print(part(0)) print("after") }'
    (tmp_path / "main.fugl").write_text(main)
    done = command("gpu-run", "main.fugl", "--device", "cpu", status=1)
    assert done.stdout == "before\n"
    assert done.stderr.startswith("parts.fugl:2:29: error: ")
    assert "{ 1 / n }" in done.stderr
