"""Are Russian captions read, and are those in a script that we lack noticed? Usage: python ocr_scripts.py DATA"""

import random
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from PIL import Image
from wordfreq import top_n_list

from inference.lettering.memes import captioned, with_bar
from inference.ocr.reader import CaptionReader
from inference.ocr.shapes import OcrGraph
from inference.runtime.device import Runtime
from memedetox.startup import ensure_bundle
from moderation.settings import ModerationSettings
from training.corpus import Corpus
from training.evaluation.metrics import word_f1

CAPTIONS, WORDS = 60, 8


def drawn(language: str, templates: Sequence[Image.Image]) -> Iterator[tuple[str, Image.Image]]:
    """Common words of the language, on a bar above each template."""
    generator, words = random.Random(0), [word for word in top_n_list(language, 1500) if not word.isascii()]
    for number in range(CAPTIONS):
        text = " ".join(generator.sample(words, WORDS))
        text = text.upper() if number % 3 == 0 else text
        yield text, with_bar(templates[number % len(templates)], text, generator.choice(["Arimo", "Arimo-Bold"]))


def main(corpus: Corpus) -> None:
    settings = ModerationSettings()
    reader = CaptionReader(partial(OcrGraph.open, Runtime(ensure_bundle(settings), settings)), settings.tesseract)
    blank = [Image.open(row["image"]).convert("RGB") for row in corpus.rows("pictures/templates", "val")]
    in_english = [captioned(each, "when you finally get home", "and the keys are at the office") for each in blank]
    print(f"ru, word F1: {mean(word_f1(reader.read(meme).text, text) for text, meme in drawn('ru', blank)):.2f}")
    for language in ("el", "he"):
        for name, templates in (("alone", blank), ("beside English", in_english)):
            unread = sum(reader.read(meme).unread for _, meme in drawn(language, templates))
            print(f"{language} {name}, marked unread: {unread} of {CAPTIONS}")


if __name__ == "__main__":
    main(Corpus(Path(sys.argv[1])))
