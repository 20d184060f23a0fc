"""One real server, used through each API's own client and through a browser."""

import base64
import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import openai
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from playwright.sync_api import expect, sync_playwright

from inference import limits
from memedetox.pages.report import Case
from memedetox.pages.results_folder import ResultsFolder
from memedetox.web.moderations import CATEGORIES
from memedetox.web.perspective import ATTRIBUTES
from moderation.policy.rules import Policy
from moderation.posts.reading import read_post
from tests.servers.front_door import KEY, front_door
from tests.support import HARMLESS, HATEFUL, RUDE, THREAT, get, memedetox, need, post, rude_meme, wait_until

ANALYZE = "/v1alpha1/comments:analyze"


@pytest.fixture(scope="module")
def server(tmp_path_factory, bundle):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "policy.yaml").write_text(Policy.path_of("default").read_text())
    with front_door(folder, policy=folder / "policy.yaml", http_queue=4, repost_cache_mb=0) as running:
        running.policy = folder / "policy.yaml"
        yield running


@pytest.fixture(scope="module")
def moderations(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0).moderations


@pytest.fixture(scope="module")
def analyze(server):
    client = discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=KEY,
        discoveryServiceUrl=f"{server.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    )
    return lambda text, attributes, **more: (
        client.comments().analyze(body={"comment": {"text": text}, "requestedAttributes": attributes} | more).execute()
    )


@pytest.fixture(scope="module")
def page():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    chromium = need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        expect.set_options(timeout=120_000)
        yield browser.new_page(viewport={"width": 360, "height": 740})


def test_an_upload_is_cleaned_unless_the_request_says_not_to(server):
    form = {"files": {"file": ("meme.jpg", rude_meme())}, "data": {"id": "m", "metadata": '{"board": "ops"}'}}
    answer = server.client.post("/v1/posts", **form).json()
    assert (answer["verdict"]["id"], answer["verdict"]["metadata"]) == ("m", {"board": "ops"})
    assert base64.b64decode(answer["cleaned"]["media"][0]["data"]).startswith(b"\xff\xd8")
    judged = server.client.post("/v1/posts?detox=false", json={"text": RUDE}).json()
    assert (judged["verdict"]["action"], judged["cleaned"]) == ("detox", None)


def test_openais_client_gets_a_result_for_each_text(moderations):
    harmless, threat, swearing, empty = moderations.create(input=[HARMLESS, THREAT, "Fuck yes, we won!", ""]).results
    assert [each.flagged for each in (harmless, threat, swearing, empty)] == [False, True, True, False]
    assert threat.categories.violence and threat.category_scores.harassment_threatening > 0.5
    assert not swearing.categories.harassment
    applied = threat.category_applied_input_types.model_dump(by_alias=True)
    assert applied == {name: ["text"] if scores else [] for name, scores in CATEGORIES.items()}


def test_openais_client_sends_a_meme_and_gets_its_own_errors(moderations, server):
    def picture(url):
        return [{"type": "text", "text": HARMLESS}, {"type": "image_url", "image_url": {"url": url}}]

    (meme,) = moderations.create(
        input=picture(f"data:image/jpeg;base64,{base64.b64encode(rude_meme()).decode()}")
    ).results
    assert meme.flagged and meme.categories.harassment
    with pytest.raises(openai.BadRequestError) as refused:
        moderations.create(input=picture(f"{server.url}/metrics"))
    assert (refused.value.code, refused.value.param) == ("media_forbidden", "input")
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="wrong").moderations.create(input=HARMLESS)


def test_googles_client_gets_every_attribute_with_spans_in_utf_16(analyze):
    text = f"We had a lovely picnic 😀😀 today. {THREAT}"
    answer = analyze(text, {name: {} for name in ATTRIBUTES}, spanAnnotations=True, clientToken="t", doNotStore=True)
    summary = {name: each["summaryScore"]["value"] for name, each in answer["attributeScores"].items()}
    assert summary.keys() == ATTRIBUTES.keys() and (answer["clientToken"], answer["languages"]) == ("t", ["en"])
    assert summary["SEVERE_TOXICITY"] == max(summary["THREAT"], summary["IDENTITY_ATTACK"]) > 0.5
    first, *_, last = answer["attributeScores"]["THREAT"]["spanScores"]
    units = text.encode("utf-16-le")
    assert units[2 * last["begin"] : 2 * last["end"]].decode("utf-16-le") == "I am coming to hurt you."
    assert first["score"]["value"] < 0.5 < last["score"]["value"]


def test_an_attribute_below_its_threshold_is_left_out(analyze):
    wanted = {"PROFANITY": {"scoreThreshold": 0.5}, "THREAT": {"score_threshold": 0.5}}
    assert analyze(RUDE, wanted, languages=["en-GB"])["attributeScores"].keys() == {"PROFANITY"}


