"""`/healthz`, `/readyz` and `/metrics`."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from dataclasses import dataclass, field

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

from inference.errors import SetupError
from streams.settings import StreamSettings


@dataclass
class Progress:
    """One agent's state. Alive means making progress, since a wedged worker still answers."""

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
        """Seconds on one record, or with work and nothing finished. Waiting is neither: no restart would end it."""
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

    async def live(self, _: web.Request) -> web.Response:
        return _answer("stalled", self.stalled())

    async def ready(self, _: web.Request) -> web.Response:
        return _answer("not consuming", [name for name, agent in self.agents.items() if not agent.is_consuming()])


def _answer(problem: str, agents: list[str]) -> web.Response:
    return web.Response(status=503, text=f"{problem}: {', '.join(agents)}\n") if agents else web.Response(text="ok\n")


@contextlib.asynccontextmanager
async def serving(health: Health, registry: CollectorRegistry, settings: StreamSettings) -> AsyncIterator[int]:
    """Serves for the length of the block, which is given the port."""
    application = web.Application()
    application.router.add_get("/healthz", health.live)
    application.router.add_get("/readyz", health.ready)
    application.router.add_get("/metrics", make_aiohttp_handler(registry))
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.http_host, settings.http_port).start()
        except OSError as error:
            where = f"{settings.http_host}:{settings.http_port}"
            raise SetupError(f"Cannot listen on {where} ({error.strerror}): set MEMEDETOX_HTTP_PORT") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
