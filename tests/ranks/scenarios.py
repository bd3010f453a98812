"""What the ranks of a launch do. A failed assertion on any of them aborts it."""

import gc
import pickle
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import gpuopt
from gpuopt.runtime import _native
from gpuopt.runtime.ranks import communicator
from gpuopt.runtime.ranks.opening import ranks_of

from .blocks import block_of, joined
from .cases import CASES

WORLD = MPI.COMM_WORLD
STYLES = ("even", "uneven", "on one")
SLOW = """let xs :: [Int64], n :: Int64, go k s = if k == 0 then s else go (k - 1) (s * s + k)
in sum (map (\\x -> go n (1 `div` x)) xs)"""


def wait_for_all():
    """MPI's own barrier would spin on the cores that the others need."""
    request = WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.005)


def teams(sizes):
    """Communicators of the first so many ranks, each given to its members."""
    comms = [WORLD.Split(0 if WORLD.rank < size else MPI.UNDEFINED) for size in sizes]
    return [comm for comm in comms if comm]


def from_all(comm, value):
    with (ranks := ranks_of(comm)).together():
        return ranks.all_gather(value)


def call(program, comm, blocks, written=()):
    """The result and the written arguments put together, or the error that all ranks raise."""
    try:
        result = program(*blocks)
    except gpuopt.RunError as error:
        assert set(from_all(comm, str(error))) == {str(error)}
        return error
    result = tuple(result) if isinstance(result, tuple) else result
    return joined(from_all(comm, (result, *(blocks[k] for k in written)) if written else result))


def assert_same(actual, expected):
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert np.asarray(actual).tolist() == np.asarray(expected).tolist()


def results(device, *names):
    comms, before = teams([5, 3, 2, 1]), _native.counters()["leaked_buffers"]
    lengths = (0, 1, 2, 7, 40 if device == "interp" else 5003)
    for name in names or CASES:
        case = CASES[name]
        for comm in comms:
            program = gpuopt.compile(case.text, case.language, device=device, comm=comm)
            gathers = [r for r in program.remarks if "gathered" in r.message]
            assert len(gathers) == case.gathers and all(r.position for r in gathers), (
                name,
                gathers,
            )
            for length, style in ((n, style) for n in lengths for style in STYLES):
                random = np.random.default_rng([length, comm.size, len(style)])
                try:
                    _check(case, program, comm, case.arguments(length, random), style, random)
                except AssertionError as error:
                    error.add_note(f"'{name}': {length} elements, {style}, {comm.size} ranks")
                    raise
        wait_for_all()
    assert _native.counters()["leaked_buffers"] == before


def stages():
    """IR that was saved after `distribute` still runs on ranks, on buffers too."""
    random = np.random.default_rng(0)
    for name, stage in (
        ("control flow", "distribute"),
        ("primitives", "free-buffers"),
        ("realigning", "place"),
    ):
        case = CASES[name]
        text = gpuopt.compile(case.text, case.language, device="interp", comm=WORLD).ir(stage)
        resumed = gpuopt.compile(text, "mlir", device="interp", comm=WORLD)
        _check(case, resumed, WORLD, case.arguments(20, random), "uneven", random)


def _check(case, program, comm, arguments, style, random):
    blocks = [block_of(argument, style, comm, random) for argument in arguments]
    actual, expected = call(program, comm, blocks, case.written), case.expected(*arguments)
    if isinstance(expected, str):
        assert isinstance(actual, gpuopt.RunError) and re.search(expected, actual.message), actual
    else:
        assert not isinstance(actual, gpuopt.RunError), actual
        assert_same(actual, expected)


def answers(device):
    """For each program and arguments in the file `trials`, what 5, 3 and 2 ranks make of them."""
    comms, trials, found = teams([5, 3, 2]), pickle.loads(Path("trials").read_bytes()), []
    for number, (text, samples) in enumerate(trials):
        found.append([[] for _ in samples])
        for comm in comms:
            program = gpuopt.compile(text, "hywar", device=device, comm=comm)
            random = np.random.default_rng([number, comm.size])
            for arguments, results in zip(samples, found[-1], strict=True):
                style = random.choice(STYLES)
                blocks = [block_of(argument, style, comm, random) for argument in arguments]
                results.append(call(program, comm, blocks))
        wait_for_all()
    if not WORLD.rank:
        Path("answers").write_bytes(pickle.dumps(found))


def fails(kind, pattern, function, *arguments, **options):
    with pytest.raises(kind, match=pattern) as raised:
        function(*arguments, **options)
    assert len(set(from_all(WORLD, str(raised.value)))) == 1
    return raised.value


