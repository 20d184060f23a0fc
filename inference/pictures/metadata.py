"""Copies from a file only what draws its picture. Metadata can hide anywhere else, so nothing else is trusted."""

import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence

from inference.pictures.containers import GIF_FRAME, JPEG_END, Piece, pieces, riff_chunks

_PNG_CHUNKS = b"IHDR PLTE IDAT tRNS acTL fcTL fdAT gAMA cHRM sRGB cICP sBIT".split()
_WEBP_CHUNKS = (b"VP8 ", b"VP8L", b"ALPH")
_GIF_LOOP = b"\x0bNETSCAPE2.0\x03\x01"
_COLOUR_TAGS = b"rXYZ gXYZ bXYZ rTRC gTRC bTRC kTRC wtpt bkpt chad cicp A2B0 A2B1 A2B2 B2A0 B2A1 B2A2".split()
_LARGEST_PROFILE = 2**20
_JPEG_SEGMENT = 65_000


def stripped(data: bytes, file_format: str, profile: bytes | None = None) -> bytes:
    """The same coded pixels, of a format in `WALKED`, with what `profile` says of their colours."""
    found, profile = pieces(data, file_format), colours_only(profile)
    if file_format == "JPEG":
        return b"".join(_jpeg(found, profile))
    if file_format == "PNG":
        return b"".join([data[:8], *_png(found, profile)])
    if file_format == "WEBP":
        return _riff(b"RIFF", b"".join([b"WEBP", *_webp(found, profile)]))
    return b"".join(_gif(found))


def colours_only(profile: bytes | None) -> bytes | None:
    """An ICC profile also names its device, its owner and its date, and may hold tags of any kind."""
    tags = colour_tags(profile or b"")
    if not profile or not tags or sum(map(len, tags.values())) > _LARGEST_PROFILE:
        return None
    return profile_of(profile[8:24], profile[64:80], tags)


def colour_tags(profile: bytes) -> dict[bytes, memoryview]:
    """The tags of an ICC profile that say what its colours are. None are found in anything else."""
    if profile[36:40] != b"acsp":
        return {}
    count = min(int.from_bytes(profile[128:132]), (len(profile) - 132) // 12)
    entries = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])
    # Of two tags with one name, browsers take the first.
    places = {name: slice(start, start + size) for name, start, size in reversed(list(entries)) if name in _COLOUR_TAGS}
    return {name: memoryview(profile)[places[name]] for name in _COLOUR_TAGS if name in places}


def profile_of(kind: bytes, viewing: bytes, colours: Mapping[bytes, bytes | memoryview]) -> bytes:
    """An ICC profile. `kind` is its version, class and two spaces, and `viewing` its intent and illuminant."""
    nameless = b"mluc" + struct.pack(">III4sII", 0, 1, 12, b"enUS", 4, 28) + "--".encode("utf-16-be")
    tags = {**colours, b"desc": nameless, b"cprt": nameless}  # The standard requires these two.
    table, bodies, first = b"", b"", 132 + 12 * len(tags)
    for name, body in tags.items():
        table += struct.pack(">4sII", name, first + len(bodies), len(body))
        bodies += bytes(body) + bytes(-len(body) % 4)
    header = struct.pack(">I4x16s12x4s24x16s48x", first + len(bodies), kind, b"acsp", viewing)
    return header + len(tags).to_bytes(4) + table + bodies


def _jpeg(found: Sequence[Piece], profile: bytes | None) -> Iterator[bytes | memoryview]:
    def segment(kind: bytes, body: bytes) -> bytes:
        return b"\xff" + kind + (len(body) + 2).to_bytes(2) + body

    yield b"\xff\xd8"
    # These two say how the channels are coded. The first may go on to a thumbnail.
    for kind, name, length, ending in ((b"\xe0", b"JFIF\0", 12, b"\0\0"), (b"\xee", b"Adobe", 12, b"")):
        if bodies := [each.body for each in found if each.kind == kind and each.body[:5] == name]:
            yield segment(kind, bytes(bodies[-1][:length]) + ending)
    parts = (
        [profile[start : start + _JPEG_SEGMENT] for start in range(0, len(profile), _JPEG_SEGMENT)] if profile else []
    )
    for number, part in enumerate(parts, 1):
        yield segment(b"\xe2", b"ICC_PROFILE\0" + bytes([number, len(parts)]) + part)
    yield from (each.whole for each in found if b"\xc0" <= each.kind < b"\xe0" and each.kind != JPEG_END)
    yield b"\xff" + JPEG_END


def _png(found: Sequence[Piece], profile: bytes | None) -> Iterator[bytes | memoryview]:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    for piece in found:
        if piece.kind in _PNG_CHUNKS:
            yield piece.whole
        if piece is found[0] and profile:
            yield chunk(b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    yield chunk(b"IEND", b"")


def _riff(kind: bytes, body: bytes) -> bytes:
    return kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)


def _webp(found: Sequence[Piece], profile: bytes | None) -> Iterator[bytes | memoryview]:
    alpha_and_animation, has_profile = 0x12, 0x20
    for piece in found:
        if piece.kind in _WEBP_CHUNKS:
            yield piece.whole
        elif piece.kind == b"VP8X" and piece is found[0]:
            flags = piece.body[0] & alpha_and_animation | has_profile * bool(profile)
            yield _riff(piece.kind, bytes([flags, 0, 0, 0]) + piece.body[4:10])
            yield _riff(b"ICCP", profile) if profile else b""
        elif piece.kind == b"ANIM":
            yield _riff(piece.kind, bytes(piece.body[:6]))
        elif piece.kind == b"ANMF":
            # A frame is its alpha, if any, and its colours. Chunks of any kind may follow.
            inner = [each for each, _ in zip(riff_chunks(piece.body[16:]), range(2), strict=False)]
            yield _riff(piece.kind, b"".join([piece.body[:16], *(c.whole for c in inner if c.kind in _WEBP_CHUNKS)]))


def _gif(found: Sequence[Piece]) -> Iterator[bytes | memoryview]:
    for piece in found:
        if piece.kind in {b"GIF", GIF_FRAME}:
            yield piece.whole
        elif piece.kind == b"!\xf9":
            yield b"!\xf9\x04" + piece.body[1:5] + b"\0"
        elif piece.kind == b"!\xff" and piece.body[: len(_GIF_LOOP)] == _GIF_LOOP:
            yield b"!\xff" + piece.body[: len(_GIF_LOOP) + 2] + b"\0"
    yield b";"
