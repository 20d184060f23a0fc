"""The worker's `/healthz`, `/readyz` and `/metrics`."""

import contextlib
from collections.abc import AsyncIterator

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

from moderation.operations.health import Health
from streams.settings import StreamSettings


@contextlib.asynccontextmanager
async def serve_probes(health: Health, registry: CollectorRegistry, settings: StreamSettings) -> AsyncIterator[int]:
    """Serve for the length of the block, which is given the port."""

    async def live(_: web.Request) -> web.Response:
        return _answer("stalled", health.stalled())

    async def ready(_: web.Request) -> web.Response:
        return _answer("not consuming", [name for name, agent in health.agents.items() if not agent.is_consuming()])

    application = web.Application()
    application.router.add_get("/healthz", live)
    application.router.add_get("/readyz", ready)
    application.router.add_get("/metrics", make_aiohttp_handler(registry))
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.http_host, settings.http_port).start()
        except OSError as error:
            raise settings.cannot_listen(error) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _answer(problem: str, agents: list[str]) -> web.Response:
    return web.Response(status=503, text=f"{problem}: {', '.join(agents)}\n") if agents else web.Response(text="ok\n")
