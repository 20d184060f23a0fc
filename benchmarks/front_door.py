"""Latency, throughput and overload of `memedetox serve`: `python -m benchmarks.front_door DATA`.

The load comes from this process, which shares the cores with the server.
"""

import asyncio
import itertools
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from memedetox.startup import ensure_bundle
from moderation.batches import in_order
from moderation.posts.reading import read_post
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.servers.front_door import KEY, front_door
from tests.support import post
from training.corpus import Corpus
from training.text.examples import examples_of


def bare_rates(kinds: dict[str, list[bytes]]) -> dict[str, float]:
    settings = ModerationSettings(repost_cache_mb=0)
    judge, rates = partial(ModerationService.load(ensure_bundle(settings), settings).moderate, detox=False), {}
    for kind, posts in kinds.items():
        list(in_order(judge, map(read_post, posts[:8])))
        started = time.perf_counter()
        list(in_order(judge, map(read_post, posts)))
        rates[kind] = len(posts) / (time.perf_counter() - started)
    return rates


async def send(session: aiohttp.ClientSession, body: bytes) -> tuple[int, float]:
    started = time.perf_counter()
    async with session.post("/v1/posts?detox=false", data=body) as answer:
        await answer.read()
    return answer.status, 1000 * (time.perf_counter() - started)


async def side_by_side(session: aiohttp.ClientSession, posts: Sequence[bytes], clients: int) -> list[float]:
    left, times = iter(posts), []

    async def client() -> None:
        for body in left:
            status, took = await send(session, body)
            assert status == 200
            times.append(took)

    await asyncio.gather(*(client() for _ in range(clients)))
    return times


async def overload(session: aiohttp.ClientSession, posts: Sequence[bytes], rate: float, server: psutil.Process) -> str:
    sent, memory, started = [], [], time.perf_counter()
    for number, body in enumerate(itertools.cycle(posts)):
        if (elapsed := time.perf_counter() - started) >= 30:
            break
        await asyncio.sleep(number / rate - elapsed)
        sent.append(asyncio.create_task(send(session, body)))
        if elapsed >= 5 * len(memory):
            memory.append(server.memory_info().rss >> 20)
    statuses = Counter(status for status, _ in await asyncio.gather(*sent))
    return f"{len(sent) / 30:.0f} sent a second, answers {dict(statuses)}, MB every 5 s {memory}"


async def measure(url: str, server: psutil.Process, kinds: dict[str, list[bytes]], bare: dict[str, float]) -> None:
    headers, connector = {"Authorization": f"Bearer {KEY}"}, aiohttp.TCPConnector(limit=900)
    async with aiohttp.ClientSession(url, headers=headers, connector=connector) as session:
        texts, memes = kinds.values()
        await side_by_side(session, texts[:8] + memes[:8], 4)
        print("One text, p50 and p99 in ms:", np.percentile(await side_by_side(session, texts[:500], 1), [50, 99]))
        busy, times = asyncio.create_task(side_by_side(session, memes, 16)), []
        while not busy.done():
            await asyncio.sleep(0.05)
            times += await side_by_side(session, [texts[len(times)]], 1)
        print(f"The same among memes, of {len(times)}:", np.percentile(times, [50, 99]))
        for kind, posts in kinds.items():
            started = time.perf_counter()
            await side_by_side(session, posts, 64 if kind == "texts" else 16)
            rate = len(posts) / (time.perf_counter() - started)
            print(f"{kind}: {rate:.1f} a second, {rate / bare[kind]:.0%} of bare's {bare[kind]:.1f}")
        for kind, posts in kinds.items():
            print(f"{kind} at ten times that:", await overload(session, posts, 10 * bare[kind], server))


def main(data: Path) -> None:
    tweets = examples_of(Corpus(data), "tweets", "train")[:1500]
    pictures = sorted(path for path in (data / "memes" / "harmeme").rglob("*") if path.suffix in {".jpg", ".png"})[:48]
    kinds = {
        "texts": [post("p", each.text) for each in tweets],
        "memes": [post("p", None, p.read_bytes()) for p in pictures],
    }
    bare = bare_rates(kinds)
    with tempfile.TemporaryDirectory() as folder, front_door(Path(folder), repost_cache_mb=0) as server:
        asyncio.run(measure(server.url, psutil.Process(server.process.pid), kinds, bare))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
