import asyncio
import os
from typing import Annotated, Literal

import typer

from memedetox.startup import ensure_bundle, load_settings
from moderation.settings import ModerationSettings
from streams.monitoring.logs import configure_logs, die
from streams.settings import StreamSettings


def worker(
    role: Annotated[Literal["all", "classify", "detox", "interpret"], typer.Option(help="The agents to run.")] = "all",
) -> None:
    """Run the service against the Kafka at MEMEDETOX_BROKERS."""
    from streams.worker import run_worker

    moderation, settings = load_settings(ModerationSettings), load_settings(StreamSettings)
    bundle = ensure_bundle(moderation)
    configure_logs(settings.log_level)

    async def run_or_die() -> None:
        try:
            await run_worker(role, bundle, moderation, settings)
        except Exception as error:
            die(error)
        os._exit(0)  # Python would wait for the thread of a post that the drain gave up on.

    asyncio.run(run_or_die())
