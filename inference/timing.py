"""Lets whoever runs the pipeline see how long each stage takes."""

import contextlib
import time
from collections.abc import Callable, Iterator


class Stopwatch:
    def __init__(self, report: Callable[[str, float], None] = lambda stage, seconds: None) -> None:
        self._report = report

    @contextlib.contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._report(stage, time.perf_counter() - started)
