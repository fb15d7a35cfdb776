"""As pool.c. With an argument, two more pieces come from one helper and have no name."""

import ctypes
import sys

import umprof

MIB = 1 << 20
runtime = ctypes.CDLL("libcudart.so.13")
pool = ctypes.c_void_p()


def move_all():
    ctypes.memset(pool, 1, 6 * MIB)
    assert runtime.cudaSimTouch(pool, ctypes.c_size_t(6 * MIB), None) == 0
    assert runtime.cudaDeviceSynchronize() == 0


assert runtime.cudaMallocManaged(ctypes.byref(pool), ctypes.c_size_t(6 * MIB), 1) == 0
umprof.name_range(pool.value + 2 * MIB, 2 * MIB, "middle")
move_all()
umprof.end_range(pool.value + 2 * MIB)
move_all()


def take(offset):
    umprof.name_range(pool.value + offset, 2 * MIB, "")


if sys.argv[1:]:
    take(0)
    take(4 * MIB)
    move_all()
