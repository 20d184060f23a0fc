"""Latency of the posts that get no second opinion: with the interpreter off, slow, down, and off again.

`python benchmarks/second_opinion.py FOLDER POSTS RATE`, with MEMEDETOX_BROKERS on a Kafka that has no other use. One
process runs every agent. A stand-in that takes 3 s a meme plays the interpreter, which a deployment runs elsewhere.
"""

import random
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np

from streams.settings import StreamSettings
from tests.servers.stand_ins import SMOLVLM, LanguageModel
from tests.servers.web import web_server
from tests.streams.cluster import Deployment
from tests.support import post, wait_until

files, rate = random.Random(0).sample(sorted(Path(sys.argv[1]).iterdir()), int(sys.argv[2])), float(sys.argv[3])


def latencies(**settings):
    """Seconds by post, and the posts that were escalated."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(StreamSettings().brokers, uuid.uuid4().hex[:8], Path(folder)) as deployment,
    ):
        deployment.start_worker(**settings)
        producer, started, sent = deployment.producer(linger_ms=0), time.time(), {}
        for number, file in enumerate(files):
            sent[file.name] = started + number / rate
            time.sleep(max(0, sent[file.name] - time.time()))
            producer.produce(deployment.topic("posts"), post(file.name, None, file.read_bytes()), file.name)
        wait_until(lambda: len(deployment.keys("verdicts")) == len(files), "the verdicts")
        answered = {record.key().decode(): record.timestamp()[1] / 1000 for record in deployment.records("verdicts")}
        escalated = {verdict["id"] for verdict in deployment.messages("verdicts") if verdict["interpretation"]}
        return {name: answered[name] - sent[name] for name in sent}, escalated


with web_server(LanguageModel(seconds=1.5)) as slow, web_server(LanguageModel(is_up=False)) as down:
    runs = {
        "off": latencies(),
        "slow": latencies(interpreter_url=slow.url, interpreter_model=SMOLVLM),
        "down": latencies(interpreter_url=down.url, interpreter_model=SMOLVLM),
        "off again": latencies(),
    }
band = runs["slow"][1]
for title, (seconds, _) in runs.items():
    for kind, names in (("outside", seconds.keys() - band), ("escalated", band)):
        median, high = np.percentile([seconds[name] for name in names], [50, 95])
        print(f"{title}, {len(names)} {kind}: p50 {median:.2f} s, p95 {high:.2f} s")
