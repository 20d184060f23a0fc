"""An operator's path: train, export, serve, evaluate. The backbones are tiny and untrained, the code real."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, CLIPConfig, CLIPImageProcessor, CLIPModel
from typer.testing import CliRunner

from exporters.build import build_bundle
from exporters.hub import TEXT_ENCODER, pretrained
from exporters.modules.backbones import load_backbone
from exporters.parts import clip_text, picture, prompts
from exporters.plan import Plan
from inference.detectors.clip import clip_ids
from inference.detectors.models import Models
from inference.detox.heat import HeatMaps
from inference.errors import SetupError
from inference.lettering.memes import captioned
from inference.runtime.bundle import Target
from inference.runtime.device import Runtime
from memedetox.cli import app
from memedetox.inputs.samples import cat
from moderation.posts.reading import Content
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.servers.stand_ins import LanguageModel
from tests.servers.web import web_server
from tests.support import examine, examine_all, saved
from training.datasets.layouts import read_dataset
from training.heads import features

pytestmark = pytest.mark.long
CPU = Target.of("cpu")
COLOURS = {"benign": (40, 200, 40), "satirical": (40, 40, 200), "hateful": (200, 40, 40)}
HEADS = {
    "harm": [],
    "frozen": ["--architecture", "memedetoxnet", "--rename", "satirical=hateful"],
    "tuned": ["--architecture", "memedetoxnet", "--tuned-blocks", "1", "--rename", "satirical=hateful"],
    "channels": ["--architecture", "hate-me-not", "--rename", "satirical=hateful"],
}


def swatch(label, seed):
    return Image.fromarray(
        (COLOURS[label] + np.random.default_rng(seed).integers(-30, 30, (32, 32, 3))).astype("uint8")
    )


def run(folder, *arguments, **variables):
    result = CliRunner().invoke(app, list(map(str, arguments)), env={"MEMEDETOX_CACHE_DIR": str(folder)} | variables)
    assert result.exit_code == 0, result.exception
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")
    torch.manual_seed(0)
    config = {
        "embed_dim": 32,
        "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 64, "layers": 2},
        "text_cfg": {"context_length": 24, "width": 32, "heads": 2, "layers": 1},
    }
    (folder / "clip").mkdir()
    (folder / "clip" / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.CLIP(**config).state_dict(), folder / "clip" / "open_clip_model.safetensors")
    rows = ["image,text,label,split"]
    for number, label in enumerate(list(COLOURS) * 60):
        swatch(label, number).save(folder / f"{number}.png")
        rows.append(
            f"{number}.png,{'ye rang accha hai' if number % 2 else ''},{label},{'train' if number < 150 else 'test'}"
        )
    (folder / "posts.csv").write_text("\n".join(rows))
    return folder


def train(folder, name, out, *options):
    backbone = f"open_clip:local-dir:{folder / 'clip'}"
    run(folder, "train", folder / "posts.csv", "--backbone", backbone, "--name", name, "--out", folder / out, *options)
    return folder / out


@pytest.fixture(scope="module")
def heads(folder):
    files = {"stop-words": "ye\nhai", "dictionary": "रंग\tcolour\nachha\tgood", "vectors": "2 3\ngood 1 2 3\nodd 0 0 0"}
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    word_files = [part for name in files for part in (f"--{name}", folder / name)]
    return {
        name: train(folder, name, name, *options, *(word_files if name == "channels" else []))
        for name, options in HEADS.items()
    }


@pytest.fixture(scope="module")
def runtime(folder, heads, bundle):
    return Runtime(
        build_bundle(folder / "bundle", CPU, folder, heads=list(heads.values()), donor=bundle.folder),
        ModerationSettings(),
    )


@pytest.fixture(scope="module")
def models(runtime):
    return Models(runtime)


@pytest.fixture(scope="module")
def service(runtime, models):
    return ModerationService(models, ModerationSettings())


def test_every_architecture_is_served_and_has_learnt(service):
    judged = examine_all(service, [Content(pictures=(saved(swatch(label, 999)),)) for label in COLOURS])
    assert [judgement.post_class for judgement in judged] == list(COLOURS)
    for score in ("harm", "custom.frozen", "custom.tuned", "custom.channels"):
        assert [judgement.scores[score] > 0.5 for judgement in judged] == [False, True, True], score


def test_a_head_keeps_its_text_encoder_while_threads_use_it_and_the_policy_is_reloaded(service, runtime, monkeypatch):
    posts = [Content(pictures=(saved(swatch(label, 7)),)) for label in COLOURS]
    expected, loaded, load = [each.scores for each in examine_all(service, posts)], [], runtime.graph
    monkeypatch.setattr(runtime, "graph", lambda name: loaded.append(name) or load(name))

    def judged(post):
        service.set_policy(service.rulebook.policy)
        return examine(service, post).scores

    with ThreadPoolExecutor(9) as threads:
        assert list(threads.map(judged, posts * 3)) == expected * 3
    assert loaded == []


def test_text_alone_does_not_replace_harm_unless_it_is_asked_to(folder):
    rows = [f"{word} number {n},{label}" for n in range(20) for label, word in enumerate(["hello", "buy now"])]
    (folder / "texts.csv").write_text("\n".join(["text,label", *rows]))
    arguments = ["train", f"{folder}/texts.csv", "--out", f"{folder}/texts", "--architecture", "hate-me-not"]
    arguments += ["--epochs", "1", "--backbone", f"open_clip:local-dir:{folder / 'clip'}"]
    refusal = CliRunner().invoke(app, arguments).exception
    assert isinstance(refusal, SetupError) and "--name" in str(refusal) and not (folder / "texts").exists()
    run(folder, *arguments, "--name", "harm")
    assert json.loads((folder / "texts" / "head.json").read_text())["spec"]["name"] == "harm"


def test_captions_are_read_again_when_the_reading_changes(tmp_path, monkeypatch):
    captioned(cat(), "there would be snacks").save(tmp_path / "a.png")
    (tmp_path / "posts.csv").write_text("image,label\na.png,0")
    with_hindi = tmp_path / "tesseract"
    with_hindi.write_text("#!/bin/sh\necho hin")
    with_hindi.chmod(0o755)

    def readings(tesseract="absent"):
        settings = ModerationSettings(cache_dir=tmp_path, tesseract=tesseract)
        captions = features.Features(None, settings).captions(read_dataset(tmp_path / "posts.csv"))
        assert captions == ["THERE WOULD BE SNACKS"]
        return len(list(tmp_path.glob("features/*/*.npy")))

    assert [readings(), readings(), readings(str(with_hindi))] == [1, 1, 2]
    checksum = features.checksum
    for count, changed in enumerate([features.sources.ocr_models()["ocr-recognise"].name, "reader.py"], start=3):
        monkeypatch.setattr(features, "checksum", lambda path, name=changed: checksum(path) + "!" * (path.name == name))
        assert readings() == count


def test_a_backbone_with_no_attribution_graph_is_explained_by_occlusion(runtime, models):
    pixels = np.array(swatch("benign", 0))
    pixels[:6, :6] = np.asarray(swatch("hateful", 0))[:6, :6]
    with_red, without = models.clip.model.run([pixels, np.asarray(swatch("benign", 0))])
    assert HeatMaps(runtime, models.clip).of(pixels, with_red - without).argmax() == 0


def test_the_same_seed_gives_the_same_head(folder, heads):
    again = train(folder, "frozen", "again", *HEADS["frozen"])
    assert (again / "weights.safetensors").read_bytes() == (heads["frozen"] / "weights.safetensors").read_bytes()


def test_only_the_last_block_is_tuned(heads):
    tuned = {name for name in load_file(heads["tuned"] / "weights.safetensors") if ".encoder." in name}
    assert tuned and all(".resblocks.1." in name for name in tuned)


def test_hate_me_not_uses_the_word_files(heads):
    assert json.loads((heads["channels"] / "vocabulary.json").read_text())["ids"].keys() == {"colour", "good"}
    vectors = load_file(heads["channels"] / "weights.safetensors")["network.vectors.weight"]
    assert vectors[3].tolist() == pytest.approx([1, 2, 3], abs=0.3)


def test_heads_on_two_backbones_cannot_share_a_bundle(heads):
    with pytest.raises(SetupError, match="one backbone"):
        Plan.of(CPU, [heads["frozen"]])


def test_evaluate_measures_the_served_head(folder, service):
    arguments = ["evaluate", folder / "posts.csv", "--out", folder / "evaluation", "--compare", "fusion"]
    run(folder, *arguments, MEMEDETOX_BUNDLE=str(folder / "bundle"))
    evaluation = json.loads((folder / "evaluation" / "evaluation.json").read_text())
    auroc, (cross,) = evaluation["sets"][0]["figures"]["AUROC"], evaluation["tables"].values()
    assert (auroc["value"], auroc["n"]) == (1.0, 30)
    assert [figure["value"] for row in cross.values() for figure in row.values()] == [1.0]
    assert (folder / "evaluation" / "evaluation.html").read_text().count("data:image/svg+xml") == 2


def test_an_intmeme_head_learns_what_only_the_interpretations_tell_and_is_served(folder, heads, bundle):
    """Every picture is alike, and a stand-in interpreter knows each one's label by its width."""
    rows = ["image,text,label,split"]
    for number in range(80):
        Image.new("RGB", (40 + number, 40), "grey").save(folder / f"grey{number}.png")
        rows.append(f"grey{number}.png,hello,{number % 2},{'train' if number < 60 else 'test'}")
    (folder / "grey.csv").write_text("\n".join(rows))

    class Knowing(LanguageModel):
        def about(self, picture):
            return "It insults a neighbour." if Image.open(io.BytesIO(picture)).width % 2 else "It praises a garden."

    with web_server(model := Knowing()) as server:
        variables = {"MEMEDETOX_INTERPRETER_URL": server.url, "MEMEDETOX_INTERPRETER_MODEL": "knowing"}
        options = ["--architecture", "intmeme", "--backbone", f"open_clip:local-dir:{folder / 'clip'}", "--most", 50]
        run(folder, "train", folder / "grey.csv", *options, "--out", folder / "intmeme", **variables)
        assert len(model.asked) == 2 * 50
        own = build_bundle(
            folder / "opinions", CPU, folder, heads=[heads["harm"], folder / "intmeme"], donor=bundle.folder
        )
        variables["MEMEDETOX_BUNDLE"] = str(own.folder)
        run(folder, "evaluate", "interpreter", folder / "grey.csv", "--most", 50, "--out", folder / "e", **variables)
        assert len(model.asked) == 2 * 70
        explained = run(
            folder, "explain", folder / "grey78.png", folder / "grey79.png", "--out", folder / "e", **variables
        )

    assert own.manifest.heads[1].interpreter.startswith("knowing@")
    ablation, escalation = json.loads((folder / "e" / "evaluation.json").read_text())["tables"].values()
    assert [row["AUROC"]["value"] for row in ablation.values()] == [0.5, 1, 1, 0.5]
    assert [escalation[share]["AUROC"]["value"] for share in ("0%", "100%")] == [0.5, 1]
    harmless, harmful = (json.loads(line)["media"][0]["interpretation"] for line in explained.stdout.splitlines())
    assert harmless["score"] < 0.5 < harmful["score"] and harmful["weights"][0]["word"] == "insults"


