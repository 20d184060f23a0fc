"""Checks that the broker answers, and creates the topics that it lacks."""

import logging

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from inference.errors import SetupError
from streams.settings import StreamSettings

_TIMEOUT = 10


def client_config(settings: StreamSettings) -> dict[str, str | int]:
    """For librdkafka clients, which would otherwise write their own lines to stderr."""
    return {"bootstrap.servers": ",".join(settings.broker_list), "log_level": 0}


def ensure_topics(settings: StreamSettings) -> None:
    admin = AdminClient(dict(client_config(settings)), logger=logging.getLogger("librdkafka"))
    try:
        existing = admin.list_topics(timeout=_TIMEOUT).topics
    except KafkaException:
        raise SetupError(f"No Kafka broker answers at {settings.brokers}: check MEMEDETOX_BROKERS") from None
    missing = [NewTopic(topic, settings.partitions) for topic in settings.topics if topic not in existing]
    for topic, created in admin.create_topics(missing, request_timeout=_TIMEOUT).items() if missing else ():
        try:
            created.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise SetupError(f"The topic {topic} is missing and cannot be created: {error.args[0].str()}") from None
