"""What a JPEG's scans cost, and whether one without its end marker is otherwise whole."""

import hashlib
import io
import math
import re
import struct
from collections.abc import Sequence

from PIL import Image

from inference.errors import BadPost
from inference.pictures.containers import JPEG_END, JPEG_SCAN, Piece, pieces

_FRAMES = {bytes([marker]) for marker in range(0xC0, 0xD0)} - {b"\xc4", b"\xc8", b"\xcc"}
_PROGRESSIVE = {b"\xc2", b"\xca"}
_RESTART_INTERVAL = b"\xdd"
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_END = b"\xff" + JPEG_END
_FILLINGS = (b"", b"\xaa" * 64, b"\x6d\xb7" * 32)
TRIAL_DECODINGS = len(_FILLINGS)


def is_ended(found: Sequence[Piece]) -> bool:
    return found[-1].kind == JPEG_END


def samples_scanned(found: Sequence[Piece]) -> float:
    """For each pixel. A scan of a dozen bytes can send the decoder over the whole picture again."""
    blocks = _blocks(found)
    scanned = (component for each in found if each.kind == JPEG_SCAN for component in _components(each))
    return sum(math.prod(blocks.get(component, (1, 1))) for component in scanned) / max(map(math.prod, blocks.values()))


def ended(data: bytes) -> bytes:
    """The file with its end marker. Raises `BadPost` if it lacks more than that."""
    if is_ended(found := pieces(data, "JPEG")):
        return data
    data = data.rstrip(b"\xff")
    # The decoder makes up what a scan lacks. If other bytes in the gap give another picture, it lacks something.
    if not (_has_every_scan(found) and _has_every_restart(found)) or (
        len({_digest(data + filling + _END) for filling in _FILLINGS}) > 1
    ):
        raise BadPost("corrupt_image", "the picture is truncated")
    return data + _END


def _frame(found: Sequence[Piece]) -> Piece:
    return next(each for each in found if each.kind in _FRAMES)


def _blocks(found: Sequence[Piece]) -> dict[int, tuple[int, int]]:
    """How many blocks of each component, across and down, make one unit of the picture."""
    return {name: divmod(sampling, 16) for name, sampling, _ in struct.iter_unpack("3B", _frame(found).body[6:])}


def _components(scan: Piece) -> bytes:
    return bytes(scan.body[1:-3:2])


def _has_every_scan(found: Sequence[Piece]) -> bool:
    """A progressive file that is cut between two scans decodes without complaint, to a blur."""
    is_progressive = _frame(found).kind in _PROGRESSIVE
    missing = {component: set(range(64)) for component in _blocks(found)}
    for scan in (each for each in found if each.kind == JPEG_SCAN):
        first, last, bits = scan.body[-3:] if is_progressive else (0, 63, 0)
        for component in _components(scan) if bits % 16 == 0 else ():
            missing[component] -= set(range(first, last + 1))
    return not any(missing.values())


def _has_every_restart(found: Sequence[Piece]) -> bool:
    """Where a restart marker is due, the decoder skips any filling and paints the rest grey."""
    last = max(index for index, each in enumerate(found) if each.kind == JPEG_SCAN)
    intervals = [int.from_bytes(each.body) for each in found[:last] if each.kind == _RESTART_INTERVAL]
    if not intervals or not intervals[-1]:
        return True
    blocks, components = _blocks(found), _components(found[last])
    height, width = struct.unpack(">HH", _frame(found).body[1:5])
    own = blocks[components[0]] if len(components) == 1 else (1, 1)
    units = math.prod(
        math.ceil(side * own[axis] / (8 * max(each[axis] for each in blocks.values())))
        for axis, side in enumerate((width, height))
    )
    return sum(1 for _ in _RESTART.finditer(found[last].whole)) >= (units - 1) // intervals[-1]


def _digest(data: bytes) -> bytes:
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        return hashlib.sha256(image.tobytes()).digest()
