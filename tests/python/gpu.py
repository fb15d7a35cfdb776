"""CUDA through ctypes. Each allocation has a size of its own, and prints Python's view of it."""

import ctypes
import itertools
import json
import os
import sys

runtime = ctypes.CDLL("libcudart.so.13")
extension = ctypes.CDLL(os.environ["EXTENSION"])
sizes = itertools.count(1000)


# The defaults outlive the modules, for calls during finalisation.
def announce(sizes=sizes, write=os.write, frame_at=sys._getframe, dumps=json.dumps):
    size, stack, frame = sizes.__next__(), [], frame_at(1)
    while frame and len(stack) < 300:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.append([name, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    write(1, dumps([size, stack]).encode() + b"\n")
    return size


def allocate(call=runtime.cudaMallocManaged, announce=announce, word=ctypes.c_size_t * 1):
    assert call(word(), announce(), 1) == 0
