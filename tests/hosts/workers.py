"""Two multiprocessing workers each move 4 MiB to the GPU. They are joined, or terminated."""

import ctypes
import multiprocessing
import sys
import threading
import time

SIZE = ctypes.c_size_t(4 << 20)


def work(_):
    cudart, data = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
    assert cudart.cudaMallocManaged(ctypes.byref(data), SIZE, 1) == 0
    ctypes.memset(data, 1, SIZE.value)
    assert cudart.cudaSimTouch(data, SIZE, None) == 0
    assert cudart.cudaDeviceSynchronize() == 0
    if sys.argv[2] == "terminate":  # or it could end by itself before the signal comes
        threading.Thread(target=time.sleep, args=(60,), daemon=False).start()


if __name__ == "__main__":
    pool = multiprocessing.get_context(sys.argv[1]).Pool(2)
    pool.map(work, range(2))
    if sys.argv[2] == "join":
        pool.close()
    else:
        pool.terminate()
    pool.join()
