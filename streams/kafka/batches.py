"""Decodes fetched bytes into records, in place of aiokafka's reader.

That reader raises on a header name that is not UTF-8, which brokers accept, and inflates a batch to any size. Either
ends the process before a record can be blamed, and so again at every start. This one raises nothing.
"""

import contextlib
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cramjam
from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint

from inference import limits
from streams.records import Headers

_HEADER = struct.Struct(">qi4xb4xhiqqq6xi")
_UNCOUNTED = 12
"""The offset and the length, which a batch's length leaves out."""
_SMALLEST_BATCH = 26
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_SNAPPY = 2
_CODECS: dict[int, Any] = {1: cramjam.gzip, 3: cramjam.lz4, 4: cramjam.zstd}
# Room for a post well past its limit, which is owed an error.
_LARGEST_BATCH = 4 * limits.POST_BYTES
_INFLATED_A_FETCH = 16 * 2**20
_MOST_HEADERS = 1024


@dataclass(frozen=True)
class Undecodable:
    """A run of offsets whose records cannot be read."""

    first: int
    count: int
    error: str


@dataclass(frozen=True)
class Record:
    """What aiokafka reads from a record."""

    offset: int
    timestamp: int | None = None
    key: bytes | None = None
    value: bytes | None = None
    headers: Headers = ()
    checksum: Undecodable | None = None
    """Set on a stand-in for such a run, at its last offset. aiokafka passes this field on unread."""
    timestamp_type: int = 0


class Batches:
    """One partition's part of a fetch. Whatever is not taken from it is fetched again."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self._last: Batch | None = None
        self._inflated = 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        if self._last is None:  # A broker sends the first batch whole, so one that is cut short is damaged.
            return bool(self._data)
        return self._whole_size() is not None and self._inflated + self._last.inflated < _INFLATED_A_FETCH

    def next_batch(self) -> "Batch":
        start = self._at
        self._at += self._whole_size() or len(self._data)
        self._inflated += self._last.inflated if self._last else 0
        following = struct.unpack_from(">q", self._data, self._at)[0] if self._at + 8 <= len(self._data) else None
        self._last = Batch(self._data[start : self._at], following)
        return self._last

    def _whole_size(self) -> int | None:
        size = _UNCOUNTED + int.from_bytes(self._data[self._at + 8 : self._at + _UNCOUNTED])
        return size if _SMALLEST_BATCH <= size <= len(self._data) - self._at else None


class Batch:
    """Yields its records, and then a stand-in for any that it could not read."""

    def __init__(self, data: bytes, following: int | None) -> None:
        header = _HEADER.unpack(data[: _HEADER.size].ljust(_HEADER.size, b"\0"))
        self.base_offset, length, magic, attributes, last, first_time, last_time, producer, count = header
        self._data, self._is_legacy, self.inflated = data, magic < 2, 0
        is_whole = len(data) == _UNCOUNTED + length >= _HEADER.size
        self._is_sound = is_whole and not self._is_legacy and DefaultRecordBatch(data).validate_crc()
        self._attributes, self._count = attributes if self._is_sound else 0, count
        self._first_time, self._last_time = first_time, last_time
        self.producer_id = producer if self._is_sound else None
        self.is_transactional = bool(self._attributes & _TRANSACTIONAL)
        self.is_control_batch = bool(self._attributes & _CONTROL)
        self.next_offset = self.base_offset + (0 if self._is_legacy else max(0, last)) + 1
        if not self._is_sound and following is not None:  # Its own claim may be the damaged part.
            self.next_offset = max(self.base_offset + 1, min(self.next_offset, following))
        self._records = self._salvaged()

    def validate_crc(self) -> bool:
        """Pass every batch. A wrong checksum shows as a stand-in record."""
        return True

    def __iter__(self) -> "Batch":
        return self

    def __next__(self) -> Any:
        return next(self._records)

    def _salvaged(self) -> Iterator[Any]:
        first = self.base_offset
        try:
            for record in self._legacy() if self._is_legacy else self._current():
                yield record
                first = record.offset + 1
        except Exception as error:
            lost = Undecodable(first, self.next_offset - first, type(error).__name__)
            if lost.count > 0:
                yield Record(self.next_offset - 1, checksum=lost)

    def _legacy(self) -> Iterator[Any]:
        """Read a batch in a format from before Kafka 0.11, which has no headers."""
        batch = MemoryRecords(self._data).next_batch()
        if not batch.validate_crc():
            raise WrongChecksumError
        yield from batch

    def _current(self) -> Iterator[Record]:
        if not self._is_sound:
            raise WrongChecksumError
        body = _Cursor(_inflate(self._data[_HEADER.size :], self._attributes & _CODEC))
        for _ in range(self._count):
            fields = _Cursor(body.take(body.number()))
            self.inflated += fields.size
            fields.take(1)  # Attributes, which are unused.
            created, offset = self._first_time + fields.number(), self.base_offset + fields.number()
            if not self.base_offset <= offset < self.next_offset:
                raise ValueError("the offset is outside its batch")
            timestamp = self._last_time if self._attributes & _APPEND_TIME else created
            yield Record(offset, timestamp if timestamp > 0 else None, fields.blob(), fields.blob(), _headers(fields))


class WrongChecksumError(Exception):
    """The batch was damaged on a broker's disk, or on its way here."""


class _Cursor:
    """Reads a record's fields in turn. Raises `ValueError` past the end."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._at, self.size = data, 0, len(data)

    def number(self) -> int:
        value, used = decode_varint(bytearray(self._data[self._at : self._at + 10]).ljust(10, b"\0"), 0)
        self.take(used)
        return int(value)

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= self.size - self._at:
            raise ValueError("a field runs past the end")
        self._at += size
        return self._data[self._at - size : self._at]

    def blob(self) -> bytes | None:
        size = self.number()
        return None if size < 0 else bytes(self.take(size))


def _headers(fields: _Cursor) -> Headers:
    """Return the headers that can be read. A post is judged without the rest."""
    headers = []
    with contextlib.suppress(ValueError):
        for _ in range(min(fields.number(), _MOST_HEADERS)):
            name, value = fields.blob() or b"", fields.blob()
            with contextlib.suppress(UnicodeDecodeError):
                headers.append((name.decode(), value))
    return headers


def _inflate(data: bytes, codec: int) -> memoryview:
    if not codec:
        return memoryview(data)
    if codec == _SNAPPY:  # It cannot inflate more than about twentyfold.
        return memoryview(snappy_decode(data))
    room = mmap.mmap(-1, _LARGEST_BATCH)  # Only the pages that are written take memory.
    try:
        return memoryview(room)[: _CODECS[codec].decompress_into(data, room)]
    except cramjam.DecompressionError as error:
        if "whole buffer" not in str(error):
            raise
        return memoryview(room)  # The records that fit are sound.
