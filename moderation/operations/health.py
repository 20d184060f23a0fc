"""Tells whether the process is making progress, for `/healthz` and `/readyz`."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field


@dataclass
class Progress:
    """Tracks whether one agent is finishing its work, since a process that hangs still answers probes."""

    is_consuming: Callable[[], bool] = lambda: False
    has_work: Callable[[], bool] = lambda: False
    queued_threads: Collection[int] = ()
    """Threads whose post is waiting its turn for the cores. Behind many albums, that takes long and is no hang."""
    waiting: Counter[str] = field(default_factory=Counter)
    """Records that are put aside, by what they wait for."""
    _started: dict[int, float] = field(default_factory=dict)
    _last_queued: dict[int, float] = field(default_factory=dict)
    _advanced: float = field(default_factory=time.monotonic)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        self._started[thread := threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            del self._started[thread]

    @contextlib.contextmanager
    def waiting_for(self, reason: str) -> Iterator[None]:
        self.waiting[reason] += 1
        try:
            yield
        finally:
            self.waiting[reason] -= 1
            self.advance()

    def advance(self) -> None:
        self._advanced = time.monotonic()

    def stuck_for(self) -> float:
        """Return the seconds spent on one record, or with work and nothing finished.

        Time spent waiting does not count, since no restart would end it.
        """
        if not self.has_work() or self.waiting.total():
            self.advance()
        for thread in [*self.queued_threads]:
            self._last_queued[thread] = time.monotonic()
        starts = [max(start, self._last_queued.get(thread, 0)) for thread, start in self._started.copy().items()]
        return time.monotonic() - min(starts, default=self._advanced)


@dataclass
class Health:
    stall_timeout: float
    agents: dict[str, Progress] = field(default_factory=dict)

    def stalled(self, grace: float = 0) -> list[str]:
        return [name for name, agent in self.agents.items() if agent.stuck_for() > self.stall_timeout + grace]
