"""The pieces that JPEG, PNG, GIF and WebP files are made of, found without decoding a pixel."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from inference.errors import BadPost

_MOST_PIECES = 20_000
_MOST_GIF_BLOCKS = 400_000
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
JPEG_SCAN, JPEG_END = b"\xda", b"\xd9"
GIF_FRAME = b","


class Piece(NamedTuple):
    kind: bytes
    whole: memoryview
    body: memoryview


def pieces(data: bytes, file_format: str) -> list[Piece]:
    """In order, up to the format's end marker. A file that is cut short has no such last piece."""
    found: list[Piece] = []
    for piece in _READERS[file_format](data):
        if len(found) == _MOST_PIECES:
            raise _too_many_pieces()
        found.append(piece)
    return found


def png_preamble(data: bytes) -> Iterator[Piece]:
    """The chunks that come before the pixels."""
    return takewhile(lambda piece: piece.kind != b"IDAT", _png(data))


def _too_many_pieces() -> BadPost:
    return BadPost("image_too_large", "the file is in more pieces than any picture needs")


def _jpeg(data: bytes) -> Iterator[Piece]:
    """A scan's `whole` takes in its coded data, and its `body` is its header alone."""
    view, position = memoryview(data), 2
    while marker := _JPEG_MARKER.search(data, position):
        start, kind = marker.start(), marker[0][1:]
        if kind == JPEG_END:
            yield Piece(kind, view[start : start + 2], view[:0])
            return
        position = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        body = view[start + 4 : position]
        if kind == JPEG_SCAN:
            following = _JPEG_MARKER.search(data, position)
            position = following.start() if following else len(data)
        yield Piece(kind, view[start:position], body)


def _png(data: bytes) -> Iterator[Piece]:
    view, start, kind = memoryview(data), 8, b""
    while start + 8 <= len(data) and kind != b"IEND":
        kind, end = data[start + 4 : start + 8], start + 12 + int.from_bytes(data[start : start + 4])
        yield Piece(kind, view[start:end], view[start + 8 : end - 4])
        start = end


def riff_chunks(view: memoryview) -> Iterator[Piece]:
    start = 0
    while start + 8 <= len(view):
        size = int.from_bytes(view[start + 4 : start + 8], "little")
        end = start + 8 + size + size % 2
        yield Piece(bytes(view[start : start + 4]), view[start:end], view[start + 8 : start + 8 + size])
        start = end


def _webp(data: bytes) -> Iterator[Piece]:
    return riff_chunks(memoryview(data)[12 : 8 + int.from_bytes(data[4:8], "little")])


def _gif(data: bytes) -> Iterator[Piece]:
    """The first is the header, with its palette. An extension's kind is `!` and its label."""

    def palette(flags: bytes) -> int:
        return 3 << (flags[0] & 7) + 1 if flags and flags[0] & 128 else 0

    view, position, blocks = memoryview(data), 13 + palette(data[10:11]), 0
    yield Piece(b"GIF", view[:position], view[6:position])
    while (start := position) < len(data):
        kind = data[start : start + 1]
        if kind == GIF_FRAME:
            position += 11 + palette(data[start + 9 : start + 10])
        elif kind == b"!":
            kind, position = data[start : start + 2], start + 2
        else:
            yield Piece(kind, view[start : start + 1], view[:0])
            if kind == b";":
                return
            position += 1
            continue
        while position < len(data) and data[position]:
            position, blocks = position + data[position] + 1, blocks + 1
            if blocks > _MOST_GIF_BLOCKS:
                raise _too_many_pieces()
        position += 1
        yield Piece(kind, view[start:position], view[start + len(kind) : position])


_READERS = {"JPEG": _jpeg, "PNG": _png, "GIF": _gif, "WEBP": _webp}
WALKED = frozenset(_READERS)