@pytest.mark.parametrize(
    ("text", "attribute", "more", "message", "kind"),
    [
        (HARMLESS, "SPAM", {}, "Unknown requested attribute: SPAM", "INVALID_REQUEST"),
        ("", "THREAT", {}, "Comment must be non-empty.", "COMMENT_EMPTY"),
        ("a" * 20_001, "THREAT", {}, "Comment text too long.", "COMMENT_TOO_LONG"),
        (HARMLESS, None, {}, "Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES"),
        (HARMLESS, "THREAT", {"languages": ["fi"]}, "languages: fi", "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
    ],
    ids=range(5),
)
def test_googles_client_gets_perspectives_errors(analyze, text, attribute, more, message, kind):
    with pytest.raises(HttpError) as refused:
        analyze(text, {attribute: {}} if attribute else {}, **more)
    assert refused.value.status_code == 400 and message in refused.value.reason
    assert refused.value.error_details[0]["errorType"] == kind


def test_keys_are_needed_and_never_logged(server):
    def status(path):
        return httpx.post(server.url + path, json={"text": HARMLESS}, trust_env=False).status_code

    assert [status(f"/v1/posts{query}") for query in ("", "?key=wröng", f"?key={KEY}")] == [401, 401, 200]
    assert [status(f"{ANALYZE}{query}") for query in ("", "?key=wrong")] == [403, 400]
    written = server.log.read_text() + get(server.port, "/metrics")[1]
    assert KEY not in written and "lovely" not in written


def test_another_address_needs_keys_or_leave_to_do_without():
    done = memedetox("serve", http_host="0.0.0.0")
    assert done.returncode == 2 and "MEMEDETOX_API_KEYS" in done.stderr


def test_a_body_past_the_limit_is_refused_before_it_has_arrived(server):
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        head = f"POST /v1/posts?key={KEY} HTTP/1.1\r\nHost: x\r\nContent-Length: {limits.POST_BYTES + 1}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    unsized = server.client.post(ANALYZE, content=(b" " * 2**16 for _ in range(32)))
    assert unsized.status_code == 400 and "bytes" in unsized.json()["error"]["message"]


def test_schemathesis_finds_no_500_and_no_undocumented_answer(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "25", "--seed", "1", "--phases", "coverage,fuzzing"]
    options += [
        "--header",
        f"Authorization: Bearer {KEY}",
        "--request-timeout",
        "120",
        "--suppress-health-check",
        "all",
    ]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]


def test_the_page_by_keyboard_on_a_phone_keeps_markup_as_text_and_covers_the_original(server, page):
    markup = "<img src=x onerror=\"document.title='taken'\">"
    page.goto(server.url)
    page.get_by_label("Text").fill(f"{markup} {RUDE}")
    page.get_by_label("Pictures").set_input_files({"name": "m.jpg", "mimeType": "image/jpeg", "buffer": rude_meme()})
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("The cleaned picture")).to_be_visible()
    expect(page.get_by_alt_text("The original picture")).to_be_hidden()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("The original picture")).to_be_visible()
    expect(page.locator("details")).to_contain_text(markup)
    assert page.locator("img").count() == 2 and "taken" not in page.title()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_report_filters_by_action_and_rule(page, service, tmp_path):
    results = ResultsFolder(tmp_path)
    for name, text in {"a": HARMLESS, "b": HATEFUL, "c": RUDE}.items():
        results.add(Case.of(service.moderate(read_post(post(name, text)))))
    page.goto(results.write_report().as_uri())
    shown = page.locator("article:visible h2 bdi")
    page.get_by_label("Action").select_option("allow")
    expect(shown).to_have_text(["a"])
    page.get_by_label("Action").select_option("")
    page.get_by_label("Rule").select_option("abuse")
    expect(shown).to_have_text(["c"])


def test_the_policy_reloads(server):
    rule = "  - {name: walks, score: words.walks, at_least: 1, action: review}\nwords: {walks: {terms: [stroll]}}\n"
    server.policy.write_text(server.policy.read_text() + rule)
    wait_until(lambda: server.client.post("/v1/posts", json={"text": "A stroll"}).json()["verdict"]["rule"], "the rule")


def test_a_full_queue_answers_429_and_spares_texts_and_sigterm_drains(server):
    """It comes last, since it stops the server."""
    album = post("album", None, *[rude_meme()] * 3)

    def long_in_hand():
        return float(get(server.port, "/metrics")[1].partition('http_in_hand{queue="long"} ')[2].split()[0])

    with ThreadPoolExecutor(4) as threads:
        albums = [threads.submit(server.client.post, "/v1/posts?detox=false", content=album) for _ in range(4)]
        wait_until(lambda: long_in_hand() == 4, "a full queue")
        refused = server.client.post("/v1/posts", content=album)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert server.client.post("/v1/posts", json={"text": HARMLESS}).status_code == 200
        server.process.send_signal(signal.SIGTERM)
        assert [each.result().json()["verdict"]["action"] for each in albums] == ["detox"] * 4
    assert server.process.wait(60) == 0
    assert {json.loads(line)["level"] for line in server.log.read_text().splitlines()} <= {"info", "warning"}
