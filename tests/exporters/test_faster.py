"""The int8 and fp16 graphs, and what a GPU is asked for. None of it needs a GPU."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime
import pytest

from exporters.graphs.export import ParityError
from exporters.graphs.faster import compare
from exporters.graphs.int8_weights import InputPlan
from inference.detox.local_rewriter import LocalRewriter
from inference.languages.catalogue import ENGLISH
from inference.lettering.memes import with_bar
from inference.ocr.jobs import run_on
from inference.ocr.reader import CaptionReader
from inference.ocr.shapes import OcrGraph, profile_of
from inference.pictures.encode import as_jpeg
from inference.runtime import gpu
from inference.runtime.cores import Cores
from inference.runtime.device import Runtime
from inference.runtime.graph import Graph
from inference.timing import Stopwatch
from memedetox.inputs.samples import mountains, pistol
from moderation.posts.reading import Content
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.support import HARMLESS, HATEFUL, RUDE, examine_all, rude_meme

TENSORRT = set(Path(__file__).with_name("tensorrt-operators.txt").read_text().partition("\n")[2].split())


@pytest.mark.parametrize("name", ["clip-picture", "text", "ocr-detect", "ocr-recognise"])
def test_an_fp16_graph_is_all_tensorrts_and_normalises_in_fp32(bundle, name):
    model = ir.load(bundle.file(f"{name}.fp16.onnx"))
    assert {(node.domain, node.op_type) for node in model.graph} <= {("", operator) for operator in TENSORRT}
    assert 9 <= model.opset_imports[""] <= 24
    for node in model.graph:
        kinds = {value.dtype for value in node.inputs if value is not None}
        if node.op_type in {"MatMul", "Conv"}:
            assert kinds == {ir.DataType.FLOAT16}
        if node.op_type in {"LayerNormalization", "ReduceL2", "Sqrt"}:
            assert node.inputs[0].dtype == ir.DataType.FLOAT
        if node.op_type == "Pow" and ir.DataType.FLOAT16 in kinds:
            assert node.inputs[0].producer().op_type == "Clip"
        assert ir.DataType.UINT8 not in kinds or node.op_type == "Cast"


def test_fp16_with_the_gpus_fixed_shapes_and_int8_judge_as_fp32_does(bundle, service):
    pictures = [
        rude_meme(),
        as_jpeg(pistol()),
        as_jpeg(with_bar(mountains(), "Five hours uphill and the cafe is shut")),
    ]
    posts = [*map(Content, (HARMLESS, RUDE, HATEFUL)), *(Content(pictures=(picture,)) for picture in pictures)]
    fp32, fp16 = (
        examine_all(ModerationService.load(bundle, ModerationSettings(precision=each)), posts)
        for each in ("fp32", "fp16")
    )
    for faster, tolerance in ((fp16, 0.01), (examine_all(service, posts), 0.04)):
        for actual, expected in zip(faster, fp32, strict=True):
            assert actual.scores == pytest.approx(expected.scores, abs=tolerance)
            assert actual.decision == expected.decision
            assert [each.text for each in actual.pictures] == [each.text for each in expected.pictures]


def test_lines_that_share_a_batch_read_as_they_do_alone(bundle, reader):
    runtime, sizes = Runtime(bundle, ModerationSettings(precision="fp16")), []
    runtime.stopwatch = Stopwatch(report_batch=lambda stage, size: sizes.append(size))
    page = with_bar(mountains(), " ".join(f"Day {n} and the cafe is still shut." for n in range(1, 13)))
    batching = CaptionReader(partial(OcrGraph.open, runtime), "no-such-program", run_on(Cores(runtime)))
    assert batching.read(page).text == reader.read(page).text and max(sizes) > 8


def test_the_rewriter_proposes_in_int8_what_it_does_in_fp32(bundle, runtime):
    exact = LocalRewriter(Runtime(bundle, ModerationSettings(precision="fp32")))
    assert runtime.precision_of("rewriter-step") == runtime.precision_of("ocr-recognise") == "int8"
    for marked in ("nobody gives a [shit] about your logos", "which [idiot] deployed on a friday"):
        assert LocalRewriter(runtime).propose(marked, ENGLISH)[0] == exact.propose(marked, ENGLISH)[0]


def test_the_picture_encoder_has_fused_attention_for_cuda(bundle):
    operators = [node.op_type for node in ir.load(bundle.file("clip-picture.fp16-fused.onnx")).graph]
    assert operators.count("MultiHeadAttention") >= 12


def test_the_ocr_graphs_have_no_denormal_weight_and_return_little(bundle):
    for name in ("ocr-detect", "ocr-recognise"):
        weights = [
            value.const_value.numpy() for value in ir.load(bundle.file(f"{name}.onnx")).graph.initializers.values()
        ]
        assert not any(((each != 0) & (np.abs(each) < 1e-30)).any() for each in weights)
    outputs = Graph(bundle.file("ocr-recognise.onnx"))(x=np.zeros((1, 3, 32, 640), np.uint8))
    assert sum(each.nbytes for each in outputs) < 2000


@pytest.mark.parametrize("drifted", [[0.53] * 10, [0.5] * 9 + [0.62], [0.5] * 9 + [float("nan")]])
def test_scores_that_drift_are_refused(drifted):
    with pytest.raises(ParityError, match="In int8, harm differs"):
        compare([{"harm": score} for score in drifted], [{"harm": 0.5}] * 10, "int8")


def test_int8_weights_cannot_saturate_a_processor_without_vnni():
    generator = np.random.default_rng(0)
    weight = generator.standard_t(3, (256, 64)).astype(np.float32)
    matrix, _ = InputPlan.fit(generator.normal(size=(99, 256)).astype(np.float32), weight).rounded(weight)
    assert 100 * 255 < 255 * np.abs(matrix[0::2].astype(int) + matrix[1::2]).max() < 2**15


def test_every_provider_option_is_one_that_this_onnx_runtime_knows():
    folder = Path(onnxruntime.__file__).parent / "capi"
    if not (folder / "libonnxruntime_providers_cuda.so").exists():
        pytest.skip("needs onnxruntime-gpu")
    _, tensorrt = gpu.tensorrt(Path("engines/a"), profile_of((48, 320)))
    assert tensorrt["trt_profile_max_shapes"] == "x:1x3x48x320"
    for provider, words in {"cuda": [*gpu.CUDA[1], *gpu.CUDA[1].values()], "tensorrt": list(tensorrt)}.items():
        library = (folder / f"libonnxruntime_providers_{provider}.so").read_bytes()
        assert [word for word in words if word.encode() + b"\0" not in library] == []
