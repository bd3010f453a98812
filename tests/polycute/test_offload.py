"""Which nests become kernels, what is copied for them, and the choice that `auto` makes."""

import numpy as np
import pytest

import gpuopt
from gpuopt.program import Program
from gpuopt.request import Request
from gpuopt.runtime.devices import open_device

pytestmark = [
    pytest.mark.usefixtures("nothing_outlives_a_test"),
    pytest.mark.parametrize("device", ["opencl", pytest.param("cuda", marks=pytest.mark.cuda)]),
]

XS = np.arange(60_000, dtype=np.int32)
SMALL = 1024
"""More than the bytes of scalars that any of these programs moves."""

HELPERS = """
struct Point { float 32 x; int 8 tag; int 32 n; }
int 32 scale = 3;
void Bump(int 32 ref x) { deref x += 1; }
int 32 Twice(int 32 x) { return 2 * x; }
int 32 Thrice(int 32 x) { return 3 * x; }
int 32 Depth(int 32 x) { return x < 2 ? x : Depth(x / 2) + Depth(x % 2); }
void BumpAll(int 32 [] ref v) { for (int 32 i to length(deref v)) spawn (deref v)[i] += 1; }
extern int 32 toupper(int 32 c);
"""


def run(body, device, xs=XS):
    text = f"{HELPERS} int 32 [] f(int 32 [] v) {{ int 32 n = length(v); {body} return v; }}"
    program = gpuopt.compile(text, "polycute", device=device, entry="f")
    with gpuopt.profile() as counts:
        result = program(xs)
    return result, counts, " ".join(remark.message for remark in program.remarks)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("sync for (int 32 i to n) spawn v[i] *= scale;", XS * 3),
        ("sync for (int 32 i to n) spawn Bump(ref v[i]);", XS + 1),
        ("sync BumpAll(ref v);", XS + 1),
        (
            "sync for (int 32 r to n / 100) spawn for (int 32 c to 100) v[r * 100 + c] = c;",
            XS % 100,
        ),
        ("sync for (int 32 i = n - 1; i >= 0; i -= 2) spawn v[i] = 0;", XS * (1 - XS % 2)),
        ("int 32 i; sync while (i < n) { int 32 j = i++; spawn v[j] += j; }", XS * 2),
        ("bool big = n > 9; sync (big) for (int 32 i to n) spawn (big) v[i] += 1;", XS + 1),
        ("sync for (int 32 i to n) spawn { sync { spawn v[i] += 1; } v[i] *= 2; }", XS * 2 + 2),
        (
            "int 32 (int 32) pointer g = n > 9 ? Thrice : Twice;"
            "sync for (int 32 i to n) spawn v[i] = g(v[i]);",
            XS * 3,
        ),
        (
            "struct Point [] ps = struct Point [n];"
            "sync for (int 32 i to n) spawn { ps[i].x = 0.5; ps[i].tag = 2; ps[i].n = v[i]; }"
            "sync for (int 32 i to n) spawn v[i] = ps[i].n * ps[i].tag + 2 * ps[i].x;",
            XS * 2 + 1,
        ),
        (
            "sync for (int 32 i to n) spawn {"
            "  int 32 [] own = int 32 [4]; own[i % 4] = i; v[i] = own[1] + own[3]; }",
            XS * (XS % 2),
        ),
        (
            "int 32 at = -1; bool lock any;"
            "sync for (int 32 i to n) spawn if (v[i] == 77) { at = i; any = true; }"
            "sync for (int 32 i to n) spawn v[i] = at + any;",
            XS * 0 + 78,
        ),
    ],
)
def test_a_nest_that_can_be_a_kernel_is_one(device, body, expected):
    result, counts, remarks = run(body, device)
    np.testing.assert_array_equal(result, expected)
    assert counts.launches > 0
    assert "CPU" not in remarks


@pytest.mark.parametrize(
    ("statement", "reason", "expected"),
    [
        ("if (v[i] < 0) print(i);", "it prints", XS),
        ("v[i] = Depth(i);", "recursive", np.bitwise_count(XS)),
        ("v[i] = toupper(97);", "it calls C", XS * 0 + 65),
        ("atomic { x = x * 3 + 1; v[i] = 0; }", "it takes a lock", XS * 0),
        ("{ int 32 [] own = int 32 [i % 3 + n]; v[i] = own[i]; }", "temporary array", XS * 0),
        ("v[i] = rows[i % 2][0];", "finds an array", XS * 0),
    ],
)
def test_one_that_cannot_says_why(device, statement, reason, expected):
    rows = "int 32 [] [] rows = int 32 [] [2]; rows[0] = int 32 [1]; rows[1] = int 32 [1];"
    body = f"int 32 lock x; {rows} sync for (int 32 i to n) spawn {statement}"
    result, counts, remarks = run(body, device, XS[:500])
    np.testing.assert_array_equal(result, expected[:500])
    assert counts.launches == 0
    assert reason in remarks


