"""Bounds the pictures that are decoded at once, by count and by pixels."""

import contextlib
import threading
from collections.abc import Iterator

from inference import limits


class Gate:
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
            with self._changed:
                self._free += cost
                self._changed.notify()
