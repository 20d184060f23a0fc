"""Sends records, and waits for the broker to have them."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any

from aiokafka.errors import MessageSizeTooLargeError, RecordListTooLargeError

from streams.records import KEYLESS, Incoming, Outgoing

_TOO_LARGE = (MessageSizeTooLargeError, RecordListTooLargeError)


async def publish(producer: Any, records: Sequence[Outgoing], origin: Incoming, compacted: Collection[str]) -> None:
    """Send the records, and return once the broker has acknowledged each, or its smaller form."""

    async def send(record: Outgoing) -> Any:
        key, headers = record.key, list(record.headers)
        if key is None and record.topic in compacted:  # Such a topic refuses a record with no key.
            key, headers = origin.source.encode(), [*headers, (KEYLESS, b"true")]
        return await producer.send(record.topic, key, record.value, record.partition, None, headers)

    results = await asyncio.gather(*[await send(record) for record in records], return_exceptions=True)
    for record, result in zip(records, results, strict=True):
        if isinstance(result, _TOO_LARGE) and record.smaller:
            await publish(producer, record.smaller, origin, compacted)
        elif isinstance(result, BaseException):
            raise result
        else:
            record.on_acknowledged()
