"""Pictures and texts that take much work, some ordinary and some made to."""

import random
import struct
import textwrap

import numpy as np
from PIL import Image, ImageDraw

from inference.lettering.style import font
from inference.pictures.containers import JPEG_SCAN, pieces
from memedetox.inputs.samples import mountains
from tests.support import saved

WORDS = (
    "we met at noon and walked along the river to the old mill where they serve tea with fresh bread then took "
    "the evening train home past fields of wheat while children played cards and someone read about gardens"
).split()
HINDI = "आज मौसम बहुत अच्छा है चलो चाय पीने बाज़ार चलते हैं और शाम को घर लौटेंगे".split()


def prose(characters, seed=0, words=WORDS):
    return " ".join(random.Random(seed).choices(words, k=characters))[:characters]


def page(size, letters, seed=0, face="Arimo", words=WORDS, spacing=1.4):
    """Filled from edge to edge with lettering of that height."""
    image, columns = Image.new("RGB", size, "white"), int(size[0] / letters * 2.05)
    rows = int(size[1] / (spacing * letters)) - 1
    for row, line in enumerate(textwrap.wrap(prose(columns * rows, seed, words), columns)[:rows]):
        ImageDraw.Draw(image).text((letters / 2, letters * (0.5 + spacing * row)), line, "black", font(face, letters))
    return image


def screenshot(seed):
    """A phone's, with 40 full lines."""
    return saved(page((1170, 2532), 44, seed))


def photo(size, seed=0, grain=3):
    tile = np.random.default_rng(seed).integers(0, 2 * grain + 1, (500, 500, 1), np.uint8)
    noise = np.tile(tile, (size[1] // 500 + 1, size[0] // 500 + 1, 1))[: size[1], : size[0]]
    return Image.fromarray(np.minimum(np.asarray(mountains().resize(size)), 255 - 2 * grain) + noise)


def animation(frames, kind="GIF", **options):
    return saved(frames[0], kind, save_all=True, append_images=frames[1:], **options)


def with_scans(image, count):
    """A progressive JPEG that repeats its shortest scan."""
    file = saved(image, "JPEG", progressive=True)
    scan = min((bytes(each.whole) for each in pieces(file, "JPEG") if each.kind == JPEG_SCAN), key=len)
    return file.replace(scan, scan * count)


def on_canvas(side):
    """A WebP of a few bytes, whose one small frame lies on a large clear canvas."""
    frame = saved(Image.new("RGBA", (8, 8), (255, 0, 0, 128)), "WEBP", lossless=True)[12:]
    chunks = {
        b"VP8X": b"\x12\0\0\0" + 2 * (side - 1).to_bytes(3, "little"),
        b"ANIM": bytes(6),
        b"ANMF": bytes(6) + b"\7\0\0" * 2 + b"\x64\0\0\0" + frame,
    }
    body = b"WEBP" + b"".join(kind + struct.pack("<I", len(each)) + each for kind, each in chunks.items())
    return b"RIFF" + struct.pack("<I", len(body)) + body
