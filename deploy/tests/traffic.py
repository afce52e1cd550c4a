"""Background load for a test."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def repeating(call, threads=1):
    """Calls `call` over and over while the block runs, then raises the first error that it met."""
    stop = threading.Event()

    def loop():
        while not stop.wait(0.002):
            call()

    with ThreadPoolExecutor(threads) as pool:
        loops = [pool.submit(loop) for _ in range(threads)]
        try:
            yield
        finally:
            stop.set()
            for finished in loops:
                finished.result()
