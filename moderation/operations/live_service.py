"""The service as a long-running process has it: with the breaker, metrics, and a policy that reloads."""

import asyncio
import gc
from collections.abc import Iterable
from dataclasses import dataclass

import structlog

from inference.detectors.models import Models
from inference.ocr.tesseract import CYRILLIC, DEVANAGARI
from inference.runtime.bundle import Bundle
from inference.runtime.device import Runtime
from moderation.operations.health import Progress
from moderation.operations.metrics import Metrics
from moderation.operations.reloading import reload_policy
from moderation.operations.settings import ProcessSettings
from moderation.service import ModerationService
from moderation.settings import ModerationSettings

log = structlog.get_logger("streams.live_service")  # Operators filter by this name.


@dataclass(frozen=True)
class LiveService:
    service: ModerationService
    settings: ModerationSettings
    """With the deadline for cleaning held well inside `STALL_TIMEOUT`."""
    _reloading: asyncio.Task[None]
    """The event loop would not keep the task alive by itself."""

    @classmethod
    async def load(
        cls,
        bundle: Bundle,
        settings: ModerationSettings,
        process: ProcessSettings,
        metrics: Metrics,
        watchers: Iterable[Progress],
    ) -> "LiveService":
        """Load the models, report them in metrics and logs, and start watching the policy."""
        settings = settings.model_copy(
            update={"clean_deadline": min(settings.clean_deadline, process.stall_timeout / 2)}
        )
        runtime = await asyncio.to_thread(Runtime, bundle, settings, metrics.stopwatch)
        service = await asyncio.to_thread(ModerationService, Models(runtime), settings, with_breaker=True)
        gc.freeze()  # Every thread would otherwise pause while the collector walks the dictionaries again.

        def report_policy() -> None:
            metrics.set_in_use(runtime, service.rulebook)

        report_policy()
        metrics.breaker_open.set_function(lambda: service.is_breaker_open)
        for progress in watchers:
            progress.queued_threads = service.runner.limiter.queued_threads
        in_use = {"model": bundle.version, "policy": service.rulebook.label, "device": runtime.device}
        reads = service.runner.extractor.reader.tesseract.reads
        log.info("models_loaded", **in_use, cores=runtime.cores, devanagari=reads(DEVANAGARI), cyrillic=reads(CYRILLIC))
        return cls(
            service, settings, asyncio.create_task(reload_policy(service, settings.policy, metrics, report_policy))
        )
