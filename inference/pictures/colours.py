"""What a file says of its colours, where that changes what shows. Browsers obey it, and many other viewers do not."""

import contextlib
import io
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from PIL import Image, ImageCms

from inference.arrays import Array
from inference.errors import BadPost
from inference.pictures.containers import png_preamble
from inference.pictures.metadata import colour_tags, profile_of

Recolour = Callable[[Image.Image], Image.Image]

_SRGB = ImageCms.createProfile("sRGB")
_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}
_CURVES_AND_COLORANTS = b"rXYZ gXYZ bXYZ rTRC gTRC bTRC kTRC".split()
_LARGEST_CURVE = 2**18
_MOST_CODES = 4
_D50 = np.array([0.9642, 1.0, 0.8249])
# The white, red, green and blue of sRGB, as a PNG gives them.
_SRGB_CORNERS = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_LEVELS = np.linspace(0, 1, 256)
_SRGB_LIGHT = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_PQ = _LEVELS ** (1 / 78.84375)
# The light of each level, for the transfer codes of ITU-T H.273 that are unlike sRGB's. HDR's white is 203 nits.
_LIGHT = {
    5: _LEVELS**2.8,
    8: _LEVELS,
    9: 10 ** (2 * (_LEVELS - 1)),
    10: 10 ** (2.5 * (_LEVELS - 1)),
    16: (np.maximum(_PQ - 0.8359375, 0) / (18.8515625 - 18.6875 * _PQ)) ** (1 / 0.1593018) * 10_000 / 203,
    17: _LEVELS**2.6,
    18: np.where(_LEVELS < 0.5, _LEVELS**2 / 3, (np.exp((_LEVELS - 0.5599) / 0.1788) + 0.2847) / 12) / 0.265,
}
_GREYS = Image.linear_gradient("L").resize((1, 256)).convert("RGB")
_COLOURS = Image.fromarray((np.indices((6, 6, 6)).reshape(3, 36, 6).T * 51).astype(np.uint8))
# Out of 255. Display P3 and Adobe RGB stay within both, so a camera's photo is judged once.
_MOST_GREY_SHIFT, _MOST_COLOUR_SHIFT = 12, 48


def revealing_profiles(data: bytes, image: Image.Image) -> tuple[bytes, ...]:
    """An ICC profile for each statement in the file that could show or hide something. Browsers prefer the first."""
    return tuple(dict.fromkeys(each for each in _stated(data, image) if _may_reveal(each)))


def recolouring(profile: bytes) -> Recolour:
    """The function that turns stored pixels into those that a browser shows, as RGB."""
    mode = _MODES[profile[16:20]]
    transform = ImageCms.buildTransform(io.BytesIO(profile), _SRGB, mode, "RGB")
    return lambda image: transform.apply(image.convert(mode))


def _stated(data: bytes, image: Image.Image) -> Iterator[bytes]:
    """Viewers differ in which statements they know, so one does not excuse another."""
    chunks = _colour_chunks(data) if image.format == "PNG" else {}
    profile = image.info.get("icc_profile")
    tags = colour_tags(profile) if isinstance(profile, bytes) else {}
    codes = [*chunks.get(b"cICP", b"")[1:2], *tags.get(b"cicp", b"")[9:10]]
    if image.format in {"AVIF", "HEIF"}:
        codes += b"".join(re.findall(rb"colrnclx..\0(.)", data, re.DOTALL)[:_MOST_CODES])
    yield from (_profile(_LIGHT[code]) for code in codes if code in _LIGHT)
    if profile and tags and _MODES.get(profile[16:20]) in {image.mode, Image.getmodebase(image.mode), "RGB"}:
        used = {name: tags[name][:_LARGEST_CURVE] for name in _CURVES_AND_COLORANTS if name in tags}
        table = tags.get(b"A2B0") or tags.get(b"A2B1")
        yield _as_display(profile[16:24], used | ({b"A2B0": table} if table else {}))
    gamma, corners = int.from_bytes(chunks.get(b"gAMA", b"")[:4]), chunks.get(b"cHRM", b"")
    light = _LEVELS ** (100_000 / gamma) if gamma else _SRGB_LIGHT
    if len(corners) == 32:
        with contextlib.suppress(np.linalg.LinAlgError, FloatingPointError, struct.error), np.errstate(all="raise"):
            yield _profile(light, [each / 100_000 for each in struct.unpack(">8I", corners)])
            return
    if gamma:
        yield _profile(light)


def _colour_chunks(data: bytes) -> dict[bytes, bytes]:
    chunks: dict[bytes, bytes] = {}
    for kind, _, body in png_preamble(data):
        # Of two, a browser takes the first and Pillow the last.
        if kind in {b"gAMA", b"cHRM", b"cICP", b"iCCP"} and chunks.setdefault(kind, bytes(body)) != body:
            raise BadPost("corrupt_image", f"the picture has two different {kind.decode()} chunks")
    return chunks


def _profile(light: Array, corners: Sequence[float] = _SRGB_CORNERS) -> bytes:
    """From the light of each stored level, and the chromaticities of white, red, green and blue."""
    x, y = np.reshape(corners, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    white, primaries = xyz[:, 0] / y[0], xyz[:, 1:]
    to_d50 = np.linalg.solve(_BRADFORD, np.diag(_BRADFORD @ _D50 / (_BRADFORD @ white)) @ _BRADFORD)
    colorants = (to_d50 @ primaries * np.linalg.solve(primaries, white)).T
    curve = b"curv" + struct.pack(">4xI", len(light)) + (light.clip(0, 1) * 65_535).round().astype(">u2").tobytes()
    tags = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    for name, colorant in zip((b"rXYZ", b"gXYZ", b"bXYZ"), colorants, strict=True):
        tags[name] = b"XYZ " + struct.pack(">4x3i", *(round(each * 65_536) for each in colorant))
    return _as_display(b"RGB XYZ ", tags)


def _as_display(spaces: bytes, tags: Mapping[bytes, bytes | memoryview]) -> bytes:
    """With a header of our own, since LittleCMS refuses some that browsers take."""
    white = struct.pack(">4x3i", *(round(each * 65_536) for each in _D50))
    return profile_of(b"\x02\x10\0\0mntr" + spaces, white, tags)


def _may_reveal(profile: bytes) -> bool:
    try:
        recolour = recolouring(profile)
    except (ImageCms.PyCMSError, OSError):  # Browsers ignore a broken profile too.
        return False
    if b"A2B0" in colour_tags(profile):  # A table can single out any colour, so no sample of colours vouches for it.
        return True
    greys = np.asarray(recolour(_GREYS), int) - np.asarray(_GREYS)
    colours = np.asarray(recolour(_COLOURS).convert("L"), int) - np.asarray(_COLOURS.convert("L"))
    return bool(np.ptp(greys) > _MOST_GREY_SHIFT or np.abs(colours).max() > _MOST_COLOUR_SHIFT)
