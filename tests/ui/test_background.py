"""The process that works on songs for the page."""

import subprocess
import sys

CANCELLED_AT_ONCE = """
import multiprocessing, threading, time
from chartkit.ui import background

start = threading.Thread.start
threading.Thread.start = lambda thread: (start(thread), time.sleep(1))  # As on a busy machine.
results, sender = multiprocessing.Pipe(duplex=False)
lifeline, held = multiprocessing.Pipe(duplex=False)
held.close()
background._run(lambda send: print("worked"), sender, lifeline)
"""


def test_work_that_is_cancelled_as_it_starts_ends_quietly():
    done = subprocess.run([sys.executable, "-c", CANCELLED_AT_ONCE], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "")
