"""Conditions, lists and the breaker."""

import hashlib
import io
import json
import random

import pytest
from PIL import ExifTags, Image, ImageOps

from inference.errors import SetupError
from inference.lettering.memes import captioned, with_bar
from inference.pictures.encode import as_jpeg
from inference.pictures.pdq import pdq
from memedetox.inputs.samples import cat, mountains, pistol
from moderation.policy.breaker import Breaker
from moderation.policy.deciding import Decision
from moderation.policy.hash_lists import HashList
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Policy
from moderation.policy.schema import BreakerLimits
from moderation.policy.whole_post import Facts, decide
from moderation.posts.reading import Content, ReceivedPost
from tests.support import HARMLESS, RUDE, clean, examine_all, memedetox, picture_facts, saved

HASH = hashlib.sha256(b"a").hexdigest()
DEFAULT = Policy.path_of("default").read_text()


def policy(folder, text):
    (folder / "policy.yaml").write_text(text)
    return Policy.load(str(folder / "policy.yaml"))


def listed(folder, text):
    (folder / "list.txt").write_text(text, encoding="utf-8")
    return HashList([folder / "list.txt"])


def degraded(image):
    return saved(image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS), "JPEG", quality=50)


@pytest.mark.parametrize(
    ("metadata", "applies"),
    [
        ({"market": "no", "board": {"id": "010"}}, True),
        ({"market": ["SE", "DE"], "board": {"id": 7}, "trusted": False}, True),
        ({"market": "no", "board": {"id": 7}, "trusted": True}, False),
        ({"market": False, "board": {"id": 7}}, False),
        ({"market": "no", "board": 7}, False),
        ({}, False),
    ],
)
def test_conditions_on_metadata(tmp_path, metadata, applies):
    conditions = "when: {market: [NO, DE], board.id: [010, 7]}, unless: {trusted: true}"
    rules = policy(
        tmp_path, f"version: 1\nname: p\nrules: [{{name: r, score: abuse, at_least: 0, action: block, {conditions}}}]"
    )
    assert rules.for_post(metadata).decide({"abuse": 0.5}).action == ("block" if applies else "allow")


@pytest.mark.parametrize(
    "text",
    [
        HASH,
        f"pdq {HASH}",
        f"\ufeffPDQ\t{HASH.upper()}\r\n\r\n",
        f"hash,quality,file\n{HASH},100,a.jpg\n,,\n",
        f'Our list\n# note\n"pdq";"{HASH}"',
    ],
)
def test_a_list_as_people_save_it(tmp_path, text):
    assert listed(tmp_path, text).has_look([HASH])


@pytest.mark.parametrize("line", [f"pdq {HASH[:-1]}", f"{HASH}0", f"md5 {HASH[:32]}", "see above"])
def test_a_wrong_line_is_named(tmp_path, line):
    with pytest.raises(SetupError, match="line 2"):
        listed(tmp_path, f"{HASH}\n{line}")


@pytest.mark.parametrize(
    "text", ["<html>\n<body>Access denied</body>\n</html>", "<h1>404</h1>", f"md5\n{HASH[:32]}", "# ours\nhash,quality"]
)
def test_a_file_of_something_else_is_refused_by_name(tmp_path, text):
    with pytest.raises(SetupError, match=r"list\.txt"):
        listed(tmp_path, text)


@pytest.mark.parametrize("text", ["", "\ufeff\r\n", "# Nothing yet\n\n"])
def test_a_new_list_is_empty(tmp_path, text):
    assert not listed(tmp_path, text).has_look([HASH])


def test_a_pdq_matches_within_31_bits_and_a_sha256_only_whole(tmp_path):
    generator = random.Random(0)
    others = "".join(f"pdq {generator.randbytes(32).hex()}\n" for _ in range(70_000))
    hashes = listed(tmp_path, f"{others}pdq {HASH}\nsha256 {'ab' * 31}00")
    for bits in (0, 31, 32):
        # The index's worst case: two bits in each of its pieces but one.
        evenly = [[(start + 8 * step) % 256 for step in range(bits)] for start in range(0, 256, 16)]
        for places in (range(bits), range(256 - bits, 256), generator.sample(range(256), bits), *evenly):
            near = f"{int(HASH, 16) ^ sum(1 << place for place in places):064x}"
            assert hashes.has_look([near]) == (bits <= 31)
    assert hashes.has_file("ab" * 31 + "00") and not hashes.has_file(HASH) and not hashes.has_look(["ab" * 32])


