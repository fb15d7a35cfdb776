"""A Python program that reaches CUDA through ctypes, from a thread, and runs a child."""

import ctypes
import signal
import subprocess
import sys
import threading

cudart = ctypes.CDLL("libcudart.so.13")
SIZE = ctypes.c_size_t(65536)


def work():
    data = ctypes.c_void_p()
    assert cudart.cudaMallocManaged(ctypes.byref(data), SIZE, 1) == 0
    ctypes.memset(data, 1, SIZE.value)
    assert cudart.cudaSimTouch(data, SIZE, None) == 0
    assert cudart.cudaDeviceSynchronize() == 0
    print(ctypes.string_at(data, 1))
    assert cudart.cudaFree(data) == 0


thread = threading.Thread(target=work)
thread.start()
thread.join()
print(subprocess.run(["echo", "child"], capture_output=True, check=True).stdout)
print([signal.getsignal(number) for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)])
with open(__file__) as file:
    print(file.fileno())
sys.exit(4)