def errors(device):
    """Each leaves the communicator usable, and the user's own messages alone."""
    rank, options = WORLD.rank, {"device": device, "comm": WORLD}
    own_message = WORLD.irecv(source=MPI.ANY_SOURCE, tag=MPI.ANY_TAG)
    text = "let m :: [[Int]], k :: Int\nin map (\\row -> k `div` sum row) m"
    program = gpuopt.compile(text, "hywar", **options)
    fault = fails(gpuopt.RunError, "division by zero", program, [[1, 1 - rank]], 6)
    assert fault.position.line == 2 and "k `div` sum row" in str(fault)
    fails(gpuopt.InputError, r"'m'.* \(on rank 1\)", program, [[0.5 if rank == 1 else 1]], 6)
    fails(gpuopt.InputError, r"missing argument 'k'", program, *[[[1]], 6][: 1 + (rank != 2)])
    fails(gpuopt.InputError, "'k' differs between ranks 0 and 2", program, [[1]], rank // 2)
    rows = r"its rows have shape \(1,\) on rank 0, but \(2,\) on rank 1"
    fails(gpuopt.InputError, rows, program, [[1] * (rank + 1)], 6)
    fails(gpuopt.InputError, "'out'", program, [[1]], 6, out=np.empty(1 + rank, np.int32))
    broken = text + "+" * (rank == 1)
    fails(gpuopt.CompileError, r"\(on rank 1\)", gpuopt.compile, broken, "hywar", **options)
    fails(gpuopt.CompileError, "cannot read 'none.hywar'", gpuopt.load, "none.hywar", **options)
    fails(gpuopt.InputError, "be tuned", gpuopt.compile, text, "hywar", autotune=True, **options)
    other = gpuopt.compile(text + " " * rank, "hywar", **options)
    fails(gpuopt.InputError, "ranks 0 and 1 have called different programs", other, [[1]], 6)
    grow = gpuopt.compile("func f(mutable [Int] xs) { push(xs, 1) }", "fugl", **options)
    longer = "'xs' cannot take its final value: it has length 3, but the program gives length 4"
    fails(gpuopt.RunError, longer, grow, np.zeros(1, np.int32))
    with pytest.raises(gpuopt.InputError, match="comm= is an intracommunicator"):
        gpuopt.compile(text, "hywar", comm=MPI.COMM_NULL)

    assert program([[1, rank]] if rank else [], 6).tolist() == [[], [3], [2]][rank]
    assert not own_message.test()[0]
    WORLD.send("mine", rank)
    assert own_message.wait() == "mine"


def residents(device):
    """Of a block on the device, only the edge that a neighbour reads comes to the host."""
    text = "let xs :: [Int] in zipWith (-) (drop 1 xs) xs"
    program = gpuopt.compile(text, "hywar", device=device, comm=WORLD)
    xs = np.arange(WORLD.size * (10**2 if device == "interp" else 10**5), dtype=np.int32) ** 2
    block = gpuopt.to_device(np.array_split(xs, WORLD.size)[WORLD.rank], program.device)
    with gpuopt.profile() as profile:
        result = program(block)
    assert profile.bytes_to_host <= 4096
    assert_same(joined(from_all(WORLD, result.numpy())), np.diff(xs))


def resident_text(device):
    text = "func f([String] words, String end -> String) { first(words) ++ last(words) ++ end }"
    program = gpuopt.compile(text, "fugl", device=device, comm=WORLD)

    def resident(letter, *shape):
        return gpuopt.to_device(np.full(shape, ord("a") + letter, np.uint8), program.device)

    words = resident(WORLD.rank, 1, WORLD.rank + 1)
    assert program(words, resident(25, 2) if WORLD.rank else "zz") == "accczz"
    fails(gpuopt.InputError, "'end' differs", program, words, resident(WORLD.rank, 2))


def output(device):
    text = """func f([Int] xs) {
        print(length(xs))
        let [Int] ys = map(xs, func (Int x -> Int) { 12 / x }) {
            print("divided")
            print(scan(ys, func (Int a, Int b -> Int) { 24 / b - a }))
        }
    }"""
    program = gpuopt.compile(text, "fugl", device=device, comm=WORLD)
    program([WORLD.rank + 1])
    fails(gpuopt.RunError, "division by zero", program, [WORLD.rank - 2])


def alarm():
    """A fault stops the other ranks' work, which here would take days."""
    program = gpuopt.compile(SLOW, "hywar", device="cpu", comm=WORLD)
    block = np.ones(10**7, np.int64) if WORLD.rank else np.zeros(1, np.int64)
    fails(gpuopt.RunError, "division by zero", program, block, 10**5)
    assert program([1], 1) == 2 * WORLD.size


def interrupts():
    """Ctrl-C on a rank that waits for the others, and on one that works."""
    program = gpuopt.compile(SLOW, "hywar", device="cpu", comm=WORLD)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for is_hit in (WORLD.rank == 0, WORLD.rank == 1):
        block = np.ones(10**7 * WORLD.rank, np.int64)
        wait_for_all()
        with pytest.raises(KeyboardInterrupt if is_hit else gpuopt.RunError):
            signal.setitimer(signal.ITIMER_REAL, 0.5 * is_hit)
            program(block, 10**5)
        assert program([1], 1) == 2 * WORLD.size


def given_up(source):
    """Rank 0 gives up inside a transfer, which MPI then completes all the same.

    It sends either an argument or an array of the program's own. Its exit must end rank 1.
    """
    elements = {"argument": "xs", "temporary": "plow max xs"}[source]
    text = f"let xs :: [Int] in reverse ({elements})"
    program = gpuopt.compile(text, "hywar", device="cpu", comm=WORLD)
    ranks, length = ranks_of(WORLD), 2**20
    move, communicator._PATIENCE_SECONDS = ranks._move, 0.1

    def be_interrupted(sent, received):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        move(sent, received)

    def be_late(sent, received):
        WORLD.recv(source=0)
        move(sent, received)
        WORLD.send(np.unique(np.frombuffer(received[0][1], np.int32)).tolist(), 0)

    ranks._move = be_late if WORLD.rank else be_interrupted
    with pytest.raises(KeyboardInterrupt):
        program(gpuopt.to_device(np.full(length, 7 + WORLD.rank, np.int32), "cpu"))
    gc.collect()
    successors = [gpuopt.zeros(length, np.int32, "cpu") for _ in range(4)]
    WORLD.send("go on", 1)
    assert WORLD.recv(source=1) == [7]
    assert not any(array.numpy().any() for array in successors)
    with pytest.raises(gpuopt.RunError, match="an earlier call on this communicator"):
        program([1])
    Path("passed").touch()
    sys.exit()


def pieces():
    """What is too long for one message goes in several."""
    communicator.LONGEST_MESSAGE = 24
    text = "let xs :: [Int] in (reverse xs, histogram 100 xs)"
    program = gpuopt.compile(text, "hywar", device="cpu", comm=WORLD)
    xs = np.arange(1000, dtype=np.int32) % 97
    actual = call(program, WORLD, [np.array_split(xs, WORLD.size)[WORLD.rank]])
    assert_same(actual, (xs[::-1], np.bincount(xs, minlength=100)))


def out_of_step():
    text = """module attributes {place.distributed} {
    func.func @f(%x: i32, %first: index, %second: index) {
      %rank, %ranks = place.rank
      %is_first = arith.cmpi eq, %rank, %first : index
      %is_second = arith.cmpi eq, %rank, %second : index
      scf.if %is_first { %a = place.exchange(%x : i32) -> !place.buffer<i32> }
      scf.if %is_second { %b = place.exchange(%x : i32) -> !place.buffer<i32> }
      func.return
    }}"""
    program = gpuopt.compile(text, "mlir", device="cpu", comm=WORLD)
    for second in (1, 9):
        fails(gpuopt.RunError, "the ranks are out of step", program, 7, 0, second)


def cores():
    alone = _native.thread_count()
    program = gpuopt.compile("let n :: Int in n", "hywar", device="cpu", comm=WORLD)
    assert _native.thread_count() == max(alone // WORLD.size, 1)
    assert program.device.description.endswith((" 1 thread", f" {alone // WORLD.size} threads"))


def functions():
    """Each function of a library is distributed, and the cache tells it from the plain one."""
    text = "func count([Int] xs -> Int64) { length(xs) }  func top([Int] xs -> Int) { last(xs) }"
    for comm, ranks in ((None, 1), (WORLD, WORLD.size), (MPI.COMM_SELF, 1), (None, 1)):
        library = gpuopt.compile(text, "fugl", device="cpu", comm=comm)
        assert library["count"]([1, 2]) == 2 * ranks
        assert library["top"]([WORLD.rank]) == (WORLD.rank if ranks == 1 else ranks - 1)


if __name__ == "__main__":
    scenario, *words = sys.argv[1:]
    for name in scenario.split("+"):
        globals()[name](*words)
    sys.stdout.flush()
    wait_for_all()
    if not WORLD.rank:
        print(f"{scenario} has passed on {WORLD.size} ranks")