def test_open_clips_tokenizer_is_reproduced_without_it(folder):
    backbone = load_backbone(f"open_clip:local-dir:{folder / 'clip'}")
    texts = ["A photo of 12 cats, isn't it?", "café नमस्ते", "long " * 40]
    assert clip_ids(texts, backbone.tokenizer, backbone.spec).tolist() == open_clip.tokenize(texts, 24).tolist()


def test_a_transformers_clip_in_a_folder_is_exported(tmp_path):
    tokenizer = pretrained(AutoTokenizer, TEXT_ENCODER)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = small | {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 2}
    config = CLIPConfig(text_config=text, vision_config=small | {"image_size": 32, "patch_size": 8}, projection_dim=8)
    for part in (CLIPModel(config), CLIPImageProcessor(), tokenizer):
        part.save_pretrained(tmp_path / "clip")
    picture.write(tmp_path, str(tmp_path / "clip"), None, ["int8"])
    clip_text.write(tmp_path, str(tmp_path / "clip"), None)
    prompts.write(tmp_path, str(tmp_path / "clip"), None, {"weapon": ["a gun"]})
    assert {path.name for path in tmp_path.glob("*.onnx")} == {"clip-picture.int8.onnx", "clip-text.onnx"}
    assert np.load(tmp_path / "prompts.npz")["weapon"].shape == (1, 8)
