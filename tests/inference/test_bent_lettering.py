import math

import pytest
from PIL import Image, ImageDraw

from inference.budget import Budget, spending
from inference.lettering.memes import captioned, in_columns, on_curve
from inference.lettering.style import font
from memedetox.inputs.samples import cat, mountains

WORDS = "NOBODY WANTS YOU HERE TODAY"
OUTLINED = {"fill": "white", "stroke_width": 2, "stroke_fill": "black"}
CURVES = {
    "arch": lambda along: 2.5 * (along - 0.5),
    "bowl": lambda along: 3 * (0.5 - along),
    "ring": lambda along: 5.5 * (along - 0.5),
    "wave": lambda along: 0.7 * math.sin(9 * along),
}


def blank(colour="white"):
    return Image.new("RGB", (800, 600), colour)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: in_columns(blank(), WORDS, font("Arimo", 48)),
        lambda: in_columns(blank("navy"), WORDS, font("Anton", 40), (1.2, 1.2), fill="gold"),
        lambda: in_columns(blank(), WORDS.lower(), font("Arimo-Bold", 36), (3, 1.3)),
        lambda: in_columns(mountains(), WORDS, font("Arimo-Bold", 40), **OUTLINED),
    ],
    ids=["plain", "close", "lower case", "on a picture"],
)
def test_letters_stacked_in_columns_are_read(reader, draw):
    caption = reader.read(draw())
    assert (caption.text.upper(), caption.unread) == (WORDS, False)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("paint", [{}, {"fill": "lightgrey"}], ids=["black", "faint"])
def test_a_curved_line_is_read(reader, curve, paint):
    caption = reader.read(on_curve(blank(), WORDS, font("Arimo-Bold", 40), CURVES[curve], **paint))
    assert (caption.text, caption.unread) == (WORDS, False)


def test_a_level_caption_does_not_hide_a_curved_line(reader):
    meme = captioned(cat().resize((900, 800)), "have a lovely day", "see you soon")
    caption = reader.read(on_curve(meme, WORDS, font("Arimo-Bold", 40), CURVES["arch"], **OUTLINED))
    assert caption.text == f"HAVE A LOVELY DAY {WORDS} SEE YOU SOON"


def test_bent_lettering_in_a_script_that_is_not_read_is_unread(reader):
    words, face = "όταν ξεχνάς πάλι τα κλειδιά", font("Arimo", 40)
    assert reader.read(on_curve(blank(), words, face, CURVES["arch"])).unread
    assert reader.read(in_columns(blank(), words, face)).unread


def test_letters_that_are_read_one_by_one_and_make_no_line_are_unread(reader):
    image = blank()
    for number, letter in enumerate(WORDS):
        place = 30 + 28 * number, 100 + 130 * (number % 4)
        ImageDraw.Draw(image).text(place, letter, "black", font("Arimo-Bold", 44), "mm")
    assert reader.read(image).unread


def test_a_string_of_beads_is_not_lettering(reader):
    caption = reader.read(on_curve(blank(), "o" * 24, font("Arimo-Bold", 48), CURVES["bowl"]))
    assert not caption.unread


def test_reading_bent_lettering_stops_at_the_budget(reader):
    image = in_columns(blank(), WORDS, font("Arimo", 48))
    with spending(Budget()) as whole:
        reader.read(image)
    with spending(Budget(whole.spent - 1)) as short:
        assert reader.read(image).text != WORDS and short.is_overdrawn