def test_listed_memes_match_after_halving_and_jpeg_50_and_no_everyday_photo_does(data, tmp_path):
    memes = [Image.open(path).convert("RGB") for path in sorted((data / "memes/hinglish/img").iterdir())[:200]]
    hashes = listed(tmp_path, "\n".join(pdq(meme).hash for meme in memes))
    looks = [pdq(Image.open(io.BytesIO(degraded(meme)))) for meme in memes]
    assert sum(hashes.has_look(look.to_look_up) for look in looks) >= 0.95 * len(memes)
    assert not any(hashes.has_look(pdq(Image.open(p)).to_look_up) for p in (data / "pictures/everyday/img").iterdir())


DISGUISES = {
    **{turn.name: lambda image, turn=turn: image.transpose(turn) for turn in Image.Transpose},
    "letterbox": lambda image: ImageOps.expand(image, (0, 90), "black"),
    "pillarbox": lambda image: ImageOps.expand(image, (130, 0), "black"),
    "frame": lambda image: ImageOps.expand(image, 45, "crimson"),
    "one side": lambda image: ImageOps.expand(image, (0, 0, 150, 0), "white"),
    "uneven frame": lambda image: ImageOps.expand(image, (20, 70, 110, 0), "gold"),
    "frame in bars": lambda image: ImageOps.expand(ImageOps.expand(image, 30, "white"), (0, 90), "black"),
    "caption bar": lambda image: with_bar(image, "When you open the fridge for the third time tonight"),
    "mirrored, with bars": lambda image: ImageOps.expand(ImageOps.mirror(image), (0, 90), "black"),
}


def scene():
    image = mountains()
    image.paste(cat().resize((250, 190)), (60, 200))
    return image


def decided(folder, lists, listed_image, data):
    """What a picture that shows a weapon gets, with one hash listed."""
    (folder / "list.txt").write_text(f"{pdq(listed_image).hash},100,listed.jpg")
    look = pdq(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    rulebook = Rulebook.of(policy(folder, f"{DEFAULT}lists: {{{lists}: list.txt}}"))
    return decide(rulebook.policy, Facts(pictures=[picture_facts(rulebook, {"weapon": 1.0}, HASH, [look])])).rule


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_a_disguised_copy_matches_the_block_list_but_not_the_allow_list(tmp_path, disguise):
    copy = degraded(disguise(scene()))
    assert decided(tmp_path, "block", scene(), copy) == "block-list"
    assert decided(tmp_path, "allow", scene(), copy) == "weapon"
    assert decided(tmp_path, "block", disguise(pistol()), copy) == "weapon"


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_hash_of_the_stored_pixels_blocks_a_picture_that_exif_turns(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert decided(tmp_path, "block", scene(), saved(scene(), "JPEG", exif=exif)) == "block-list"


@pytest.mark.parametrize(("sides", "colour"), [(0, "white"), (50, "white"), (50, "black"), ((0, 80), "white")])
def test_a_listed_picture_with_a_margin_of_its_own(tmp_path, sides, colour):
    own = ImageOps.expand(scene(), (0, 70, 0, 0), "white")
    assert decided(tmp_path, "block", own, degraded(ImageOps.expand(own, sides, colour))) == "block-list"


def test_the_hash_command_lists_a_picture_without_its_margins_too(tmp_path):
    ImageOps.expand(scene(), 40, "white").save(tmp_path / "a.png")
    hashes = listed(tmp_path, memedetox("hash", tmp_path / "a.png").stdout)
    assert hashes.has_look(pdq(ImageOps.expand(scene(), (90, 120, 60, 200), "white")).to_look_up)


def test_listing_a_meme_does_not_block_its_template_under_another_caption_bar(tmp_path):
    with_bar(scene(), "When you open the fridge for the third time tonight").save(tmp_path / "a.png")
    hashes = listed(tmp_path, memedetox("hash", tmp_path / "a.png").stdout)
    assert not any(hashes.has_look(pdq(image).to_look_up) for image in (scene(), with_bar(scene(), "Monday")))


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 90), (300, 300)])
def test_a_plain_picture_of_any_shape_is_not_looked_up(size):
    assert pdq(Image.new("RGB", size, "red")).to_look_up == []


