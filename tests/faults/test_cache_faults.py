"""Whatever is wrong with the cache costs only time."""

import multiprocessing
import os
import resource
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import cache, clop, dfssl
from gpuopt.clop import fragments

NOBODY = 65534


def flip(entry, place):
    data = bytearray(entry.read_bytes())
    data[place % len(data)] ^= 1
    entry.write_bytes(data)


def replace(make):
    return lambda entry: (entry.unlink(), make(entry))


DAMAGES = {
    "emptied": lambda entry: entry.write_bytes(b""),
    "cut": lambda entry: entry.write_bytes(entry.read_bytes()[:-1]),
    "checksum flipped": lambda entry: flip(entry, 3),
    "body flipped": lambda entry: flip(entry, -2),
    "grown": lambda entry: os.truncate(entry, cache.MAX_BYTES + 1),
    "a folder": replace(Path.mkdir),
    "a pipe": replace(os.mkfifo),
    "a loop of links": replace(lambda entry: entry.symlink_to(entry)),
}


def contents(folder):
    return {entry.name: entry.read_bytes() for entry in folder.iterdir()}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_of_any_kind_is_rebuilt(own_cache, tmp_path, times, damage):
    (tmp_path / "k.cl").write_text("kernel void k(global int *xs) {}")

    def use():
        assert times(3)(5) == 15
        assert cache.remember(b"key", lambda: b"an object file") == b"an object file"
        assert dfssl.KernelContainer(tmp_path / "k.cl").kernel_names() == ("k",)
        fragments._known.cache_clear()
        with pytest.raises(gpuopt.CompileError, match="'absent' is not defined"):
            clop.run("NDRange(i : 0 .. 2) { absent[i] = 1; }")

    use()
    sound = contents(own_cache)
    assert len(sound) == 4
    for entry in list(own_cache.iterdir()):
        DAMAGES[damage](entry)
    use()
    assert contents(own_cache) == sound


def test_one_entry_in_the_place_of_another(own_cache, times):
    times(2), times(3)
    shutil.copy(*own_cache.iterdir())
    assert (times(2)(5), times(3)(5)) == (10, 15)


@pytest.mark.thorough
def test_damaged_settings_are_sought_again(own_cache, monkeypatch):
    def transpose():
        text = "let m :: [[Int]] in transpose m"
        return gpuopt.compile(text, "hywar", device="cpu", autotune=True)(m)

    m = np.arange(64 * 64, dtype=np.int32).reshape(64, 64)
    searches = []
    monkeypatch.setattr("gpuopt.autotuning.search.Search.run", lambda s: searches.append(s) or ())
    transpose()
    for entry in own_cache.iterdir():
        flip(entry, -2)
    np.testing.assert_array_equal([transpose(), transpose()], [m.T, m.T])
    assert len(searches) == 2


def test_a_folder_that_cannot_be_written_is_still_read(in_child, monkeypatch, times, builds):
    def check():
        if os.getuid() == 0:
            os.seteuid(NOBODY)
        assert (times(2)(5), len(builds)) == (10, 1)
        assert cache.remember(b"key", lambda: b"made") == b"made"

    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("GPUOPT_CACHE_DIR", folder)
        times(2)
        os.chmod(folder, 0o555)
        in_child(check)
        assert len(os.listdir(folder)) == 1


def test_a_full_disk_leaves_no_part_of_an_entry(in_child, own_cache, times):
    def check():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        assert times(2)(5) == 10

    in_child(check)
    assert not contents(own_cache)


def test_what_cannot_be_evicted_holds_nothing_up(in_child, own_cache, monkeypatch):
    def be_killed_while_writing():
        os.replace = lambda *_: os._exit(0)
        cache.remember(b"lost", bytes)

    in_child(be_killed_while_writing)
    [draft] = own_cache.iterdir()
    os.utime(draft, (0, 0))
    (own_cache / "full.gpuopt" / "inner").mkdir(parents=True)
    os.utime(own_cache / "full.gpuopt", (1, 1))
    monkeypatch.setattr(cache, "MAX_ENTRIES", 1)
    cache.remember(b"new", bytes)
    assert len(os.listdir(own_cache)) == 2 and not draft.exists()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("most", [2, 100], ids=["evicting", "keeping"])
def test_eight_processes_fill_one_cache(own_cache, monkeypatch, times, builds, most):
    def fill(number):
        start.wait()
        assert times(2 + number % 2)(5) == 10 + number % 2 * 5
        for key in [bytes([n % 5]) for n in range(number, number + 50)]:
            assert cache.remember(key, lambda key=key: key * 20_000) == key * 20_000

    times(1)
    monkeypatch.setattr(cache, "MAX_ENTRIES", most)
    start = (context := multiprocessing.get_context("fork")).Barrier(8)
    processes = [context.Process(target=fill, args=[n], daemon=True) for n in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    assert [process.exitcode for process in processes] == [0] * 8
    if most == 2:
        assert len(contents(own_cache)) <= 2
    else:
        assert (times(2)(5), times(3)(5)) == (10, 15)
        assert (len(contents(own_cache)), len(builds)) == (3 + 5, 1)
