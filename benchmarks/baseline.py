"""What a team would write instead: stock RapidOCR, and the same models in eager PyTorch, in batches.

`memedetox bench` runs it, with picture files as arguments. It prints memes a second for each thread setting.
"""

import json
import logging
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import torch
from PIL import Image
from rapidocr import RapidOCR
from transformers import AutoTokenizer

from exporters import sources
from exporters.hub import DEFAULT_BACKBONE, TEXT_ENCODER, pretrained
from exporters.modules.backbones import load_backbone
from exporters.parts.head import load_head
from exporters.parts.text import load_text_classifier
from inference.detectors.clip import clip_pixels

BATCH = 8

backbone, classifier = load_backbone(DEFAULT_BACKBONE), load_text_classifier()
harm = load_head(sources.HARM_HEAD, sources.HeadFile.read(sources.HARM_HEAD), backbone)
tokenizer = pretrained(AutoTokenizer, TEXT_ENCODER)


@torch.inference_mode()
def judge(ocr: RapidOCR, files: list[str]) -> torch.Tensor:
    images = [Image.open(file).convert("RGB") for file in files]
    captions = [" ".join(ocr(image).txts or ()) for image in images]
    tokens = tokenizer(captions, padding=True, truncation=True, max_length=96, return_tensors="pt")
    logits, text_features = classifier(tokens.input_ids, tokens.attention_mask)
    features = backbone.picture(torch.from_numpy(np.stack([clip_pixels(image, backbone.spec) for image in images])))
    return torch.cat([logits.sigmoid(), harm(features, text_features)], dim=1)


def rate(files: list[str], workers: int, threads: int) -> float:
    torch.set_num_threads(threads)
    readers = [RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": threads}) for _ in range(workers)]
    for ocr in readers:
        judge(ocr, files[:1])

    def work(ocr: RapidOCR, share: list[str]) -> None:
        torch.set_num_threads(threads)
        for start in range(0, len(share), BATCH):
            judge(ocr, share[start : start + BATCH])

    started = time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        jobs = [pool.submit(partial(work, ocr, files[number::workers])) for number, ocr in enumerate(readers)]
        for job in jobs:
            job.result()
    return len(files) / (time.perf_counter() - started)


logging.disable(logging.WARNING)
cores = joblib.cpu_count()
settings = {f"1 worker of {cores} threads": (1, cores), f"{cores} workers of 1 thread": (cores, 1)}
print(json.dumps({name: rate(sys.argv[1:], *setting) for name, setting in settings.items()}))
