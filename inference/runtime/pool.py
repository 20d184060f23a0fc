"""The threads that run the models. Short texts go ahead of all else, and a batch that may yet grow goes last."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")
_Task = tuple[Callable[[], Any], Future[Any]]
_MOST_AHEAD = 8


class ModelPool:
    def __init__(self, threads: int, patience: float = 0.5) -> None:
        """Once urgent tasks have overtaken the others for `patience` seconds, one of those gets a turn."""
        self._threads = ThreadPoolExecutor(threads, "model")
        self._ahead = min(threads + 1, _MOST_AHEAD)
        self._urgent: deque[_Task] = deque()
        self._others: deque[_Task] = deque()
        self._unhurried: deque[tuple[float, _Task]] = deque()
        self._patience, self._overtaken_for = patience, 0.0
        self._lock = threading.Lock()

    def submit(self, work: Callable[[], Out], *, urgent: bool = False) -> Future[Out]:
        future: Future[Out] = Future()
        with self._lock:
            (self._urgent if urgent else self._others).append((work, future))
        self._threads.submit(self._run_next)
        return future

    def submit_unhurried(self, work: Callable[[], None]) -> None:
        """It runs when no other task is waiting, or once it has waited for `patience`."""
        with self._lock:
            self._unhurried.append((time.monotonic() + self._patience, (work, Future())))
        self._threads.submit(self._run_next)

    def map(self, work: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
        """In order, and only a few items ahead of the caller, who may stop early."""
        submitted = (self.submit(partial(work, item)) for item in items)
        coming = deque(islice(submitted, self._ahead))
        try:
            while coming:
                yield coming.popleft().result()
                coming.extend(islice(submitted, 1))
        finally:
            for future in coming:
                future.cancel()

    def _run_next(self) -> None:
        with self._lock:
            overtakes = bool(self._urgent and self._others) and self._overtaken_for < self._patience
            if self._unhurried and (self._unhurried[0][0] < time.monotonic() or not (self._urgent or self._others)):
                _, (work, future) = self._unhurried.popleft()
            elif overtakes or not self._others:
                work, future = self._urgent.popleft()
            else:
                work, future = self._others.popleft()
                self._overtaken_for = 0.0
        if not future.set_running_or_notify_cancel():
            return
        started = time.monotonic()
        try:
            future.set_result(work())
        except BaseException as error:  # Its caller would otherwise wait for ever.
            future.set_exception(error)
        if overtakes:
            with self._lock:
                self._overtaken_for += time.monotonic() - started
