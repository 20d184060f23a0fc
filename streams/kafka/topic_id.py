"""Asks a broker for a topic's id, which tells a recreated topic from the old one.

The id came with version 10 of the Metadata request, in Kafka 2.8. aiokafka stops at version 5.
"""

import base64
import struct
from typing import Any

from aiokafka.client import ConnectionGroup
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

_TEXT, _TAGS = CompactString("utf-8"), ("tags", TaggedFields)
_ID = ("id", Schema(("high", Int64), ("low", Int64)))
_NO_ID = (0, 0)
_PARTITIONS = CompactArray(
    ("error", Int16),
    *((name, Int32) for name in ("number", "leader", "epoch")),
    *((name, CompactArray(Int32)) for name in ("replicas", "in_sync", "offline")),
    _TAGS,
)


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle", Int32),
        ("brokers", CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster", _TEXT),
        ("controller", Int32),
        (
            "topics",
            CompactArray(
                ("error", Int16),
                ("name", _TEXT),
                _ID,
                ("is_internal", Boolean),
                ("partitions", _PARTITIONS),
                ("operations", Int32),
                _TAGS,
            ),
        ),
    )


class _Version10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(_ID, ("name", _TEXT), _TAGS)),
        *((name, Boolean) for name in ("create", "with_cluster_operations", "with_topic_operations")),
        _TAGS,
    )


class _MetadataRequest(Request[_Version10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, request_struct_class: Any) -> Any:
        return request_struct_class([(_NO_ID, self._topic, {})], False, False, False, {})


async def topic_id(client: Any, node: int, topic: str) -> str | None:
    """Return the topic's id as Kafka's tools print it.

    It is `None` if the topic is missing or the broker keeps no ids. Raises `KafkaError`.
    """
    try:
        answer = await client.send(node, _MetadataRequest(topic), group=ConnectionGroup.COORDINATION)
    except NotImplementedError:
        return None
    ((error, _, found, *_),) = answer.topics
    if error or found == _NO_ID:
        return None
    return base64.urlsafe_b64encode(struct.pack(">qq", *found)).decode().rstrip("=")
