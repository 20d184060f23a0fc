import hashlib
import json
import re
import subprocess
import sys

import jsonschema
import pytest

from inference.pictures.encode import as_jpeg
from memedetox import Moderator, SetupError
from memedetox.inputs.samples import mountains
from moderation.policy.rules import Policy
from tests.support import HARMLESS, HATEFUL, RUDE, free_port, memedetox, post, rude_meme

HOSTILE = '../../<script>alert("x")</script>'


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def moderated(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moderate")
    (folder / "memes").mkdir()
    (folder / "memes" / "rude.JPG").write_bytes(rude_meme())
    (folder / "memes" / "notes.txt").write_text("not a picture")
    (folder / "hills.jpg").write_bytes(as_jpeg(mountains()))
    posts = [
        post(HOSTILE, f"{RUDE} <img src=x>", media=[{"url": "hills.jpg"}]),
        b"",
        b"{broken",
        post("lost", media=[{"url": "gone.jpg"}]),
        post("hateful", HATEFUL),
    ]
    (folder / "posts.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(posts))
    done = memedetox("moderate", "memes", "posts.jsonl", "./hills.jpg", "--out", "out", cwd=folder)
    assert done.returncode == 0 and "skipped memes/notes.txt" in done.stderr, done.stderr
    return lines(done.stdout), folder / "out"


def test_moderate_prints_one_verdict_for_each_input_in_order(moderated):
    verdicts, out = moderated
    assert [(verdict["id"], verdict["action"]) for verdict in verdicts] == [
        ("memes/rude.JPG", "detox"),
        (HOSTILE, "detox"),
        (None, "error"),
        ("lost", "error"),
        ("hateful", "block"),
        ("./hills.jpg", "allow"),
    ]
    assert lines((out / "verdicts.jsonl").read_text()) == verdicts


def test_every_detox_verdict_has_a_cleaned_record_with_its_pictures_on_disk(moderated):
    verdicts, out = moderated
    cleaned = lines((out / "cleaned.jsonl").read_text())
    assert [record["decision_id"] for record in cleaned] == [verdict["decision_id"] for verdict in verdicts[:2]]
    for (media,) in (record["media"] for record in cleaned):
        assert "data" not in media and hashlib.sha256((out / media["url"]).read_bytes()).hexdigest() == media["sha256"]
    assert not re.search("idiot|shit", json.dumps(cleaned), re.IGNORECASE)


def test_the_report_stands_alone_covers_flagged_pictures_and_escapes_posts(moderated):
    page = (moderated[1] / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;img src=x&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    assert re.findall("<details( open)?>", page) == ["", "", " open"]
    assert "<mark>IDIOT</mark>" in page and "<mark>shit</mark>" in page


def test_the_schemas_describe_what_is_published(moderated):
    schemas = json.loads(memedetox("schema").stdout)
    for verdict in moderated[0]:
        jsonschema.validate(verdict, schemas["verdict"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(moderated[0][0] | {"class": "other"}, schemas["verdict"])


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["moderate", "nowhere.jpg"], {}, "nowhere.jpg does not exist"),
        (["moderate", __file__], {"policy": "strict"}, "Shipped policies: default, detox-all"),
        (["moderate", __file__], {"device": "gpu"}, "MEMEDETOX_DEVICE"),
        (["moderate", __file__], {"bundle": "nowhere"}, "No bundle in nowhere"),
    ],
)
def test_a_mistake_gets_one_line_and_no_traceback(arguments, settings, cause):
    done = memedetox(*arguments, **settings)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_demo_cleans_the_weapon_and_ends_with_allowed_and_refused_posts(bundle, tmp_path):
    done = memedetox("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "demo-output" / "report.html").read_text(encoding="utf-8")
    assert {"allow", "cleaned", "block", "error"} <= set(re.findall(r'class="badge (\w+)"', page))
    assert 'alt="Heat map"' in page and "rude-caption" in done.stdout
    cleaned = {each["id"]: each for each in lines((tmp_path / "demo-output" / "cleaned.jsonl").read_text())}
    assert cleaned["weapon"]["status"] == "cleaned" and cleaned["weapon"]["edits"][0]["kind"] == "blur"
    assert lines((tmp_path / "demo-output" / "worker.log").read_text())[-1]["event"] == "stopping"


def test_the_demo_takes_a_picture_larger_than_its_broker_keeps(bundle, tmp_path):
    (tmp_path / "mine").mkdir()
    for name, padding in (("a.jpg", 0), ("b.jpg", 6 * 10**6), ("c.jpg", 0)):
        (tmp_path / "mine" / name).write_bytes(as_jpeg(mountains()) + bytes(padding))
    assert memedetox("demo", "mine", cwd=tmp_path).returncode == 0
    verdicts = lines((tmp_path / "demo-output" / "verdicts.jsonl").read_text())
    assert [(v["action"], v["source"] is None) for v in verdicts] == [
        ("allow", False),
        ("allow", True),
        ("allow", False),
    ]


def test_the_python_api(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEDETOX_MEDIA_SOURCES", tmp_path.as_uri())
    moderator = Moderator()
    posts = [{"id": 1, "media": [{"data": rude_meme()}]}, {"id": 2, "text": HARMLESS}, {"id": 3}]
    rude, harmless, empty = moderator.moderate_many(posts)
    assert (rude.cleaned.status, harmless.verdict.action, empty.verdict.error.code) == (
        "cleaned",
        "allow",
        "empty_post",
    )
    again = moderator.moderate(posts[0], detox=False)
    assert (again.verdict.decision_id, again.cleaned) == (rude.verdict.decision_id, None)
    (tmp_path / "large.jpg").write_bytes(as_jpeg(mountains()).ljust(20 * 2**20, b"\0"))
    error = moderator.moderate({"id": 4, "media": [{"url": (tmp_path / "large.jpg").as_uri()}] * 4}).verdict.error
    assert (error.code, error.media) == ("image_too_large", 3)
    with pytest.raises(SetupError):
        Moderator(policy="strict")


def test_serving_never_imports_pytorch(bundle):
    script = f"""
import sys, memedetox.cli, streams.worker
assert memedetox.Moderator().moderate({{"id": "p", "text": {RUDE!r}}}).cleaned.status == "cleaned"
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_doctor_checks_each_graph_and_fails_on_an_absent_broker(bundle):
    done = memedetox("doctor", device="cpu", brokers=f"127.0.0.1:{free_port()}")
    graphs = {line.split()[1]: line.split() for line in done.stdout.splitlines() if "nodes:" in line}
    assert graphs.keys() == {name.partition(".")[0] for name in bundle.manifest.checksums if name.endswith(".onnx")}
    assert {line[0] for line in graphs.values()} == {"ok"} and graphs["clip-picture"][2] == "int8"
    assert 0 < float(graphs["clip-picture"][4]) < 0.1
    assert done.returncode == 1 and "FAIL  No Kafka broker answers" in done.stdout


@pytest.mark.long
def test_bench_writes_its_figures_and_its_plot(bundle, tmp_path):
    done = memedetox("bench", "--posts", 2, "--no-baseline", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    figures = json.loads((tmp_path / "bench.json").read_text())
    assert figures["runs"]["texts through Kafka"]["posts"] == 50 and len(figures["sweep"]) == 4
    assert figures["stage_ms_a_meme"].keys() >= {"decode", "ocr", "encode_picture", "encode_text"}
    assert "p99" in (tmp_path / "sweep.svg").read_text()


def test_explain_says_how_todays_verdict_differs_from_a_stored_one(tmp_path):
    lines = f"{post('rude', RUDE).decode()}\n{post('fine', HARMLESS).decode()}\n"
    (tmp_path / "posts.jsonl").write_text(lines)
    (tmp_path / "verdicts.jsonl").write_text(memedetox("moderate", "-", stdin=lines).stdout)
    (tmp_path / "strict.yaml").write_text(
        Policy.path_of("default").read_text().replace("action: detox", "action: block")
    )
    for inputs in (["posts.jsonl", "verdicts.jsonl"], ["verdicts.jsonl"]):
        done = memedetox("explain", *inputs, cwd=tmp_path, policy="strict.yaml")
        rude, fine = (json.loads(line)["differences"] for line in done.stdout.splitlines())
        assert rude[0] == "It was detox, by abuse. Today it would be block, by abuse" and "policy" in rude[1]
        assert fine == [] and "differs for 1" in done.stderr
