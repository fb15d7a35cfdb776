"""Launches from under 30 Python frames, and prints the figures that collector_loops does.

Usage: collector_python.py STAND_IN
"""

import ctypes
import statistics
import sys
import time

FRAMES, BURSTS, STEPS = 30, 31, 20_000
PAUSE_SECONDS = 0.015
# Distinct functions, with paths and bodies of a usual size.
FILE = "/opt/environments/training/lib/python3/site-packages/framework/layers/module_{}.py"
BODY = "    total = len(str(level)) + max(level, 1)\n" * 20

stand_in = ctypes.CDLL(sys.argv[1])


def time_burst():
    launch = stand_in.stand_in_launch
    time.sleep(PAUSE_SECONDS)
    start = time.thread_time_ns()
    for _ in range(STEPS):
        launch()
    return (time.thread_time_ns() - start) / STEPS


outermost = time_burst
for level in range(FRAMES - 2):
    names = {"inner": outermost, "level": level}
    exec(compile(f"def forward():\n{BODY}    return inner()", FILE.format(level), "exec"), names)
    outermost = names["forward"]

stand_in.stand_in_start()
others_before = time.process_time_ns() - time.thread_time_ns()
bursts = []
for _ in range(BURSTS):
    bursts.append(outermost())
others = time.process_time_ns() - time.thread_time_ns() - others_before
print(statistics.median(bursts), others / BURSTS / STEPS)