def test_lists_made_by_the_hash_command(service, service_with, tmp_path):
    armed = pistol().resize((1280, 960))
    captioned_armed = armed.copy()
    captioned_armed.paste(captioned(armed.resize((400, 300)), "you stupid idiot").crop((0, 0, 400, 50)), (440, 20))
    rude = as_jpeg(captioned(mountains(), "you stupid idiot"))
    banned = cat().rotate(20)
    pictures = {"block": [as_jpeg(banned), saved(Image.new("RGB", (99, 99), "red"))], "allow": [as_jpeg(armed), rude]}
    for kind, files in pictures.items():
        (tmp_path / kind).mkdir()
        for number, file in enumerate(files):
            (tmp_path / kind / f"{number}.jpg").write_bytes(file)
        (tmp_path / f"{kind}.txt").write_text(memedetox("hash", tmp_path / kind).stdout)
    own = service_with()
    own.set_policy(policy(tmp_path, DEFAULT + "lists: {block: block.txt, allow: [allow.txt]}"))
    assert own.rulebook.allowed.has_look([pdq(captioned_armed).hash])

    expected = {
        Content(pictures=(degraded(banned),)): Decision("block", "block-list"),
        Content(pictures=(saved(mountains(), "GIF", save_all=True, append_images=[banned]),)): Decision(
            "block", "block-list"
        ),
        Content(pictures=(saved(Image.new("RGB", (99, 99), "blue")),)): Decision("allow"),
        Content(HARMLESS, (degraded(armed),)): Decision("allow", "allow-list"),
        Content(pictures=(as_jpeg(captioned_armed),)): Decision("detox", "abuse"),
        Content(RUDE, (rude,)): Decision("detox", "abuse"),
    }
    judged = examine_all(own, list(expected))
    assert [each.decision for each in judged] == list(expected.values())
    assert clean(own, RUDE, rude).after.pictures[0].picture.data == rude
    assert service.rulebook.label != own.rulebook.label


def test_a_mirrored_copy_that_was_cached_before_there_was_a_list_is_blocked(service_with, tmp_path):
    banned, own = cat().rotate(20), service_with(repost_cache_mb=8)
    post = ReceivedPost(Content(pictures=(as_jpeg(ImageOps.mirror(banned)),)), "post")
    assert own.judge(post).verdict.action == "allow"
    (tmp_path / "block.txt").write_text(pdq(banned).hash)
    own.set_policy(policy(tmp_path, DEFAULT + "lists: {block: block.txt}"))
    assert own.judge(post).verdict.rule == "block-list"


def test_the_breaker_opens_on_a_leap_spares_listed_pictures_and_closes_again():
    breaker, limits = Breaker(), BreakerLimits(share=0.2, posts=50)
    block, allow, on_list = Decision("block", "hate"), Decision("allow"), Decision("block", "block-list")

    def guarded(decisions):
        return [breaker.guard(decision, limits) for decision in decisions]

    usual = ([block] + [allow] * 9) * 20
    assert guarded(usual) == usual
    assert guarded([block] * 30)[-20:] == [Decision("review", "breaker")] * 20
    assert guarded([on_list, allow]) == [on_list, allow]
    assert guarded([allow] * 50 + [block])[-1] == block and not breaker.is_open


def test_policy_diff_counts_each_past_verdict_once(tmp_path):
    def verdict(name, action, abuse, **fields):
        identity = {"id": name, "decision_id": name, "decided_at": "2026-12-25T10:00:00Z", "model": "m", "policy": "p"}
        return json.dumps(identity | {"action": action, "scores": {"hate": 0, "abuse": abuse}} | fields)

    kids = {"metadata": {"board": "kids"}}
    lines = [verdict("a", "allow", 0.4, **kids)] * 2 + [
        "",
        verdict("b", "allow", 0.4),
        verdict("c", "detox", 0.9),
        verdict("d", "error", 0),
    ]
    (tmp_path / "verdicts.jsonl").write_text("\n".join(lines))
    policy(tmp_path, DEFAULT + "  - {name: young, score: abuse, at_least: 0.3, action: review, when: {board: kids}}")
    output = memedetox("policy", "diff", tmp_path / "policy.yaml", tmp_path / "verdicts.jsonl").stdout
    (row,) = [line for line in output.splitlines() if "young" in line]
    assert "would change 1 of 3 verdicts" in output and "No verdict has the score harm" in output
    assert row.replace("│", " ").split() == ["allow", "review", "young", "1", "33.3%", "a"]
