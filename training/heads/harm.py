"""The posts that the shipped `harm` head is fitted to: three labelled sets, and what they lack.

They have few ordinary memes, and hardly a harmless one about a politician, so by themselves they teach topic.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from inference.lettering.memes import captioned, with_bar
from inference.ocr.reader import CaptionReader
from training.corpus import Corpus
from training.datasets.layouts import Sample, read_dataset
from training.evaluation.public_sets import MEME_SETS, POLITICIAN
from training.heads.features import first_frame

_LONGEST = 24


def harm_samples(corpus: Corpus, reader: CaptionReader, folder: Path, seed: int = 0) -> list[Sample]:
    """The pictures that are made here go into `folder`."""
    labelled = [sample for name in MEME_SETS for sample in read_dataset(corpus.root / name)]
    ordinary = read_dataset(corpus.root / "memes/memecap/train.jsonl")
    ordinary = [replace(each, split="train" if number % 3 else "val") for number, each in enumerate(ordinary)]
    return [*labelled, *ordinary, *_political_twins(labelled, reader, folder, random.Random(seed))]


def _political_twins(
    labelled: Sequence[Sample], reader: CaptionReader, folder: Path, generator: random.Random
) -> Iterator[Sample]:
    """A harmful meme's picture, lettered alike twice: with its own words, and with harmless ones that a model wrote."""
    political = [
        (each, each.image, each.text)
        for each in labelled
        if each.split == "train" and each.label == "1" and each.image and each.text
        if POLITICIAN.search(each.text) and len(each.text.split()) <= _LONGEST
    ]
    captions = Path(__file__).with_name("harmless-politics.txt").read_text(encoding="utf-8").splitlines()
    for number, (harmless, (sample, path, own)) in enumerate(
        zip(captions, generator.sample(political, len(political)), strict=False)
    ):
        blank = _without_lettering(first_frame(path), reader)
        for label, text in (("0", harmless), ("1", own)):
            words, made = text.split(), folder / f"{number}-{label}.jpg"
            halves = " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
            (captioned(blank, *halves) if number % 2 else with_bar(blank, " ".join(words))).save(made)
            yield replace(sample, id=made.stem, label=label, text=text, image=made)


def _without_lettering(picture: Image.Image, reader: CaptionReader) -> Image.Image:
    mask = np.zeros(picture.size[::-1], np.uint8)
    for line in reader.read(picture).lines:
        left, top, right, bottom = line.box
        mask[top:bottom, left:right] = 1
    return Image.fromarray(cv2.inpaint(np.asarray(picture), mask, 3, cv2.INPAINT_TELEA))
