"""Opens untrusted bytes, and tells from their headers what decoding them will cost."""

import io
import math
import struct
from dataclasses import dataclass

from PIL import Image, TiffImagePlugin

from inference import limits
from inference.budget import MEGA
from inference.errors import BadPost
from inference.pictures import jpeg
from inference.pictures.colours import revealing_profiles
from inference.pictures.containers import GIF_FRAME, pieces
from inference.pictures.metadata import stripped

# Pillow can open many more, some by running other programs.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "BMP", "TIFF")
# Units of the budget for a megapixel, and for a megabyte of the file.
_PRICES = {
    "JPEG": (5, 40),
    "PNG": (25, 20),
    "GIF": (20, 30),
    "WEBP": (30, 70),
    "AVIF": (30, 100),
    "HEIF": (30, 130),
    "BMP": (20, 500),
    "TIFF": (25, 40),
}
_SCANNED_SAMPLE = 1.5 / MEGA
_FRAME = 1
_PROFILE, _RECOLOURED_PIXEL = 150, 60 / MEGA
# Decoders work, and Pillow takes memory, for each row however short.
_LEAST_SIDE = 64
_LONGEST_SIDE = 65_535

Size = tuple[int, int]


@dataclass(frozen=True)
class Header:
    format: str
    sizes: tuple[Size, ...]
    """Of each frame or page, as stored."""
    first_cost: float
    """Of decoding the first frame, in units of the budget."""
    cost: float
    """Of decoding every frame once."""
    profiles: tuple[bytes, ...] = ()
    """The colour profiles under which it looks different from its stored pixels."""


class _MeteredFile(io.BytesIO):
    """Pillow parses in Python, and a file can make it read a byte at a time, or the same megabytes over and over."""

    def __init__(self, data: bytes, passes: float) -> None:
        super().__init__(data)
        self._reads, self._bytes = 100_000 + len(data) // 50, passes * (len(data) + MEGA)

    def read(self, size: int | None = -1, /) -> bytes:
        found = super().read(size)
        self._reads, self._bytes = self._reads - 1, self._bytes - len(found)
        if self._reads < 0 or self._bytes < 0:
            raise BadPost("image_too_large", "the file is in more pieces than any picture needs")
        return found


def open_image(data: bytes, passes: float = math.inf) -> Image.Image:
    if data.startswith((b"GIF87a", b"GIF89a")):  # Pillow takes the square of a comment's length to read it.
        data = stripped(data, "GIF")
    return Image.open(_MeteredFile(data, passes), formats=FORMATS)


def read_header(data: bytes) -> Header:
    with open_image(data, passes=6) as image:
        check_size(image.size, limits.PICTURE_PIXELS)
        file_format = str(image.format).replace("MPO", "JPEG")
        for_pixels, for_bytes = (price / MEGA for price in _PRICES[file_format])
        profiles = revealing_profiles(data, image)
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            sizes, costs = _pages(image, for_pixels, for_bytes)
        else:
            sizes = _frames(data, image)
            costs = [_FRAME + _area(size) * for_pixels for size in sizes]
            costs[0] += len(data) * for_bytes
    if len(sizes) > limits.FRAMES:
        raise BadPost("image_too_large", f"the animation has over {limits.FRAMES:,} frames")
    for size in sizes:
        check_size(size, limits.PICTURE_PIXELS)
    if sum(map(math.prod, sizes)) > limits.ANIMATION_PIXELS:
        raise BadPost("image_too_large", f"the frames have over {limits.ANIMATION_PIXELS:,} pixels in all")
    if file_format == "JPEG":
        found = pieces(data, file_format)
        costs[0] += _area(sizes[0]) * jpeg.samples_scanned(found) * _SCANNED_SAMPLE
        costs[0] *= 1 if jpeg.is_ended(found) else 1 + 2 * jpeg.TRIAL_DECODINGS
    if profiles:
        costs = [
            cost + len(profiles) * _RECOLOURED_PIXEL * _area(size) for cost, size in zip(costs, sizes, strict=True)
        ]
        costs[0] += len(profiles) * _PROFILE
    return Header(file_format, tuple(sizes), costs[0], sum(costs), profiles)


def check_size(size: Size, most: int) -> None:
    if math.prod(size) > most:
        raise BadPost("image_too_large", f"the picture is {size[0]} by {size[1]}, over {most:,} pixels")


def _area(size: Size) -> float:
    return math.prod(max(side, _LEAST_SIDE) for side in size) if max(size) <= _LONGEST_SIDE else math.inf


def _frames(data: bytes, image: Image.Image) -> list[Size]:
    if image.format == "GIF":  # A frame that reaches past the canvas enlarges it.
        sizes = [image.size]
        for frame in (each for each in pieces(data, "GIF") if each.kind == GIF_FRAME):
            left, top, width, height = struct.unpack("<4H", frame.body[:8])
            sizes.append((max(sizes[-1][0], left + width), max(sizes[-1][1], top + height)))
        return sizes[1:]
    # A camera's further stills, such as depth maps, are shown by no browser.
    count = 1 if image.format in {"MPO", "HEIF"} else getattr(image, "n_frames", 1)
    return [image.size] * min(count, limits.FRAMES + 1)


def _pages(image: TiffImagePlugin.TiffImageFile, for_pixels: float, for_bytes: float) -> tuple[list[Size], list[float]]:
    """Each has its own size. Its tiles may be larger than it is, and its bytes may be another page's too."""
    sizes, costs = [], []
    for page in range(limits.FRAMES + 1):
        try:
            image.seek(page)
        except EOFError:
            break
        tags = image.tag_v2
        tile = tags.get(TiffImagePlugin.TILEWIDTH, 1), tags.get(TiffImagePlugin.TILELENGTH, 1)
        check_size(tile, limits.PICTURE_PIXELS)
        width, height = (math.ceil(side / step) * step for side, step in zip(image.size, tile, strict=True))
        lengths = tags.get(TiffImagePlugin.STRIPBYTECOUNTS) or tags.get(TiffImagePlugin.TILEBYTECOUNTS, ())
        depth = max(1, sum(tags.get(TiffImagePlugin.BITSPERSAMPLE, ())) / 32)
        sizes.append(image.size)
        costs.append(
            _FRAME + _area((width, height)) * depth * for_pixels + sum(lengths) * for_bytes + len(lengths) / 50
        )
    return sizes, costs
