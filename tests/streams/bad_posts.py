"""Messages that no worker can judge."""

import json
import random

from PIL import Image

from inference import limits
from tests.support import png_claiming, post, rude_meme, saved


def generated(count, seed):
    generator, meme = random.Random(seed), rude_meme()

    def cut(data, most):
        return data[: generator.randrange(1, most)]

    def wrong_field(name):
        field, values = generator.choice(
            [
                ("text", [[], {"a": 1}]),
                ("media", [7, "x", [None], [{}], {"a": 1}]),
                ("revision", [-1, "x", 0.5, 2**64]),
                ("metadata", [[1], "x", 3]),
            ]
        )
        return json.dumps({"id": name, "text": "hi"} | {field: generator.choice(values)}).encode()

    kinds = [
        lambda name: b"\x00" + generator.randbytes(generator.randrange(60)),
        lambda name: cut(post(name, "a message that ends too early"), 40),
        lambda name: generator.choice([b"", b"null", b"[]", b"7", b'"words"', b"{}", b"[" * 2000]),
        wrong_field,
        lambda name: post(name),
        lambda name: post(name, None, generator.randbytes(generator.randrange(99))),
        lambda name: post(name, None, cut(meme, 1500)),
        lambda name: post(name, None, png_claiming(generator.randrange(8000, 2**31), 8000)),
        lambda name: post(name, media=[{"data": generator.choice(["!", "é", "A", "data:,%"])}]),
        lambda name: post(
            name, media=[{"url": generator.choice(["s3://a/b", "file:///a", "gopher://", "://", "\ud800"])}]
        ),
    ]
    return [(f"bad-{n}".encode(), generator.choice(kinds)(f"bad-{n}")) for n in range(count)]


def over_limit():
    """Each with its error code."""
    frames = [Image.new("L", (2, 2), n % 2 * 255) for n in range(limits.FRAMES + 1)]
    return {
        "pixels": (post("pixels", None, png_claiming(7300, 7300)), "image_too_large"),
        "bytes": (post("bytes", None, rude_meme() + bytes(limits.PICTURE_BYTES)), "image_too_large"),
        "frames": (
            post("frames", None, saved(frames[0], "GIF", save_all=True, append_images=frames[1:])),
            "image_too_large",
        ),
        "last-picture": (post("last-picture", None, *[rude_meme()] * 9, png_claiming(7300, 7300)), "image_too_large"),
        "pictures": (post("pictures", None, *[b"x"] * (limits.PICTURES + 1)), "too_many_media"),
        "text": (post("text", "ab " * 5_000_000), "text_too_long"),
        "depth": (b'{"metadata": ' + b"[" * 5_000_000, "invalid_json"),
        "values": (b'{"metadata": {"a": [' + b"[]," * 8_000_000 + b"[]]}}", "post_too_large"),
    }
