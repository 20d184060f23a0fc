"""A broker with no Java: librdkafka's mock cluster, which speaks the Kafka protocol on loopback."""

import contextlib
from collections.abc import Iterable, Iterator

from confluent_kafka import Producer


@contextlib.contextmanager
def embedded_broker(topics: Iterable[str]) -> Iterator[str]:
    """Run a broker for the length of the block, which is given its address. It keeps about 5 MB a partition."""
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    try:
        (broker,) = owner.list_topics(timeout=10).brokers.values()
        for topic in topics:  # It has no CreateTopics, but makes any topic that is asked about.
            owner.list_topics(topic, timeout=10)
        yield f"{broker.host}:{broker.port}"
    finally:
        owner.close()
