"""A user's program. Usage: train.py ctypes|bindings THREADS"""

import ctypes
import importlib
import sys
import threading

cuda = importlib.import_module("through_" + sys.argv[1])
MIB = 1 << 20


def train():
    cuda.start()
    weights = cuda.managed(MIB)  # weights
    pairs = []
    for _ in range(40):  # the rows must survive the interpreter's specialising
        pairs += [cuda.managed(4096), cuda.managed(8192)]  # pair
    ctypes.memset(weights, 1, MIB)
    cuda.prefetch(weights, MIB)  # prefetch
    cuda.synchronize()
    ctypes.memset(weights, 1, MIB)
    cuda.launch(weights)  # launch
    cuda.synchronize()


workers = [threading.Thread(target=train) for _ in range(int(sys.argv[2]))]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
