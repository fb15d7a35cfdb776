"""Allocates from every kind of Python stack. Usage: scenarios.py SCENARIO"""

import asyncio
import atexit
import ctypes
import os
import sys
import threading
import time

from gpu import allocate, announce, extension, runtime, sizes


def kinds_of_frame():
    class Array:
        def __init__(self):
            allocate()

        @property
        def view(self):
            return allocate()

    def generator():
        allocate()
        yield
        allocate()

    def delegate():
        yield from generator()

    async def coroutine():
        await asyncio.sleep(0)
        allocate()

    async def task():
        await asyncio.gather(coroutine(), coroutine())

    for _ in range(70):  # until the interpreter has specialised these calls
        _ = Array().view
        for _ in delegate():
            pass
    sorted([1, 2], key=lambda _: [allocate() for _ in range(2)] and 0)
    asyncio.run(task())
    try:
        raise ValueError
    except ValueError:
        allocate()


def traced():
    def trace(*_):
        return trace

    sys.settrace(trace)
    for _ in range(3):
        allocate()
    sys.settrace(None)


def threads():
    barrier = threading.Barrier(8)

    def work(depth):
        if depth:
            return work(depth - 1)
        barrier.wait()
        for _ in range(50):
            allocate()

    workers = [threading.Thread(target=work, args=(depth,)) for depth in range(8)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def reused_addresses():
    """Each code object differs from the one before in its file, its name or its lines alone."""
    addresses = set()
    for i in range(300):
        source = f"def f{i // 3 % 10}():" + "\n" * (1 + (i + 1) // 3 % 5) + " allocate()"
        names = {"allocate": allocate}
        exec(compile(source, f"made{(i + 2) // 3 % 10}.py", "exec"), names)
        function = names.popitem()[1]
        addresses.add(id(function.__code__))
        function()
        del function
    assert len(addresses) < 150


def names():
    class Path(str):
        pass

    for name in ("größe", "размер", "𠮷田"):
        source = f"def {name}(): allocate()\n{name}()"
        exec(compile(source, f"/données/{name}.py", "exec"), {"allocate": allocate})
    exec(compile("allocate()", "", "exec").replace(co_filename=Path("subclass_é.py")))


def recursion():
    def descend(depth):
        return descend(depth - 1) if depth else allocate()

    def descend_through_c(depth):
        return list(map(descend_through_c, [depth - 1])) if depth else allocate()

    sys.setrecursionlimit(200_000)
    for _ in range(3):
        descend(100_000 if sys.version_info >= (3, 11) else 5000)
        descend_through_c(300)


def fork():
    if os.fork() == 0:
        next(sizes)  # the parent takes this one
        allocate()
        sys.exit()
    assert os.wait()[1] == 0
    allocate()
    next(sizes)
    if os.fork() == 0:
        runtime.cudaMallocManaged(ctypes.byref(ctypes.c_void_p()), 1, 1)  # fails, as on a GPU
        os._exit(0)
    assert os.wait()[1] == 0
    allocate()


def finalisation():
    class Late:
        def __del__(self, allocate=allocate, is_finalizing=sys.is_finalizing):
            if is_finalizing():
                allocate()

    atexit.register(allocate)
    sys.modules["late"] = Late()


def daemons():
    def work():
        while True:
            runtime.cudaMemPrefetchAsync(data, 1, ctypes.c_uint64(1), 0, None)

    data = ctypes.c_void_p()
    runtime.cudaMallocManaged(ctypes.byref(data), announce(), 1)
    for _ in range(8):
        threading.Thread(target=work, daemon=True).start()
    time.sleep(0.02)


def extension_frames():
    def inner():
        extension.extension_allocate(announce())  # inner

    extension.extension_call(ctypes.CFUNCTYPE(None)(inner))  # outer
    extension.extension_allocate_on_new_thread(7)


globals()[sys.argv[1]]()
