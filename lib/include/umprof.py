"""Names the pieces of a memory pool, so that each is a row of its own in umprof's reports.

Outside um-record, the calls do nothing.
"""

import ctypes

_process = ctypes.CDLL(None)
_name = getattr(_process, "umprof_collector_name_range", None)
_end = getattr(_process, "umprof_collector_end_range", None)


def name_range(address: int, size: int, name: str) -> None:
    """The `size` bytes at `address` are called `name` until end_range."""
    if _name:
        _name(ctypes.c_void_p(address), ctypes.c_size_t(size), name.encode(errors="replace"))


def end_range(address: int) -> None:
    """Call it before giving the piece back, once the kernels that use it have finished."""
    if _end:
        _end(ctypes.c_void_p(address))
