import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from inference import limits
from inference.errors import BadPost
from inference.pictures.decode import Picture
from inference.pictures.encode import encode
from inference.pictures.meme import captioned
from inference.pictures.pdq import pdq
from memedetox.samples import cat, mountains
from tests.support import png_claiming, saved

SMALL = [saved(cat().resize((40, 30)), kind) for kind in ("PNG", "JPEG", "GIF", "WEBP", "BMP")]


@pytest.mark.parametrize("side", [8_000, 12_000, 60_000])
def test_a_bomb_is_refused_from_its_header(side):
    with pytest.raises(BadPost, match="pixels") as error:
        Picture.open(png_claiming(side, side))
    assert error.value.code == "image_too_large"


def test_too_many_frames_are_refused():
    frames = [Image.new("L", (2, 2), i % 2 * 255) for i in range(limits.FRAMES + 1)]
    with pytest.raises(BadPost, match="frames"):
        Picture.open(saved(frames[0], "GIF", save_all=True, append_images=frames[1:]))


@given(st.sampled_from(SMALL), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_pixels_or_a_bad_post(file, position, junk):
    try:
        outcome = next(Picture.open(file[:position] + junk + file[position + len(junk) :]).frames()).mode
    except BadPost as error:
        outcome = error.code
    assert outcome in {"RGB", "RGBA", "not_an_image", "corrupt_image", "image_too_large"}


def test_sixteen_bit_grey_is_not_clipped_to_white():
    file = saved(Image.fromarray(np.full((8, 8), 0x4000, np.uint16)))
    assert next(Picture.open(file).frames()).getpixel((0, 0)) == (64, 64, 64)


def test_real_files_open_upright_at_their_true_size(data):
    index = [json.loads(line) for line in (data / "formats" / "index.jsonl").read_text().splitlines()]
    for entry in (entry for entry in index if entry["format"] != "HEIF"):
        frame = next(Picture.open((data / "formats" / entry["file"]).read_bytes()).sampled_frames())
        assert frame.size == (entry["width"], entry["height"]), entry["file"]


def test_sampling_finds_a_caption_that_shows_for_one_frame():
    plain = [mountains().rotate(i / 20).reduce(2) for i in range(30)]
    plain[13] = captioned(plain[13], "blink and miss it")
    picture = Picture.open(saved(plain[0], "PNG", save_all=True, append_images=plain[1:]))
    sampled = [frame.tobytes() for frame in picture.sampled_frames()]
    assert plain[13].tobytes() in sampled and len(sampled) <= 8


def test_an_animation_keeps_its_timing_when_encoded():
    file = saved(cat(), "GIF", save_all=True, append_images=[mountains()], duration=[120, 700], loop=0)
    result = encode(list(Picture.open(file).frames()), Picture.open(file))
    assert [(frame.info["duration"], frame.info["loop"]) for frame in result.frames()] == [(120, 0), (700, 0)]


def test_an_animation_too_wide_to_encode_is_a_bad_post_and_no_crash():
    first, second = (Image.new("RGB", (17_000, 2), colour) for colour in ("red", "blue"))
    picture = Picture.open(saved(first, "GIF", save_all=True, append_images=[second]))
    with pytest.raises(BadPost, match="WebP"):
        encode(list(picture.frames()), picture)


def test_pdq_agrees_with_the_reference_package(data):
    reference = pytest.importorskip("pdqhash", reason="needs pdqhash, which needs a C++ compiler")
    for path in sorted((data / "memes" / "multioff" / "img").glob("*.jpg"))[:30]:
        image = Image.open(path).convert("RGB")
        theirs, _ = reference.compute(np.asarray(image))
        ours = np.unpackbits(np.frombuffer(bytes.fromhex(pdq(image)), np.uint8))
        assert (ours != theirs).sum() <= 12, path.name
