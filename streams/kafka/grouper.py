"""Hands work from the event loop to threads in groups: what has gathered by the time a thread is free."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


class Grouper(Generic[In, Out]):
    def __init__(
        self, run: Callable[[Sequence[In]], Sequence[Out]], most: int, at_once: int, threads: Executor
    ) -> None:
        """Run up to `at_once` groups of at most `most` items on `threads`. `run` must not raise."""
        self._run, self._most, self._free, self._threads = run, most, at_once, threads
        self._waiting: list[tuple[In, asyncio.Future[Out]]] = []
        self._feeders: set[asyncio.Task[None]] = set()

    def submit(self, item: In) -> asyncio.Future[Out]:
        future: asyncio.Future[Out] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._free:
            self._free -= 1
            self._feeders.add(feeder := asyncio.create_task(self._feed()))
            feeder.add_done_callback(self._feeders.discard)
        return future

    async def _feed(self) -> None:
        while group := self._waiting[: self._most]:
            del self._waiting[: self._most]
            items, futures = zip(*group, strict=True)
            results = await asyncio.wrap_future(self._threads.submit(self._run, items))
            for future, result in zip(futures, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
        self._free += 1
