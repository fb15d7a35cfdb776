"""As pool.c."""

import ctypes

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
