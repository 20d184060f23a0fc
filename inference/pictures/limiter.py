"""Bounds the pictures that are decoded at once, by count and by pixels."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator

from inference import limits

# glibc keeps what each thread has freed for that thread, unless asked. Other C libraries lack the function.
_give_back_memory = getattr(ctypes.pythonapi, "malloc_trim", lambda _: None)


class DecodeLimiter:
    def __init__(self, pictures: int) -> None:
        self._free = limits.PICTURE_PIXELS
        self._least = limits.PICTURE_PIXELS // pictures
        self._queue, self._changed = threading.Lock(), threading.Condition()
        self.queued_threads: set[int] = set()

    @contextlib.contextmanager
    def admitting(self, pixels: int) -> Iterator[None]:
        cost = min(max(pixels, self._least), limits.PICTURE_PIXELS)
        self.queued_threads.add(threading.get_ident())
        with self._queue, self._changed:  # One waits at a time, so small pictures cannot starve a large one.
            self._changed.wait_for(lambda: self._free >= cost)
            self._free -= cost
        self.queued_threads.remove(threading.get_ident())
        try:
            yield
        finally:
            if cost > limits.PICTURE_PIXELS // 2:
                _give_back_memory(ctypes.c_size_t(0))
            with self._changed:
                self._free += cost
                self._changed.notify()
