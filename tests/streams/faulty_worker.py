"""The real delivery loop around a handler that misbehaves on the post `fault`, as its argument says."""

import asyncio
import os
import sys
import time

from streams.health import Health, Progress, serving
from streams.logs import configure_logs
from streams.metrics import Metrics
from streams.records import Outgoing
from streams.settings import StreamSettings
from streams.worker import agent_app, run_apps

settings = StreamSettings()


def answer(record):
    echo = Outgoing(settings.topic_verdicts, record.key, record.value)
    match sys.argv[1] if record.key == b"fault" else None:
        case "raise":
            raise ValueError(record.value)
        case "hang":
            time.sleep(600)
        case "slow":
            print("busy", file=sys.stderr, flush=True)
            time.sleep(2)
        case "rejected":
            return Outgoing(echo.topic, record.key, os.urandom(3 * 2**20))
        case "rejected-with-smaller":
            return Outgoing(echo.topic, record.key, os.urandom(3 * 2**20), smaller=echo)
    return echo


async def main():
    health = Health(settings.stall_timeout, {"classify": Progress()})
    async with serving(health, Metrics().registry, settings):
        progress = health.agents["classify"]
        app = agent_app("classify", settings.topic_posts, lambda batch: [*map(answer, batch)], 4, settings, progress)
        await run_apps([app])


configure_logs("info")
asyncio.run(main())
