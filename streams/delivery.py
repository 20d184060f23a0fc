"""The delivery rule, for every agent: no offset is committed before the broker has what its message produced.

Faust's usual ways to read a stream acknowledge a message whether or not it was handled.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from aiokafka.errors import MessageSizeTooLargeError, RecordListTooLargeError

from streams.health import Progress
from streams.messages import Source
from streams.records import Incoming, Outgoing

Handler = Callable[[Sequence[Incoming]], Sequence[Outgoing]]
_TOO_LARGE = (MessageSizeTooLargeError, RecordListTooLargeError)


async def deliver(stream: Any, handle: Handler, size: int, within: float, progress: Progress) -> None:
    """Handle batches for ever. After any exception the process must exit: Faust would go on from the next batch."""
    async for events in stream.noack().noack_take(size, within=within):
        with progress.working():
            outgoing = await asyncio.to_thread(handle, [_incoming(event.message) for event in events])
            await publish(stream.app.producer, outgoing)
            for event in events:  # In order: Faust can commit past a message that is acknowledged late.
                await stream.ack(event)


async def publish(producer: Any, records: Sequence[Outgoing]) -> None:
    """Queue the records in order, and return once the broker has acknowledged each, or its smaller form."""
    sent = [await _send(producer, record) for record in records]
    results = await asyncio.gather(*sent, return_exceptions=True)
    for record, result in zip(records, results, strict=True):
        if isinstance(result, _TOO_LARGE) and record.smaller:
            await publish(producer, [record.smaller])
        elif isinstance(result, BaseException):
            raise result
        else:
            record.on_acknowledged()


async def _send(producer: Any, record: Outgoing) -> Any:
    return await producer.send(record.topic, record.key, record.value, None, None, list(record.headers))


def _incoming(message: Any) -> Incoming:
    source = Source(topic=message.topic, partition=message.partition, offset=message.offset)
    return Incoming(message.key, message.value, message.headers or (), source, message.timestamp)
