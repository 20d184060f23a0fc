"""Writes batches byte by byte, to make those that no well-behaved client would."""

import asyncio
import struct
import time

from aiokafka import AIOKafkaConsumer, codec, errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.util import calc_crc32c, encode_varint
from aiokafka.structs import TopicPartition

CODECS = {
    "none": bytes,
    "gzip": codec.gzip_encode,
    "snappy": codec.snappy_encode,
    "lz4": codec.lz4_encode,
    "zstd": codec.zstd_encode,
}
BAD_HEADERS = [(b"\xff\xfe", b"x"), (b"traceparent\xed\xa0\x80", b"x"), (b"", None), (b"baggage", None)]


def _number(value):
    written = bytearray()
    encode_varint(value, written.append)
    return bytes(written)


def _blob(data):
    return _number(-1) if data is None else _number(len(data)) + data


def batch(records, compression="none", offset=0, spoil=bytes):
    """Each record is a key, a value and headers. `spoil` changes the body before its checksum is taken."""
    body, now = b"", round(1000 * time.time())
    for number, (key, value, headers) in enumerate(records):
        fields = b"\0\0" + _number(number) + _blob(key) + _blob(value) + _number(len(headers))
        body += _blob(fields + b"".join(_blob(name) + _blob(content) for name, content in headers))
    header = struct.pack(
        ">hiqqqhii", [*CODECS].index(compression), len(records) - 1, now, now, -1, -1, -1, len(records)
    )
    checked = header + spoil(bytes(CODECS[compression](body)))
    return struct.pack(">qiibI", offset, len(checked) + 9, -1, 2, calc_crc32c(checked)) + checked


async def _is_refused(client, place, written):
    """Whether the partition has no leader or too few replicas just now."""
    await client.force_metadata_update()
    if (leader := client.cluster.leader_for_partition(place)) in {None, -1}:
        return True
    answer = await client.send(leader, ProduceRequest(None, -1, 30_000, [(place.topic, [(place.partition, written)])]))
    error = errors.for_code(answer.topics[0][1][0][1])
    assert error is errors.NoError or error.retriable, error
    return error is not errors.NoError


def send(deployment, *batches, topic="posts", partition=0):
    async def sending(name):
        client = AIOKafkaClient(bootstrap_servers=deployment.settings.broker_list)
        await client.bootstrap()
        try:
            for each in batches:
                while await _is_refused(client, TopicPartition(name, partition), each):  # noqa: ASYNC110
                    await asyncio.sleep(0.5)
        finally:
            await client.close()

    asyncio.run(asyncio.wait_for(sending(deployment.topic(topic)), 90))


def commit(deployment, places):
    """An offset and a note for partitions of `posts`, as the classify agent. librdkafka would end the note with NUL."""

    async def committing(settings):
        offsets = {TopicPartition(settings.topic_posts, number): place for number, place in places.items()}
        group = f"{settings.group}-classify"
        async with AIOKafkaConsumer(
            bootstrap_servers=settings.brokers, group_id=group, enable_auto_commit=False
        ) as client:
            client.assign([*offsets])
            await client.commit(offsets)

    asyncio.run(committing(deployment.settings))
