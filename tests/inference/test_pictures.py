import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from inference import limits
from inference.errors import BadPost
from inference.lettering.memes import captioned
from inference.pictures.decode import Picture
from inference.pictures.encode import encode
from inference.pictures.pdq import pdq
from inference.pictures.viewing import Viewing
from memedetox.inputs.samples import cat, mountains
from moderation.posts.reading import Content
from tests.costly_posts import animation, on_canvas, photo
from tests.support import examine, examine_all, png_claiming, saved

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


def test_a_real_file_of_each_format_is_judged(data, service):
    index = [json.loads(line) for line in (data / "formats" / "index.jsonl").read_text().splitlines()]
    entries = list({entry["format"]: entry for entry in sorted(index, key=lambda entry: -entry["frames"])}.values())
    judged = examine_all(
        service, [Content(pictures=((data / "formats" / entry["file"]).read_bytes(),)) for entry in entries]
    )
    assert [each.pictures[0].scored.size for each in judged] == [(e["width"], e["height"]) for e in entries]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_photo_is_read_small_and_its_lines_placed_in_true_pixels(service, kind):
    upright, exif = captioned(cat(), "on a Friday afternoon").resize((4000, 3000)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    file = saved(upright.rotate(90, expand=True), kind, exif=exif, compress_level=1)
    (picture,) = examine(service, Content(pictures=(file,))).pictures
    (line,) = picture.views[0].caption.lines
    assert next(picture.picture.reduced_frames(every=False))[0].size == (2000, 1500)
    assert (*picture.scored.size, line.text) == (4000, 3000, "ON A FRIDAY AFTERNOON")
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


def scenes(count):
    """Each unlike all the others."""
    shades = np.random.default_rng(0).integers(0, 256, (count, 6, 8), np.uint8)
    return [Image.fromarray(each).resize((64, 48), Image.Resampling.NEAREST).convert("RGB") for each in shades]


def is_judged(file, index):
    return list(Picture.open(file).frames())[index].tobytes() in judged_frames(file)[0]


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
def test_a_held_frame_is_judged_however_like_its_neighbour(kind):
    frames = scenes(30)
    frames[7] = frames[6].copy()
    frames[7].paste("red", (8, 8, 14, 14))
    assert is_judged(animation(frames, kind, duration=[20] * 7 + [60_000] + [20] * 22), 7)


def test_brief_repeats_add_up_and_no_delay_counts_as_browsers_show_it():
    decoys, frames = scenes(12), []
    for number, decoy in enumerate(decoys):
        frames += [decoy, decoys[0].copy()]
        frames[-1].paste((255, number, 0), (8, 8, 14, 14))
    file = animation(frames[:-1], "PNG", duration=[20, 0] * 11 + [20])
    assert is_judged(file, 1)


@pytest.mark.parametrize(("milliseconds", "is_whole"), [(80, True), (2000, False)])
def test_a_video_is_sampled_but_too_many_slides_are_not_passed_over(milliseconds, is_whole):
    assert judged_frames(animation(scenes(60), duration=milliseconds))[1] == is_whole


def test_every_page_of_a_tiff_is_counted_and_seen():
    file = animation([*scenes(20), cat()], "TIFF")
    assert Picture.open(file).pixels == 640 * 480 and len(judged_frames(file)[0]) == 21


def test_a_webp_counts_as_its_canvas():
    assert Picture.open(on_canvas(3000)).pixels == 3000**2


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_more(options):
    file = saved(photo((200, 150), grain=20), "JPEG", **options)
    for cut in (1, 2):
        assert next(Picture.open(file[:-cut]).frames()).tobytes() == next(Picture.open(file).frames()).tobytes()
    first_scan = file.index(b"\xff\xda")
    markers = [at for at in range(first_scan + 20, len(file) - 2) if file[at] == 255 and file[at + 1]]
    for end in [*markers, *range(first_scan + 20, len(file) - 20, 97)]:
        with pytest.raises(BadPost):
            next(Picture.open(file[:end]).frames())


@pytest.mark.parametrize(
    ("kind", "frames"), [("JPEG", 1), ("PNG", 1), ("PNG", 3), ("GIF", 3), ("WEBP", 1), ("WEBP", 3)]
)
def test_stripping_leaves_the_pixels_and_no_metadata(kind, frames):
    secret, exif, chunks = b"my street", Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Artist] = secret.decode()
    chunks.add(b"prVt", secret, after_idat=True)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + secret
    options = {"exif": exif, "comment": secret, "xmp": secret, "pnginfo": chunks, "icc_profile": profile}
    file = animation(scenes(frames), kind, **options) if frames > 1 else saved(cat(), kind, **options)
    picture = Picture.open(file + secret)
    for bare in (Picture.open(picture.stripped().data), encode(list(picture.frames()), picture)):
        kept = next(bare.frames()).info["icc_profile"] or b""
        assert secret not in bare.data + kept
        assert kind == "GIF" or ImageCms.ImageCmsProfile(io.BytesIO(kept)).profile.red_colorant
    assert [each.tobytes() for each in picture.stripped().frames()] == [each.tobytes() for each in picture.frames()]
