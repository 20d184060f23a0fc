"""Untrusted bytes to upright pixels, within limits."""

import contextlib
import hashlib
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from inference import limits
from inference.errors import BadPost
from inference.ocr.prepare import reduction

# Pillow can open many more, some by running other programs.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "BMP", "TIFF")
SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".mpo",
    ".png",
    ".apng",
    ".gif",
    ".webp",
    ".avif",
    ".bmp",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
}
_SPREAD_FRAMES = 4
_MOST_FRAMES = 8

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit is lower.


@contextlib.contextmanager
def _as_bad_post() -> Iterator[None]:
    try:
        yield
    except (BadPost, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise BadPost("image_too_large", f"the picture has over {limits.PICTURE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise BadPost("not_an_image", f"the file is not a picture in {', '.join(FORMATS)}, or is truncated") from None
    except Exception as error:  # Decoders raise nearly anything on a damaged file.
        raise BadPost("corrupt_image", f"the picture is truncated or damaged ({type(error).__name__})") from None


@dataclass(frozen=True)
class Picture:
    """A picture file. Its pixels are decoded on demand, so that a batch does not hold them all."""

    data: bytes
    format: str
    frame_count: int
    pixels: int
    """In one frame."""

    @classmethod
    def open(cls, data: bytes) -> "Picture":
        if len(data) > limits.PICTURE_BYTES:
            raise BadPost("image_too_large", f"the file has over {limits.PICTURE_BYTES:,} bytes")
        with _as_bad_post(), Image.open(io.BytesIO(data), formats=FORMATS) as image:
            _check_size(image, limits.PICTURE_PIXELS)
            # A camera's further stills, such as depth maps, are shown by no browser.
            frames = 1 if image.format in {"MPO", "HEIF"} else getattr(image, "n_frames", 1)
            if frames > limits.FRAMES:
                raise BadPost("image_too_large", f"the animation has over {limits.FRAMES:,} frames")
            _check_size(image, limits.ANIMATION_PIXELS // frames)
            return cls(data, str(image.format).replace("MPO", "JPEG"), frames, image.width * image.height)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def has_metadata(self) -> bool:
        with _as_bad_post(), Image.open(io.BytesIO(self.data), formats=FORMATS) as image:
            return bool(image.getexif()) or any(key in image.info for key in ("xmp", "XML:com.adobe.xmp", "photoshop"))

    def frames(self) -> Iterator[Image.Image]:
        """Every frame, upright, as RGB or, if any of it is transparent, RGBA."""
        with _as_bad_post(), Image.open(io.BytesIO(self.data), formats=FORMATS) as image:
            # The still of a HEIF file that viewers show need not be its first.
            for frame in islice(ImageSequence.Iterator(image), self.frame_count) if self.frame_count > 1 else [image]:
                _check_size(frame, min(limits.PICTURE_PIXELS, limits.ANIMATION_PIXELS // self.frame_count))
                yield _to_colour(ImageOps.exif_transpose(frame))

    def reduced_frames(self, *, every: bool) -> Iterator[tuple[Image.Image, tuple[int, int]]]:
        """The sampled frames or all of them, no larger than the models need, each with its true upright size."""
        if self.format != "JPEG":
            for frame in self.frames() if every else self.sampled_frames():
                yield frame.reduce(reduction(*frame.size)), frame.size
            return
        with _as_bad_post(), Image.open(io.BytesIO(self.data), formats=FORMATS) as image:
            (width, height), factor = image.size, reduction(*image.size)
            image.draft(None, (width // factor, height // factor))  # The decoder then skips the detail.
            on_its_side = image.getexif().get(ExifTags.Base.Orientation) in {5, 6, 7, 8}
            yield _to_colour(ImageOps.exif_transpose(image)), (height, width) if on_its_side else (width, height)

    def sampled_frames(self) -> Iterator[Image.Image]:
        """Frames spread across an animation, and those least like them: a caption may show for one frame."""
        if self.frame_count == 1:
            yield from self.frames()
            return
        thumbnails = [on_background(f.resize((48, 48), Image.Resampling.BOX), 128) for f in self.frames()]
        pixels = np.array(thumbnails, dtype=np.float32).reshape(len(thumbnails), -1)
        spread = np.linspace(0, len(pixels) - 1, _SPREAD_FRAMES).round().astype(int).tolist()
        chosen: set[int] = set()
        distance = np.full(len(pixels), np.inf)
        for step in range(_MOST_FRAMES):
            index = spread[step] if step < len(spread) else int(distance.argmax())
            if distance[index] > 0:
                chosen.add(index)
                distance = np.minimum(distance, np.square(pixels - pixels[index]).mean(axis=1))
        yield from (frame for index, frame in enumerate(self.frames()) if index in chosen)


def on_background(frame: Image.Image, grey: int) -> Image.Image:
    if frame.mode == "RGB":
        return frame
    return Image.alpha_composite(Image.new("RGBA", frame.size, (grey, grey, grey, 255)), frame).convert("RGB")


def as_shown(frame: Image.Image) -> list[Image.Image]:
    """A transparent picture on a light page and on a dark one: lettering may show on only one of them."""
    return [frame] if frame.mode == "RGB" else [on_background(frame, 255), on_background(frame, 0)]


def _check_size(image: Image.Image, most: int) -> None:
    if image.width * image.height > most:
        raise BadPost("image_too_large", f"the picture is {image.width} by {image.height}, over {most:,} pixels")


def _to_colour(frame: Image.Image) -> Image.Image:
    if frame.mode not in {"RGB", "RGBA", "P"}:
        frame.info.pop("icc_profile", None)  # It describes channels that the result no longer has.
    if frame.mode.startswith("I"):  # Converting 16-bit grey directly clips it to white.
        frame = Image.fromarray((np.asarray(frame) >> 8).astype(np.uint8))
    if frame.has_transparency_data:
        frame = frame if frame.mode == "RGBA" else frame.convert("RGBA")
        if frame.getchannel("A").getextrema() != (255, 255):
            return frame
    return frame if frame.mode == "RGB" else frame.convert("RGB")
