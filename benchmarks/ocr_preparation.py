"""What each step of Hate Me Not's preparation does for OCR word F1. Usage: python ocr_preparation.py DATA"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
from PIL import Image

from exporters.sources import ocr_models
from inference.arrays import Array
from inference.ocr import prepare
from inference.ocr.jobs import finish
from inference.ocr.paddle import Detector, Recogniser
from inference.ocr.shapes import OcrGraph
from inference.runtime.graph import Graph
from training.corpus import Corpus
from training.evaluation.metrics import word_f1

detector = Detector(OcrGraph(Graph(ocr_models()["ocr-detect"])))
recogniser = Recogniser(OcrGraph(Graph(ocr_models()["ocr-recognise"])))


def read(crop: Array) -> tuple[str, float]:
    return finish(recogniser.read(crop))


def readings(pixels: Array) -> dict[str, list[tuple[str, float]]]:
    lines = finish(detector.find(pixels, prepare.detection_scale(*pixels.shape[1::-1]))).lines
    first = [read(line.crop(pixels)) for line in lines]
    found = {
        "rescaled and deskewed": first,
        "not rescaled": [read(line.crop(pixels)) for line in finish(detector.find(pixels, 1.0)).lines],
        "not deskewed": [read(replace(line, angle=0.0).crop(pixels)) for line in lines],
    }
    for step in (prepare.denoise, prepare.threshold):
        second = [read(step(line.crop(pixels))) if a[1] < 0.9 else a for line, a in zip(lines, first, strict=True)]
        found[f"second pass: {step.__name__}"] = [
            b if b[1] > a[1] + 0.03 else a for a, b in zip(first, second, strict=True)
        ]
    return found


def main(corpus: Corpus) -> None:
    rendered = corpus.rows("memes/rendered", "val")[::6]
    cases = {
        "HarMeme val": (corpus.rows("memes/harmeme", "val")[::8], lambda image: image),
        "110 pixels": (rendered, lambda image: image.resize([side * 110 // max(image.size) for side in image.size])),
        "turned 12 degrees": (rendered, lambda image: image.rotate(12, Image.Resampling.BICUBIC, expand=True)),
    }
    for name, (rows, change) in cases.items():
        scores = defaultdict(list)
        for row in rows:
            for step, lines in readings(np.asarray(change(Image.open(row["image"]).convert("RGB")))).items():
                scores[step].append(word_f1(" ".join(text for text, sure in lines if sure >= 0.6), row["text"]))
        print(f"{name}, {len(rows)} pictures:", {step: round(mean(values), 3) for step, values in scores.items()})


if __name__ == "__main__":
    main(Corpus(Path(sys.argv[1])))
