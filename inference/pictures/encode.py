"""Edited frames back to a file that browsers show, with no EXIF, XMP or comment."""

import io
from collections.abc import Sequence
from typing import Any

from PIL import Image

from inference.errors import BadPost
from inference.pictures.decode import Picture

_LONGEST_WEBP_SIDE = 16_383


def media_type(picture: Picture) -> str:
    return f"image/{picture.format.lower()}"


def encode(frames: Sequence[Image.Image], like: Picture) -> Picture:
    # Pillow writes back much of what it finds in `info`, so the copies start with none.
    first, *rest = (Image.frombytes(frame.mode, frame.size, frame.tobytes()) for frame in frames)
    info, file = frames[0].info, io.BytesIO()
    options: dict[str, Any] = {"icc_profile": info.get("icc_profile")}
    if rest:
        durations = [round(frame.info.get("duration", 100)) for frame in frames]
        options |= {"save_all": True, "append_images": rest, "duration": durations, "loop": info.get("loop", 1)}
    if like.format in {"JPEG", "HEIF"} and first.mode == "RGB":
        first.save(file, "JPEG", quality=93, subsampling=0, **options)
    elif rest or like.format in {"WEBP", "AVIF"}:
        if max(first.size) > _LONGEST_WEBP_SIDE:
            raise BadPost("image_too_large", f"WebP holds no side over {_LONGEST_WEBP_SIDE:,} pixels")
        first.save(file, "WEBP", quality=93, **options)
    else:
        first.save(file, "PNG", **options)
    return Picture.open(file.getvalue())
