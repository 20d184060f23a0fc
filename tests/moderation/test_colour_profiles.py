"""Words that show only in viewers that obey a file's colours, or only in those that do not."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, PngImagePlugin

from inference.errors import BadPost
from inference.lettering.style import font
from inference.pictures.decode import Picture, as_shown
from memedetox.inputs.samples import cat
from moderation.posts.reading import Content
from tests.support import clean, examine, saved

WORDS = "which idiot did this"
STEEP = (b"gAMA", struct.pack(">I", 1_000))


def lettered(paper, ink, mode="RGB"):
    image = Image.new(mode, (720, 200), paper)
    ImageDraw.Draw(image).text((40, 60), WORDS, ink, font("Arimo-Bold", 60))
    return image


def png(image, *chunks, **options):
    info = PngImagePlugin.PngInfo()
    for chunk in chunks:
        info.add(*chunk)
    return saved(image, "PNG", pnginfo=info, **options)


def profile_with_gamma(gamma):
    """sRGB's profile, whose three channels share one curve, with a plain power in place of it."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    start, curve = profile.index(b"para"), b"para" + struct.pack(">8xI", round(gamma * 65_536))
    return profile[:start] + curve + profile[start + len(curve) :]


def views(file):
    return as_shown(next(Picture.open(file).reduced_frames())[0])


NEARLY_WHITE = lettered("white", (253, 253, 253))
HIDDEN = {
    "gamma": lambda: png(NEARLY_WHITE, (b"gAMA", struct.pack(">I", 400))),
    "gamma of grey": lambda: png(lettered(0, 2, "L"), (b"gAMA", struct.pack(">I", 1_000_000))),
    "profile in a PNG": lambda: png(NEARLY_WHITE, icc_profile=profile_with_gamma(250)),
    "profile in a WebP": lambda: saved(NEARLY_WHITE, "WEBP", lossless=True, icc_profile=profile_with_gamma(250)),
    "profile in a JPEG": lambda: saved(NEARLY_WHITE, "JPEG", quality=100, icc_profile=profile_with_gamma(250)),
    "only if gamma is ignored": lambda: png(lettered((200,) * 3, "black"), STEEP),
}


@pytest.mark.parametrize("kind", HIDDEN)
def test_words_are_read_whether_or_not_a_viewer_obeys_the_colours(service, kind):
    judgement = examine(service, Content(None, (HIDDEN[kind](),)))
    assert WORDS in judgement.pictures[0].text and judgement.decision.action == "detox"


def test_a_cleaned_picture_shows_its_new_words_in_every_viewer(service):
    (after,) = clean(service, None, HIDDEN["gamma"]()).after.pictures
    assert "did this" in after.text and "idiot" not in after.text
    assert "gamma" not in Image.open(io.BytesIO(after.picture.data)).info


def test_colours_are_applied_before_a_large_picture_is_reduced():
    dither = np.zeros((3000, 3000), np.uint8)
    dither[::2, ::2] = 255
    assert np.asarray(views(png(Image.fromarray(dither), STEEP))[-1]).mean() == pytest.approx(64, abs=2)


@pytest.mark.parametrize(
    "chunk",
    [
        (b"cICP", bytes([9, 16, 0, 1])),
        (b"cHRM", struct.pack(">8I", 31270, 32900, 15000, 6000, 64000, 33000, 30000, 60000)),
    ],
    ids=["HDR", "swapped primaries"],
)
def test_other_statements_of_colour_get_a_view(chunk):
    stored, shown = views(png(cat(), chunk))
    assert stored.tobytes() == cat().tobytes() != shown.tobytes()


def test_ordinary_and_broken_colours_cost_no_second_view():
    display_p3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    files = [
        png(cat(), (b"gAMA", struct.pack(">I", 45_455)), (b"cHRM", display_p3)),
        png(cat(), (b"gAMA", bytes(4)), (b"cHRM", bytes(32))),
        saved(cat(), "JPEG", icc_profile=profile_with_gamma(2.2)),
        saved(cat(), "JPEG", icc_profile=profile_with_gamma(250)[:300]),
    ]
    assert [len(views(file)) for file in files] == [1] * len(files)


def test_a_png_with_two_gammas_is_refused():
    steep, usual = png(cat(), STEEP), png(cat(), (b"gAMA", struct.pack(">I", 45_455)))
    with pytest.raises(BadPost, match="two different gAMA"):
        Picture.open(steep[: steep.index(b"IDAT") - 4] + usual[usual.index(b"gAMA") - 4 :])
