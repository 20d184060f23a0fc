"""Reports how long each stage takes, and other counts of work, to whoever runs the models."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Stopwatch:
    """Calling it gives a context manager, which is also a decorator."""

    report: Callable[[str, float], None] = lambda stage, seconds: None
    report_batch: Callable[[str, int], None] = lambda stage, size: None
    report_cache_lookup: Callable[[bool], None] = lambda hit: None
    report_tokens: Callable[[str, str, int], None] = lambda server, kind, count: None

    @contextlib.contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.report(stage, time.perf_counter() - started)
