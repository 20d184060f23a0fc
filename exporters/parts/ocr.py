"""The two graphs that find and read lines of text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from exporters import probes
from exporters.graphs.faster import write_forms
from exporters.graphs.ocr_int8 import write_ocr_int8
from exporters.graphs.ocr_models import write_detector, write_recogniser
from inference.ocr.paddle import as_input
from inference.ocr.shapes import DETECT, RECOGNISE
from inference.runtime.bundle import graph_file


def write(folder: Path, models: Mapping[str, Path], forms: Sequence[str]) -> float:
    meme = np.asarray(probes.pictures(2, seed=1)[1])
    for name, rewrite, trial in (
        (DETECT, write_detector, as_input(meme, 544, 544)),
        (RECOGNISE, write_recogniser, as_input(meme[5:55], 640, 32)),
    ):
        rewrite(models[name], folder / graph_file(name))
        write_forms(folder / graph_file(name), forms, {"x": trial}, in_int8=write_ocr_int8)
    return 0
