"""Does a faster precision judge as fp32 does? `python benchmarks/precision.py DATA [int8|fp16]`, on the public sets."""

import sys
from pathlib import Path

import numpy as np

from memedetox.startup import ensure_bundle
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from training.corpus import Corpus
from training.evaluation.detection import ocr_f1
from training.evaluation.judged import Judged
from training.evaluation.metrics import auroc
from training.evaluation.public_sets import SCORE_OF, held_out

corpus, precision = Corpus(Path(sys.argv[1])), [*sys.argv, "int8"][2]
compared = [ModerationSettings(precision=each) for each in ("fp32", precision)]
services = [ModerationService.load(ensure_bundle(settings), settings) for settings in compared]
print(f"| Set | Posts | Equal actions | AUROC, fp32 and {precision} | OCR word F1 |\n|---|---|---|---|---|")
for name, score in SCORE_OF.items():
    samples = held_out(corpus, name, None)
    both = [Judged.of(service, name, samples) for service in services]
    areas = [f"{auroc(each.harmful, each.scores(score)):.4f}" for each in both if len(set(each.harmful)) == 2]
    readings = [f"{np.mean(ocr_f1(each)):.4f}" for each in both if ocr_f1(each)]
    equal = np.mean(both[0].actions == both[1].actions)
    print(f"| {name} | {len(samples)} | {equal:.2%} | {', '.join(areas)} | {', '.join(readings)} |", flush=True)
