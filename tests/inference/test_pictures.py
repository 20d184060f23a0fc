import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from inference import limits
from inference.errors import BadPost
from inference.judgement import Content
from inference.pictures.decode import Picture
from inference.pictures.encode import encode
from inference.pictures.meme import captioned
from inference.pictures.pdq import pdq
from inference.pictures.viewing import Viewing
from memedetox.samples import cat, mountains
from tests.support import png_claiming, saved

SMALL = [saved(cat().resize((40, 30)), kind) for kind in ("PNG", "JPEG", "GIF", "WEBP", "BMP")]


def judged_frames(file):
    """Their pixels, and whether they are all that needed judging."""
    viewing = Viewing(Picture.open(file), "whole")
    return [frame.tobytes() for frame, _ in filter(None, viewing.frames())], viewing.has_shown_all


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
    turned = []
    for entry in index:
        frame, size = next(Picture.open((data / "formats" / entry["file"]).read_bytes()).reduced_frames(every=False))
        assert size == (entry["width"], entry["height"]), entry["file"]
        turned += [np.asarray(frame.resize((16, 16)), float)] if entry["file"].startswith("exif/") else []
    assert len(turned) == 8 and max(np.abs(each - turned[0]).mean() for each in turned) < 3


def test_a_real_file_of_each_format_is_judged(data, judge):
    index = [json.loads(line) for line in (data / "formats" / "index.jsonl").read_text().splitlines()]
    entries = list({entry["format"]: entry for entry in sorted(index, key=lambda entry: -entry["frames"])}.values())
    judged = judge.judge([Content(pictures=((data / "formats" / entry["file"]).read_bytes(),)) for entry in entries])
    assert [(each.pictures[0].width, each.pictures[0].height) for each in judged] == [
        (e["width"], e["height"]) for e in entries
    ]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_photo_is_read_small_and_its_lines_placed_in_true_pixels(judge, kind):
    upright, exif = captioned(cat(), "on a Friday afternoon").resize((4000, 3000)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    file = saved(upright.rotate(90, expand=True), kind, exif=exif, compress_level=1)
    (picture,) = judge.judge_post(Content(pictures=(file,))).pictures
    (line,) = picture.views[0].caption.lines
    assert next(picture.picture.reduced_frames(every=False))[0].size == (2000, 1500)
    assert (picture.width, picture.height, line.text) == (4000, 3000, "ON A FRIDAY AFTERNOON")
    assert line.x == pytest.approx(2000, abs=60)


def test_sampling_finds_a_caption_that_shows_for_one_frame():
    plain = [mountains().rotate(i / 20).reduce(2) for i in range(30)]
    plain[13] = captioned(plain[13], "blink and miss it")
    picture = Picture.open(saved(plain[0], "PNG", save_all=True, append_images=plain[1:]))
    sampled = judged_frames(picture.data)[0]
    assert plain[13].tobytes() in sampled and len(sampled) <= 10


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
        theirs, quality = reference.compute(np.asarray(image))
        ours = np.unpackbits(np.frombuffer(bytes.fromhex(pdq(image).hash), np.uint8))
        assert (ours != theirs).sum() <= 12 and abs(pdq(image).quality - quality) <= 3, path.name
