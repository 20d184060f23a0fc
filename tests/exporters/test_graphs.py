from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from exporters import sources
from exporters.graphs.export import ParityError, export_graph
from exporters.hub import DEFAULT_BACKBONE, REWRITER, pretrained
from exporters.modules.adapters import load_trained
from exporters.modules.attribution import FeaturesAndPatches, attention_pooling
from exporters.modules.backbones import load_backbone
from exporters.modules.rewriter_model import adapted_rewriter
from inference.detectors.categories import load_categories
from inference.detectors.clip import Clip, clip_pixels
from inference.detox.heat import HeatMaps
from inference.detox.local_rewriter import LocalRewriter, as_prompt
from inference.languages.catalogue import ENGLISH
from inference.runtime.device import Runtime
from memedetox.inputs.samples import pistol
from moderation.posts.reading import Content
from moderation.settings import ModerationSettings
from tests.support import examine_all, saved


class Drifting(torch.nn.Module):
    def forward(self, values):
        return values * (1.1 if torch.onnx.is_in_onnx_export() else 1.0)


def test_a_graph_that_differs_from_its_source_is_refused(tmp_path):
    with pytest.raises(ParityError, match="differs from its PyTorch source"):
        export_graph(Drifting(), tmp_path / "g.onnx", ["y"], {"x": torch.ones(2, 4)}, {"x": torch.ones(3, 4)})


def test_served_gradients_and_grad_cam_are_autograds(bundle):
    runtime = Runtime(bundle, ModerationSettings(precision="fp32"))
    clip = Clip(runtime)
    encoder, category = load_backbone(DEFAULT_BACKBONE).picture, load_categories(runtime, clip, {})["weapon"]
    pixels = clip_pixels(pistol(), clip.spec)
    pooled, patches = FeaturesAndPatches(encoder, attention_pooling(encoder))(torch.tensor(pixels)[None])
    features = torch.nn.functional.normalize(attention_pooling(encoder)(patches.requires_grad_()), dim=-1)[0]
    assert torch.allclose(pooled[0], features, atol=1e-5)
    own, background = (category.logit_scale * torch.tensor(p) @ features for p in (category.own, category.background))
    (expected,) = torch.autograd.grad(own.logsumexp(0) - background.logsumexp(0), patches)

    direction, served_patches = (
        category.direction(clip.pictures([pixels])[0]),
        clip.patches(pixels),
    )
    served, _ = runtime.graph("attribution")(patches=served_patches, direction=direction[None])

    assert np.abs(served - expected.numpy()).max() < 1e-3 * expected.abs().max()
    grad_cam = (patches[0] @ expected[0].mean(0)).relu().detach().numpy().reshape(14, 14)
    heat = HeatMaps(runtime, clip).by_method(pixels, direction, occlusion=False)["grad-cam"]
    assert not heat[grad_cam == 0].round(3).any()
    assert grad_cam.flat[heat.argmax()] > 0.5 * grad_cam.max()


def test_a_heads_direction_predicts_how_its_score_moves(service, models):
    evidence = examine_all(service, [Content(pictures=(saved(pistol()),))])[0].pictures[0].views[0].evidence
    direction = models.heads["harm"].direction(evidence)
    step = 0.05 * direction / (direction @ direction)
    moved = replace(evidence, picture_features=evidence.picture_features + step)
    before, after = (np.log(p[1] / p[0]) for p in models.heads["harm"].probabilities([evidence, moved]))
    assert after - before == pytest.approx(0.05, rel=0.1)


def test_the_served_rewriter_writes_what_transformers_does(runtime):
    model, tokenizer = adapted_rewriter(), pretrained(AutoTokenizer, REWRITER)
    load_trained(model, sources.REWRITER_ADAPTER)
    for text in ["nobody gives a [shit] about your new logo.", "which [idiot] left the gate open all night?"]:
        ids = tokenizer(as_prompt(text), return_tensors="pt")
        (expected,) = model.generate(**ids, num_beams=5, length_penalty=0.0, max_new_tokens=40)
        served = LocalRewriter(runtime).propose(text, ENGLISH)[0]
        assert served == tokenizer.decode(expected, skip_special_tokens=True)
