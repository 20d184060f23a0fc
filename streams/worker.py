"""The service: one Faust app for each agent, so that each has its own consumer group."""

import asyncio
import signal
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import structlog

from inference.breaker import Breaker
from inference.bundle import Bundle
from inference.detox.cleaner import Cleaner, choose_rewriter
from inference.errors import SetupError
from inference.interpret.store import InMemory
from inference.judge import Judge
from inference.reposts import Reposts
from inference.settings import InferenceSettings
from streams.agents.classify import Classify
from streams.agents.detox import Detox
from streams.agents.interpret import Interpret
from streams.agents.rewrites import Rewrites
from streams.agents.self_check import SelfCheck
from streams.health import Health, Progress, serving
from streams.kafka.delivery import Agent, Delivery
from streams.kafka.faust_app import App
from streams.kafka.topics import Cluster
from streams.kafka.turns import Turns
from streams.logs import die
from streams.media.library import Library
from streams.metrics import Metrics
from streams.reloading import reload_policy
from streams.second_opinion import SecondOpinions
from streams.settings import StreamSettings

Role = Literal["all", "classify", "detox", "interpret"]
# A cleaning holds full-size frames, which nothing else bounds.
_CLEANINGS_AT_ONCE = 2
_LONGEST_GRACE = 60

log = structlog.get_logger()


@dataclass
class Service:
    """Runs agents until SIGTERM or SIGINT, which let the posts in hand finish, or until one fails or hangs."""

    settings: StreamSettings
    health: Health
    metrics: Metrics
    compacted: Collection[str] = ()
    _apps: dict[str, Any] = field(default_factory=dict)
    _turns: Turns = field(default_factory=Turns)

    def add(self, name: str, topic: str, agent: Agent, at_once: int) -> None:
        app: Any = App(name, topic, self.settings, partial(self.metrics.lost, name))
        self.metrics.agent_added(name)
        progress = self.health.agents[name]
        delivery = Delivery(app, agent, at_once, self.settings, progress, self._turns, self.compacted)

        async def deliver(stream: Any) -> None:
            await delivery.run(stream)

        app.agent(app.topic(topic), name=name, concurrency=1)(deliver)
        progress.is_consuming = lambda: app.consumer_generation_id > 0 and not (app.rebalancing or app.should_stop)
        progress.has_work = lambda: (
            not progress.is_consuming() or app.consumer.ledger.open or any(app.consumer.lag().values())
        )
        self._apps[name] = app

    async def run(self) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        for app in self._apps.values():
            await app.start()
        while not stop.is_set():
            self._check()
            await asyncio.sleep(0.2)
        log.info("stopping")
        try:
            async with asyncio.timeout(self.settings.drain_timeout + 10):
                await asyncio.gather(*(app.stop() for app in self._apps.values()))
        except TimeoutError as error:  # The broker is away. What was not committed will be handled again.
            die(error)

    def _check(self) -> None:
        for name, app in self._apps.items():
            if app.crashed or app.should_stop:
                die(app.crash_reason or RuntimeError("stopped"))
            self.metrics.agent_state(name, self.health.agents[name], app.consumer.lag())
            self.metrics.topic_missing.labels(name).set(app.consumer.is_topic_missing)
        # The probe fails first. Where nothing acts on it, the worker ends itself.
        if self.health.stalled(grace=min(self.settings.stall_timeout, _LONGEST_GRACE)):
            die(TimeoutError("stalled"))


async def run_worker(role: Role, bundle: Bundle, models: InferenceSettings, settings: StreamSettings) -> None:
    metrics, interprets = Metrics(), bool(models.interpreter_url)
    names = ["classify", "detox", *["interpret"] * interprets] if role == "all" else [role]
    if "interpret" in names:
        models.require_interpreter()
        if models.interpreter_deadline >= settings.stall_timeout:
            raise SetupError("MEMEDETOX_INTERPRETER_DEADLINE must be less than MEMEDETOX_STALL_TIMEOUT")
    health = Health(settings.stall_timeout, {name: Progress() for name in names})
    async with serving(health, metrics.registry, settings) as port:
        log.info("starting", role=role, http_port=port)
        cluster = await asyncio.to_thread(Cluster, settings)
        topics = await asyncio.to_thread(cluster.ensure_topics, uncertain=interprets)
        # With the interpreter turned off, nobody else would answer the posts that are still waiting for it.
        may_remain = "classify" in names and not interprets
        if may_remain and await asyncio.to_thread(cluster.has_read, "interpret", settings.topic_uncertain):
            health.agents["interpret"] = Progress()
        for warning in topics.warnings:
            log.warning("topic_check", advice=warning)
        judge = await asyncio.to_thread(Judge, bundle, models, metrics.stopwatch)
        metrics.in_use(judge)
        for progress in health.agents.values():
            progress.queued_threads = judge.models.gate.queued_threads
        runtime = judge.runtime
        in_use = {"model": bundle.version, "policy": judge.rulebook.label, "device": runtime.device}
        log.info("models_loaded", **in_use, cores=runtime.cores, devanagari=judge.models.reader.tesseract.available)
        service = Service(settings, health, metrics, topics.compacted)

        def parts() -> tuple[Judge, StreamSettings, Metrics, Library, SelfCheck]:
            """A library for each agent, so that large posts in one hold no slot that another needs."""
            return judge, settings, metrics, Library(settings), SelfCheck(judge)

        if "classify" in names:
            reposts = Reposts(models.repost_cache_mb, metrics.cache_looked_up)
            classify = Classify(*parts(), reposts, metrics.watched(Breaker()))
            service.add("classify", settings.topic_posts, classify, settings.batch_size)
        if "detox" in names:
            remote = await asyncio.to_thread(choose_rewriter, judge) if models.llm_url else None
            rewrites = Rewrites(remote, settings.stall_timeout / 2) if remote else None
            detox = Detox(*parts(), await asyncio.to_thread(Cleaner, judge, rewrites), rewrites)
            service.add("detox", settings.topic_flagged, detox, _CLEANINGS_AT_ONCE)
        if "interpret" in health.agents:
            if mismatch := judge.interpreter_mismatch:
                log.warning("interpretations_not_scored", cause=mismatch)
            opinions = SecondOpinions(judge, InMemory(), metrics.watched(Breaker())) if interprets else None
            service.add(
                "interpret", settings.topic_uncertain, Interpret(*parts(), opinions), models.interpreter_concurrency
            )
        reloading = asyncio.create_task(reload_policy(judge, metrics))
        await service.run()
        reloading.cancel()
