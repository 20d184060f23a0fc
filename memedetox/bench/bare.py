"""The pipeline with no broker, from a message's bytes to its verdict's."""

import time
import timeit
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from inference.judge import POSTS_AT_ONCE
from inference.reposts import Reposts
from inference.settings import InferenceSettings
from inference.timing import Stopwatch
from memedetox.bench.figures import Figures, Run
from memedetox.moderator import Pipeline
from streams.posts import read_post

_SIDE = 1024


def measure_bare(
    settings: InferenceSettings,
    memes: Sequence[bytes],
    texts: Sequence[bytes],
    processor: str,
    baseline: Callable[[], dict[str, float]],
) -> Figures:
    stages: list[tuple[str, float]] = []
    pipeline = Pipeline(settings, Stopwatch(lambda *timed: stages.append(timed)))
    runtime = pipeline.judge.runtime
    figures = Figures(
        processor=processor, cores=runtime.cores, device=runtime.device, precision=runtime.precision_of("text")
    )
    pipeline.reposts = Reposts(0)
    _run(pipeline, memes[:4])
    stages.clear()
    # Before and after the baseline, since a shared machine's speed drifts by the minute.
    before, figures.baseline_per_second = _timed(pipeline, memes), baseline()
    after = _timed(pipeline, memes)
    figures.runs["memes"] = Run.of(before[0] + after[0], before[1] + after[1])
    totals: Counter[str] = Counter()
    for stage, seconds in stages:
        totals.update({stage: 1000 * seconds / (2 * len(memes))})
    figures.stage_ms_a_meme = dict(totals)
    figures.runs["texts"] = _run(pipeline, texts)
    pipeline.reposts = Reposts(64)
    _run(pipeline, memes[:8])
    figures.runs["reposts"] = _run(pipeline, [*memes[:8]] * 50)
    figures.others["bare pipeline, MB in use"] = psutil.Process().memory_info().rss / 1e6
    figures.others["one core's fp32 peak, GFLOP/s"] = _peak_gflops()
    return figures


def _run(pipeline: Pipeline, messages: Sequence[bytes]) -> Run:
    return Run.of(*_timed(pipeline, messages))


def _timed(pipeline: Pipeline, messages: Sequence[bytes]) -> tuple[list[float], float]:
    def latency(message: bytes) -> float:
        began = time.perf_counter()
        pipeline.classify(read_post(message)).encode()
        return time.perf_counter() - began

    started = time.perf_counter()
    with ThreadPoolExecutor(POSTS_AT_ONCE) as threads:
        latencies = list(threads.map(latency, messages))
    return (latencies, time.perf_counter() - started)


def _peak_gflops() -> float:
    matrix = np.ones((_SIDE, _SIDE), np.float32)
    with threadpool_limits(1):
        return 2 * _SIDE**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10)) / 1e9
