"""Puts an edited policy or list into effect without a restart."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

import structlog

from inference.errors import SetupError
from moderation.operations.metrics import Metrics
from moderation.policy.rules import Policy
from moderation.service import ModerationService

# Polled, because a ConfigMap changes by swapping a link, and a network volume sends no events.
_SECONDS = 1.5

log = structlog.get_logger("streams.reloading")  # Operators filter by this name.


async def reload_policy(service: ModerationService, name: str, metrics: Metrics, on_loaded: Callable[[], None]) -> None:
    """Watch the policy `name` for ever. A wrong edit is reported once, and the last good policy stays."""
    loaded, seen = None, None
    files = [Policy.path_of(name), *service.rulebook.policy.files]
    while True:
        await asyncio.sleep(_SECONDS)
        before, seen = seen, _states(files)
        # Not while it is changing: the first half of a policy may be a valid one.
        if seen != before or seen == loaded:
            continue
        loaded, label = seen, service.rulebook.label
        try:
            policy = Policy.load(name)
            files = [files[0], *policy.files]
            await asyncio.to_thread(service.set_policy, policy)
        except Exception as error:  # Whatever an edit does, it must not stop every worker at once.
            cause = str(error) if isinstance(error, SetupError) else type(error).__name__
            log.error("policy_refused", cause=cause, kept=label)
            metrics.policy_refused.set(1)
        else:
            if service.rulebook.label != label:
                log.info("policy_loaded", policy=service.rulebook.label)
            metrics.policy_refused.set(0)
            on_loaded()


def _states(files: Iterable[Path]) -> list[tuple[int, int, int] | None]:
    def state(file: Path) -> tuple[int, int, int] | None:
        try:
            status = file.stat()
        except (OSError, ValueError):
            return None
        return status.st_ino, status.st_ctime_ns, status.st_size

    return [state(file) for file in files]
