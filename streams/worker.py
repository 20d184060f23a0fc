"""The service: one Faust app for each agent, so that each has its own consumer group."""

import asyncio
import os
import signal
import tempfile
from typing import Any, Literal, NoReturn

import faust
import structlog

from inference.bundle import Bundle
from inference.detox.cleaner import Cleaner
from inference.errors import SetupError
from inference.judge import Judge
from inference.settings import InferenceSettings
from inference.timing import Stopwatch
from streams.agents import Classify, Detox
from streams.delivery import Handler, deliver
from streams.health import Health, Progress, serving
from streams.metrics import Metrics
from streams.settings import StreamSettings
from streams.topics import ensure_topics

Role = Literal["all", "classify", "detox"]
# Above any broker's usual limit, so that it is the broker that judges a record's size, after compression.
_LARGEST_RECORD = 512 * 2**20

log = structlog.get_logger()


def die(error: BaseException) -> NoReturn:
    """Exit at once. A clean stop, or Faust's restart of the agent, could commit past the message that failed."""
    log.critical("worker_failed", exc_info=error, cause=str(error) if isinstance(error, SetupError) else None)
    os._exit(1)


def agent_app(name: str, topic: str, handle: Handler, size: int, settings: StreamSettings, progress: Progress) -> Any:
    app = faust.App(
        f"{settings.group}-{name}",
        broker=[f"kafka://{broker}" for broker in settings.broker_list],
        loop=asyncio.get_running_loop(),
        store="memory://",
        datadir=tempfile.gettempdir(),
        tabledir=tempfile.gettempdir(),
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
        consumer_auto_offset_reset="earliest",
        topic_allow_declare=False,
        topic_disable_leader=True,
        producer_acks=-1,
        # Base64 shrinks by a quarter, which leaves room for our headers on a post at the broker's limit.
        producer_compression_type="gzip",
        producer_max_request_size=_LARGEST_RECORD,
        producer_request_timeout=120,
        broker_commit_interval=1,
        broker_session_timeout=settings.session_timeout,
        broker_heartbeat_interval=settings.session_timeout / 6,
        broker_request_timeout=settings.session_timeout + 70,
        # Faust's queue counts messages, whatever their size. And each poll's messages must be
        # handled before the poll interval runs out, or the worker wedges.
        stream_buffer_maxsize=2 * size,
        broker_max_poll_records=2 * size,
        broker_max_poll_interval=4 * settings.stall_timeout,
        stream_processing_timeout=settings.stall_timeout,
        stream_recovery_delay=0,
    )

    async def agent(stream: Any) -> None:
        try:
            await deliver(stream, handle, size, settings.batch_wait, progress)
        except Exception as error:
            die(error)

    app.agent(app.topic(topic), name=name, concurrency=1)(agent)
    progress.is_consuming = lambda: app.consumer_generation_id > 0 and not (app.rebalancing or app.should_stop)
    return app


async def run_apps(apps: list[Any]) -> None:
    """Until SIGTERM or SIGINT, which let the batch in hand finish, or until an app fails."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    for app in apps:
        await app.start()
    while not stop.is_set():
        for app in apps:
            if app.crashed or app.should_stop:
                die(app.crash_reason or RuntimeError("stopped"))
        await asyncio.sleep(0.2)
    log.info("stopping")
    await asyncio.gather(*(app.stop() for app in apps))


async def run_worker(role: Role, bundle: Bundle, models: InferenceSettings, settings: StreamSettings) -> None:
    metrics = Metrics()
    names = ["classify", "detox"] if role == "all" else [role]
    health = Health(settings.stall_timeout, {name: Progress() for name in names})
    async with serving(health, metrics.registry, settings) as port:
        log.info("starting", role=role, http_port=port)
        await asyncio.to_thread(ensure_topics, settings)
        judge = await asyncio.to_thread(Judge, bundle, models, Stopwatch(metrics.stage_took))
        in_use = {"model": bundle.version, "policy": judge.policy.label, "device": judge.runtime.device}
        metrics.info.info(in_use)
        log.info("models_loaded", **in_use, devanagari=judge.reader.tesseract.available)
        apps = []
        if progress := health.agents.get("classify"):
            classify = Classify(judge, settings, metrics)
            apps.append(agent_app("classify", settings.topic_posts, classify, settings.batch_size, settings, progress))
        if progress := health.agents.get("detox"):
            # A cleaning takes seconds and gains nothing from company, so its batches are small.
            detox = Detox(judge, settings, metrics, await asyncio.to_thread(Cleaner, judge))
            apps.append(agent_app("detox", settings.topic_flagged, detox, 2, settings, progress))
        await run_apps(apps)