def test_data_stays_on_the_device_between_nests_and_copies(device):
    result, counts, _ = run(
        """for (int 32 round to 10) {
            int 32 [] old = v;
            sync for (int 32 i to n) spawn v[i] = old[n - 1 - i] + 1;
            if (v[0] < 0) print(round);
        }""",
        device,
    )
    np.testing.assert_array_equal(result, XS + 10)
    assert counts.launches == 10
    assert counts.bytes_to_device < 2 * XS.nbytes + SMALL
    assert counts.bytes_to_host < 2 * XS.nbytes + SMALL


def test_tasks_that_share_a_vector_with_a_kernel_lose_nothing(device):
    result, counts, _ = run(
        """sync {
            spawn for (int 32 turn to 200) for (int 32 i to n / 3) v[i] += 1;
            spawn { sync for (int 32 i to n / 3) spawn v[n / 3 + i] += 200; }
            for (int 32 i to n / 3) spawn v[n - 1 - i] += 200;
        }""",
        device,
    )
    np.testing.assert_array_equal(result, XS + 200)
    assert counts.launches > 0


def test_a_pointer_sees_what_a_kernel_wrote_and_the_kernel_what_it_wrote(device):
    result, counts, _ = run(
        """int 32 pointer p = data(v);
        for (int 32 round to 3) {
            sync for (int 32 i to n) spawn v[i] += 1;
            p[1] = p[0] * 10;
        }""",
        device,
    )
    np.testing.assert_array_equal(result, [3, 30, *(XS[2:] + 3)])
    assert counts.launches == 3


def test_a_fault_in_a_kernel_names_its_line(device):
    with pytest.raises(gpuopt.RunError, match="index 60000 is out of range") as caught:
        run("\n\nsync for (int 32 i to n) spawn if (v[i] > 5) v[v[i] + 1] += 0;", device)
    assert caught.value.position.line == HELPERS.count("\n") + 3


def test_no_kernel_counts_to_what_a_fault_has_left_unset(device):
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        run(
            """int 64 m = n;
            {
                int 64 [] used = int 64 [m];
                sync for (int 64 i to m) spawn used[i] = (m << 44) + i;
                v[0] = used[1] & 1;
            }
            int 64 [] trips = int 64 [m];
            sync for (int 64 i to m) spawn trips[i] = 100 / (v[i] - 7);
            sync for (int 64 i to m) spawn {
                int 32 x = 1;
                for (int 64 k to trips[i]) x = x * x + k;
                v[i] = x;
            }""",
            device,
        )


BY_COST = b"""
int 32 [] f(int 32 [] v, int 32 rounds, int 32 steps) {
    for (int 32 round to rounds) sync for (int 32 i to length(v)) spawn {
        int 32 x = v[i];
        for (int 32 k to steps) x = x * 5 + k;
        v[i] = x + 1;
    }
    return v;
}
"""


def launches_by_cost(device, xs, rounds, steps):
    """`auto` never picks an OpenCL device that is no GPU, so this asks for what it would."""
    device = open_device(device)
    target = device.arch, device.capabilities
    program = Program(Request("p.pc", BY_COST, None, "f", *target, by_cost=True), device)
    with gpuopt.profile() as counts:
        result = program(xs, rounds, steps)
    for _ in range(rounds):
        for k in range(steps):
            xs = xs * 5 + k
        xs = xs + 1
    np.testing.assert_array_equal(result, xs)
    return counts.launches


def test_auto_leaves_a_small_nest_on_the_cpu(device):
    assert launches_by_cost(device, XS[:100], rounds=50, steps=2) == 0


def test_auto_offloads_a_heavy_nest_at_once(device):
    assert launches_by_cost(device, XS, rounds=1, steps=4000) == 1


def test_auto_moves_the_data_of_a_light_nest_only_if_that_is_repeated(device):
    xs = np.arange(2**22, dtype=np.int32)
    assert launches_by_cost(device, xs, rounds=1, steps=0) == 0
    assert 0 < launches_by_cost(device, xs, rounds=200, steps=0) < 200
