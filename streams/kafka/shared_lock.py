"""A lock that many records hold together, or one holds alone in the whole process."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class SharedLock:
    """One for all of a process's agents. It is granted in the order in which it was asked for."""

    def __init__(self) -> None:
        self._queue, self._empty = asyncio.Lock(), asyncio.Event()
        self._inside = 0
        self._empty.set()

    @contextlib.asynccontextmanager
    async def hold(self, *, alone: bool) -> AsyncIterator[None]:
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
