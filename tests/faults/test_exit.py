"""Python may end while a daemon thread is in a call."""

import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, sys, threading, time, gpuopt

total = gpuopt.compile("let n :: Int64 in sum (map (`mod` 7) [1 .. n])", "hywar", device="cpu")
print(total(3))
for _ in range(8):
    threading.Thread(target=total, args=[2**36], daemon=True).start()
libc = ctypes.CDLL(None)
"""
DELAYS = {
    "while Python shuts down": """
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
sys.slow = Slow()
""",
    "after it, as a driver may": "libc.__cxa_atexit(libc.usleep, 300_000, None)",
}


@pytest.mark.thorough
@pytest.mark.parametrize("delay", DELAYS)
def test_a_call_outlasts_python(delay):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT + DELAYS[delay]], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "6\n", "")
