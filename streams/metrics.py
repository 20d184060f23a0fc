"""Every metric, with its meaning. Labels come from fixed sets, never from a post."""

import time

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector

from streams.messages import Cleaned, Verdict

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.info = Info("memedetox", "The model, policy and device in use.", registry=registry)
        self.verdicts = Counter(
            "memedetox_verdicts_total", "Verdicts that the broker acknowledged.", ["action"], registry=registry
        )
        self.errors = Counter("memedetox_errors_total", "`error` verdicts, by cause.", ["code"], registry=registry)
        self.detox = Counter(
            "memedetox_detox_total",
            "Cleaned records that the broker acknowledged.",
            ["status", "reason"],
            registry=registry,
        )
        self.latency = Histogram(
            "memedetox_end_to_end_seconds",
            "From the post's Kafka timestamp until the broker acknowledged its verdict or cleaned record.",
            ["agent"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.stages = Histogram(
            "memedetox_stage_seconds", "Time in one call of a stage.", ["stage"], buckets=_SECONDS, registry=registry
        )
        # A series that first appears at 1 hides that first event from `rate`.
        for action in ("allow", "review", "detox", "block", "error"):
            self.verdicts.labels(action)

    def stage_took(self, stage: str, seconds: float) -> None:
        self.stages.labels(stage).observe(seconds)

    def published(self, message: Verdict | Cleaned, posted_at: float) -> None:
        if isinstance(message, Cleaned):
            self.detox.labels(message.status, message.reason or "").inc()
        else:
            self.verdicts.labels(message.action).inc()
            if message.error:
                self.errors.labels(message.error.code).inc()
        agent = "detox" if isinstance(message, Cleaned) else "classify"
        self.latency.labels(agent).observe(max(0.0, time.time() - posted_at))
