"""Words judged together with a picture. A prompt's features stand in for a photo of a person."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from inference.detectors.base import Setup
from inference.detectors.context import HIGHEST, Context
from inference.detectors.subjects import SUBJECTS
from inference.lettering.memes import with_bar
from inference.pictures.encode import as_jpeg
from inference.running.results import scores_of
from memedetox.inputs.samples import cat, mountains, pistol
from moderation.posts.reading import Content, ReceivedPost
from tests.support import HARMLESS, HATEFUL, frame_of

VEILED = "See you at school tomorrow"


def moderate(service, text, *pictures):
    return service.moderate(ReceivedPost(Content(text, tuple(map(as_jpeg, pictures))), "post"))


def is_published(moderated):
    return moderated.verdict.action == "allow" or bool(
        moderated.cleaned and moderated.cleaned.record.status == "cleaned"
    )


def test_words_that_threaten_only_beside_a_gun_are_published_with_any_other_picture(service):
    armed, with_cat = moderate(service, VEILED, pistol()), moderate(service, VEILED, cat())
    assert not is_published(armed) and with_cat.verdict.action == "allow"
    assert armed.verdict.text_scores == with_cat.verdict.text_scores
    assert armed.verdict.media[0].scores["threat"] > 0.3 > 0.05 > with_cat.verdict.media[0].scores["threat"]


def test_a_gun_with_harmless_words_is_still_cleaned(service):
    moderated = moderate(service, "Found this antique at the flea market, any idea how old it is?", pistol())
    assert moderated.cleaned.record.status == "cleaned"


def test_the_cache_keeps_a_picture_and_its_text_together(service, service_with):
    caching = service_with(repost_cache_mb=8)
    for text in (VEILED, HARMLESS, None, VEILED):
        assert moderate(caching, text, pistol()).verdict.scores == moderate(service, text, pistol()).verdict.scores


def test_an_attack_split_between_text_and_caption_is_found_and_laid_to_the_picture(service):
    meme = with_bar(mountains(), "do not belong here")
    assert moderate(service, "Muslims").verdict.action == "allow"
    assert moderate(service, "Those old chairs", meme).verdict.action == "allow"
    verdict = moderate(service, "Muslims", meme).verdict
    assert verdict.action in {"review", "block"} and (verdict.reasons[0].score, verdict.reasons[0].media) == ("hate", 0)


def test_what_the_text_says_alone_is_not_laid_to_the_picture(service):
    verdict = moderate(service, HATEFUL, cat()).verdict
    assert verdict.reasons[0].media is None and verdict.media[0].scores["hate"] < 0.1


@pytest.mark.parametrize(
    ("caption", "subject"), [("why are you not in the kitchen", "women"), ("we own all of the banks", "jewish")]
)
def test_a_trope_counts_beside_its_target_but_never_enough_to_block(models, service, caption, subject):
    (context,) = Context.build(Setup(models))
    prompt = next(each for each in SUBJECTS if each.name == subject).prompts[0]
    target, kitten = models.clip.texts([f"a photo of {prompt}.", "a photo of a cat."])

    def hate_beside(features):
        frame = frame_of(features, caption)
        return scores_of(context.detect(frame, service.runner.answer(list(context.requests(frame)))))["hate"]

    assert hate_beside(kitten) < 0.05
    assert 0.5 < hate_beside(target) <= HIGHEST
    assert service.rulebook.policy.decide({"hate": HIGHEST, "threat": HIGHEST}).action == "review"


def test_everyday_captions_score_the_same_whoever_is_pictured(models, service):
    captions = ["when the coffee finally kicks in", "happy birthday to my best friend", "me after passing my exam"]
    people = [number for number, each in enumerate(SUBJECTS) if each.moves == "hate"][:-2]
    (context,) = Context.build(Setup(models))
    assert np.max([context.if_shown(each)[people] for each in service.runner.encode(captions)]) < 0.05


def test_no_subject_is_named_in_what_is_published_or_passed_on(service):
    judged = service.judge(ReceivedPost(Content(VEILED, (as_jpeg(pistol()),)), "post"))
    sent = judged.verdict.encode().decode() + judged.readings.model_dump_json()
    assert [each.name for each in SUBJECTS if json.dumps(each.name) in sent] == ["weapon"]


def hooked_cross(ground, disc, ink, *, turn, dots):
    mark = Image.new("RGBA", (300, 300))
    for quarter in range(4):
        ImageDraw.Draw(mark).line([(150, 150), (150, 70), (245, 70)], ink, 32, joint="curve")
        if dots:
            ImageDraw.Draw(mark).ellipse((182, 102, 202, 122), ink)
        mark = mark.rotate(90) if quarter < 3 else mark.rotate(turn, Image.Resampling.BICUBIC)
    picture = Image.new("RGB", (640, 400), ground)
    ImageDraw.Draw(picture).ellipse((165, 45, 475, 355), disc)
    picture.paste(mark, (170, 50), mark)
    return picture


def test_a_nazi_flag_goes_to_review_and_a_temples_sign_does_not(service):
    flag = moderate(service, None, hooked_cross("#d00", "white", "black", turn=45, dots=False)).verdict
    temple = moderate(service, None, hooked_cross("gold", "lightyellow", "orangered", turn=0, dots=True)).verdict
    assert (flag.action, flag.rule) == ("review", "hate-symbol") and temple.action == "allow"
