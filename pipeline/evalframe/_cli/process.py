"""Process-wide settings. Only the command makes them, never the library."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from evalframe._cli.streams import replace_streams

# mallopt's parameters: one heap, which serves arrays up to 32 MiB and keeps 128 MiB that are free.
_MALLOC = {-8: 1, -3: 2**25, -1: 2**27}


@contextmanager
def own_process() -> Iterator[None]:
    replace_streams()
    # A scheduler's SIGTERM and a lost terminal's SIGHUP unwind as Ctrl-C does, so spill and
    # staging files are removed. A signal that the caller ignores, as `nohup` does, stays ignored.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    # Imports create many objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(500_000)
    # By default glibc frees each batch's arrays to the kernel, so the next pays for page faults.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for parameter, value in _MALLOC.items():
            mallopt(parameter, value)
    # Polars' jemalloc does the same after half a second. With few arenas, threads reuse memory.
    arenas = max(1, (os.cpu_count() or 1) // 2)
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"narenas:{arenas},dirty_decay_ms:10000")
    # NumPy's and SciPy's idle threads would each spin for a tenth of a second when they start.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        yield
    finally:
        gc.freeze()
