"""Inputs on which graphs are calibrated and checked. They are made here, so a build needs no data set."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_sample_images

from inference.lettering.memes import captioned, with_bar

SENTENCES = [
    "what a lovely morning for a walk",
    "which idiot deployed on a friday afternoon",
    "nobody gives a damn about your 3 new logos, sam.",
    "those people are all useless and i can't stand them",
    "aaj mausam bahut accha hai, chalo chai peene chalte hain",
    "when the build is green but nobody knows why",
    "calling your neighbours a nuisance is unfair, and you should stop.",
    "lol",
    "ye neta log sirf jhooth bolte hain, sab ke sab nikamme",
    "this update is stupid and it deleted my settings!!",
    "the council meets on 12 march at 7 pm to vote on the new bridge, and anyone may speak for two minutes",
    "me: i will sleep early. also me at 3 am: do fish get thirsty?",
    "shut up, you clown",
    "i love my family and my dog",
    "they should all go back to where they came from",
    "www.example.org 50% off today only",
]
UNEVEN_SENTENCES = ["a short one", "ये वाक्य हिंदी में है", "and one that is rather longer than both others, for padding"]


def pictures(count: int, seed: int) -> list[Image.Image]:
    """Parts of two photographs, and flat drawings, most with a caption."""
    generator, photos = random.Random(seed), [Image.fromarray(pixels) for pixels in load_sample_images().images]
    made = []
    for number in range(count):
        picture = _drawing(generator) if number % 4 == 3 else _part_of(generator.choice(photos), generator)
        top, bottom = generator.sample(SENTENCES, 2)
        made.append((captioned(picture, top[:40], bottom[:40]), with_bar(picture, top), picture)[number % 3])
    return made


def _part_of(photo: Image.Image, generator: random.Random) -> Image.Image:
    width, height = (generator.randint(side // 3, side) for side in photo.size)
    left, top = generator.randint(0, photo.width - width), generator.randint(0, photo.height - height)
    part = photo.resize((512, 448), box=(left, top, left + width, top + height))
    part = Image.fromarray(np.asarray(part)[..., generator.sample(range(3), 3)])
    return ImageOps.grayscale(part).convert("RGB") if generator.random() < 0.15 else part


def _drawing(generator: random.Random) -> Image.Image:
    picture = Image.new("RGB", (512, 448), generator.choice(["white", "black", "skyblue"]))
    draw = ImageDraw.Draw(picture)
    for _ in range(12):
        x, y = generator.randrange(480), generator.randrange(420)
        box = x, y, x + generator.randint(20, 200), y + generator.randint(20, 200)
        generator.choice([draw.ellipse, draw.rectangle])(box, tuple(generator.randbytes(3)), "black", 3)
    return picture
