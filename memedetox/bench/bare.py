"""The pipeline with no broker, from a message's bytes to its verdict's."""

import time
import timeit
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from inference.detectors.models import Models
from inference.runtime.device import POSTS_AT_ONCE, Runtime
from inference.timing import Stopwatch
from memedetox.bench.figures import Figures, Run
from memedetox.startup import ensure_bundle
from moderation.posts.reading import read_post
from moderation.service import ModerationService
from moderation.settings import ModerationSettings

_SIDE = 1024


def measure_bare(
    settings: ModerationSettings,
    memes: Sequence[bytes],
    texts: Sequence[bytes],
    processor: str,
    baseline: Callable[[], dict[str, float]],
) -> Figures:
    stages: list[tuple[str, float]] = []
    runtime = Runtime(ensure_bundle(settings), settings, Stopwatch(lambda *timed: stages.append(timed)))
    models = Models(runtime)
    service, caching = (
        ModerationService(models, settings.model_copy(update={"repost_cache_mb": size})) for size in (0, 64)
    )
    figures = Figures(
        processor=processor, cores=runtime.cores, device=runtime.device, precision=runtime.precision_of("text")
    )
    _run(service, memes[:4])
    stages.clear()
    # Before and after the baseline, since a shared machine's speed drifts by the minute.
    before, figures.baseline_per_second = _timed(service, memes), baseline()
    after = _timed(service, memes)
    figures.runs["memes"] = Run.of(before[0] + after[0], before[1] + after[1])
    totals: Counter[str] = Counter()
    for stage, seconds in stages:
        totals.update({stage: 1000 * seconds / (2 * len(memes))})
    figures.stage_ms_a_meme = dict(totals)
    figures.runs["texts"] = _run(service, texts)
    _run(caching, memes[:8])
    figures.runs["reposts"] = _run(caching, [*memes[:8]] * 50)
    figures.others["bare pipeline, MB in use"] = psutil.Process().memory_info().rss / 1e6
    figures.others["one core's fp32 peak, GFLOP/s"] = _peak_gflops()
    return figures


def _run(service: ModerationService, messages: Sequence[bytes]) -> Run:
    return Run.of(*_timed(service, messages))


def _timed(service: ModerationService, messages: Sequence[bytes]) -> tuple[list[float], float]:
    def latency(message: bytes) -> float:
        began = time.perf_counter()
        service.judge(read_post(message)).verdict.encode()
        return time.perf_counter() - began

    started = time.perf_counter()
    with ThreadPoolExecutor(POSTS_AT_ONCE) as threads:
        latencies = list(threads.map(latency, messages))
    return (latencies, time.perf_counter() - started)


def _peak_gflops() -> float:
    matrix = np.ones((_SIDE, _SIDE), np.float32)
    with threadpool_limits(1):
        return 2 * _SIDE**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10)) / 1e9
