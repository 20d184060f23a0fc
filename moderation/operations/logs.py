"""JSON logs on stderr, one event a line, with no post in them."""

import asyncio
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Coroutine
from typing import NoReturn

import structlog
from cachetools import LRUCache
from pydantic import ValidationError
from structlog.typing import EventDict, Processor, WrappedLogger

from inference.errors import SetupError, summarise

_QUIET_SECONDS = 30

log = structlog.get_logger("streams.monitoring.logs")  # Operators filter by this name.


class _NoRepeats(logging.Filter):
    """Drops repeats of the Kafka client's errors, which come at every retry while a topic or a broker is away."""

    def __init__(self) -> None:
        super().__init__()
        self._next_at: LRUCache[str, float] = LRUCache(256)
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        line, now = record.getMessage(), time.monotonic()
        with self._lock:
            if is_due := now >= self._next_at.get(line, now):
                self._next_at[line] = now + _QUIET_SECONDS
        return is_due


def _without_exception_message(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Replace an exception with its type and stack. Its message may quote a post."""
    info = event.pop("exc_info", None)
    error = info if isinstance(info, BaseException) else info[1] if isinstance(info, tuple) else None
    if error is not None:
        stack = traceback.extract_tb(error.__traceback__)
        event.update(exception=type(error).__name__, stack=[f"{f.filename}:{f.lineno} {f.name}" for f in stack])
    return event


def _cause(error: BaseException, may_quote_a_post: bool) -> str:
    """Return the error's type, and its message wherever that holds no post and no secret."""
    if isinstance(error, SetupError):
        return str(error)
    if may_quote_a_post:
        return type(error).__name__
    message = summarise(error) if isinstance(error, ValidationError) else str(error)
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def die(error: BaseException, *, may_quote_a_post: bool = True) -> NoReturn:
    """Log, and exit at once. A clean stop would hand the partitions over, and leave no trace of the crash."""
    log.critical("worker_failed", exc_info=error, cause=_cause(error, may_quote_a_post))
    os._exit(1)


def configure_logs(level: str) -> None:
    common: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        _without_exception_message,
    ]
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(_NoRepeats())
    renderers: list[Processor] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.JSONRenderer(),
    ]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=common, processors=renderers))
    # Libraries stay at warning whatever the level: below it they print whole messages.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("streams", "moderation", "memedetox"):
        logging.getLogger(package).setLevel(level.upper())
    logging.getLogger("streams.kafka.faust_app").setLevel(logging.WARNING)  # Faust logs under its subclasses' module.


def run_and_exit(process: Coroutine[None, None, None], log_level: str) -> None:
    """Run a worker or a server, with these logs."""
    configure_logs(log_level)

    async def run_or_die() -> None:
        try:
            await process
        except Exception as error:  # It is from starting or stopping: each post is handled in a task of its own.
            die(error, may_quote_a_post=False)
        os._exit(0)  # Python would wait for the thread of a post that the drain gave up on.

    asyncio.run(run_or_die())
