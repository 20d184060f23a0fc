"""Who may be handled now: a bounded number of records together, or one alone in the whole process."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class Turns:
    """Shared by a process's agents. Turns are given in the order in which they were asked for."""

    def __init__(self) -> None:
        self._queue, self._empty = asyncio.Lock(), asyncio.Event()
        self._inside = 0
        self._empty.set()

    @contextlib.asynccontextmanager
    async def take(self, *, alone: bool) -> AsyncIterator[None]:
        if alone:
            async with self._queue:
                await self._empty.wait()
                yield
            return
        async with self._queue:
            self._inside += 1
            self._empty.clear()
        try:
            yield
        finally:
            self._inside -= 1
            if not self._inside:
                self._empty.set()
