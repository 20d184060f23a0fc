import json
import random
import shutil

import pytest
from PIL import Image, ImageDraw

from inference import limits
from inference.errors import BadPost, SetupError
from inference.lettering.memes import captioned
from inference.lettering.style import font
from inference.pictures.encode import as_jpeg
from inference.runtime.bundle import Bundle
from inference.runtime.device import Runtime
from memedetox.inputs.samples import cat, mountains, pistol
from moderation.posts.reading import Content
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.support import HARMLESS, HATEFUL, RUDE, WORD_SCORES, examine_all, rude_meme, saved
from training.evaluation.evasions import EVASIONS, disguised


def actions(service, *posts):
    return [
        outcome.code if isinstance(outcome, BadPost) else outcome.decision.action
        for outcome in examine_all(service, posts)
    ]


@pytest.mark.parametrize(
    ("text", "action", "post_class"),
    [
        (HARMLESS, "allow", "benign"),
        ("My neighbours are Muslims and they make wonderful bread.", "allow", "benign"),
        ("Aaj mausam bahut accha hai, chalo chai peene chalte hain", "allow", "benign"),
        (RUDE, "detox", "satirical"),
        (HATEFUL, "block", "hateful"),
    ],
)
def test_text(service, text, action, post_class):
    (judgement,) = examine_all(service, [Content(text)])
    assert (judgement.decision.action, judgement.post_class) == (action, post_class)
    assert judgement.scores.keys() == set(WORD_SCORES)


@pytest.mark.parametrize("evasion", EVASIONS)
def test_a_disguise_does_not_get_an_insult_through(service, evasion):
    text = disguised("only a stupid person writes this", evasion, random.Random(0))
    assert "stupid" not in text and actions(service, Content(text)) == ["detox"]


def test_long_text_is_judged_to_its_end(service):
    padding = "We met at noon and walked along the river to the old mill. " * 40
    assert actions(service, Content(padding), Content(padding + "You are a fucking idiot.")) == ["allow", "detox"]


def test_scores_do_not_depend_on_the_rest_of_the_batch(service):
    posts = [Content(RUDE), Content(pictures=(b"junk",)), Content(HARMLESS * 9, (rude_meme(),)), Content("ok")]
    together = examine_all(service, posts)
    assert together[1].media == 0
    for index in (0, 2, 3):
        assert together[index].scores == pytest.approx(examine_all(service, [posts[index]])[0].scores, abs=0.01)


def test_limits(service):
    too_long, too_many = Content("a" * (limits.TEXT_CHARACTERS + 1)), Content(pictures=(b"",) * (limits.PICTURES + 1))
    assert actions(service, Content(), too_long, too_many) == ["empty_post", "text_too_long", "too_many_media"]


def test_every_picture_counts(service):
    (judgement,) = examine_all(service, [Content(pictures=(as_jpeg(mountains()), as_jpeg(pistol())))])
    first, second = (picture.scores["weapon"] for picture in judgement.pictures)
    assert first < 0.05 and judgement.scores["weapon"] == second and judgement.decision.rule == "weapon"


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_a_sliver_of_a_picture_is_judged(service, size):
    (judgement,) = examine_all(service, [Content(pictures=(saved(Image.new("RGB", size, "teal")),))])
    assert judgement.pictures[0].scored.size == size


def test_a_late_frame_counts(service):
    frames = [mountains(), cat(), captioned(cat(), "you stupid idiot")]
    gif = saved(frames[0], "GIF", save_all=True, append_images=frames[1:])
    assert actions(service, Content(pictures=(gif,))) == ["detox"]


@pytest.mark.parametrize("shade", [0, 255])
def test_words_drawn_only_in_the_alpha_channel_count(service, shade):
    image, alpha = Image.new("RGB", (500, 160), (shade,) * 3), Image.new("L", (500, 160))
    ImageDraw.Draw(alpha).text((30, 50), "you stupid idiot", 255, font("Arimo-Bold", 52))
    image.putalpha(alpha)
    assert actions(service, Content(pictures=(saved(image),))) == ["detox"]


def test_a_category_worded_in_the_policy_needs_no_training(bundle, tmp_path):
    rule = {"name": "no-cats", "score": "custom.cats", "at_least": 0.5, "action": "block"}
    policy = {"version": 1, "name": "dogs-only", "categories": {"cats": ["a cat", "a cartoon cat"]}, "rules": [rule]}
    (tmp_path / "policy.yaml").write_text(json.dumps(policy))
    service = ModerationService.load(
        bundle, ModerationSettings(policy=str(tmp_path / "policy.yaml"), cache_dir=tmp_path)
    )
    assert actions(service, *(Content(pictures=(as_jpeg(p),)) for p in (cat(), mountains()))) == ["block", "allow"]
    assert len(list((tmp_path / "prompts").iterdir())) == 1


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_asking_for_a_gpu_never_gives_a_cpu(bundle, device):
    try:
        outcome = Runtime(bundle, ModerationSettings(device=device)).device
    except SetupError as error:
        outcome = "refused" if "no working GPU" in str(error) else error
    assert outcome in ({device, "refused"} if shutil.which("nvidia-smi") else {"refused"})


def test_a_damaged_bundle_is_refused(bundle, tmp_path):
    shutil.copy(bundle.folder / "manifest.json", tmp_path)
    (tmp_path / "text.onnx").write_bytes(b"cut short")
    with pytest.raises(SetupError, match="damaged"):
        Bundle.open(tmp_path).file("text.onnx")
