"""A classify worker's rate and memory, minute by minute, before a backlog of large posts.

`python benchmarks/backlog.py PICTURE POSTS MINUTES`, with MEMEDETOX_BROKERS on a Kafka that has room and no other use.
The picture is padded to 500 kB a post.
"""

import base64
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from memedetox.commands.child_worker import child_worker
from streams.kafka.client import reader_config
from streams.kafka.security import librdkafka_config
from streams.kafka.topics import Cluster
from streams.settings import StreamSettings

picture, posts, minutes = Path(sys.argv[1]).read_bytes(), int(sys.argv[2]), int(sys.argv[3])
settings = StreamSettings()
Cluster(settings).ensure_topics()
value = json.dumps({"media": [{"data": base64.b64encode(picture + os.urandom(375_000 - len(picture))).decode()}]})
producer, consumer = Producer(librdkafka_config(settings)), Consumer(reader_config(settings))
for number in range(posts):
    producer.produce(settings.topic_posts, value, str(number))
    if number % 100 == 99 or number == posts - 1:
        producer.flush()
consumer.assign([TopicPartition(settings.topic_verdicts, n, OFFSET_BEGINNING) for n in range(settings.partitions)])
with (
    tempfile.TemporaryDirectory() as folder,
    child_worker(Path(folder, "log"), "--role", "classify", repost_cache_mb="0") as worker,
):
    consumer.poll(120)
    for minute in range(1, minutes + 1):
        time.sleep(60)
        count, memory = len(consumer.consume(10**6, 0)), psutil.Process(worker.pid).memory_info().rss
        print(f"minute {minute}: {count / 60:.2f} posts a second, {memory / 1e6:,.0f} MB", flush=True)
