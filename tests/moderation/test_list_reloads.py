"""A failed download must not empty a list that is in use."""

import pytest

from inference.errors import SetupError
from moderation.policy.rules import Policy
from tests.servers.front_door import front_door
from tests.support import get, wait_until

POLICY = """version: 1
name: lists
lists: {block: [block.txt, more-blocked.txt], allow: allow.txt}
words: {own: {terms: [acme], file: [words.txt, more-words.txt]}}
rules: [{name: own, score: words.own, at_least: 1, action: block}]
"""
FILES = {
    "block.txt": "ab" * 32,
    "more-blocked.txt": "cd" * 32,
    "allow.txt": "ef" * 32,
    "words.txt": "zorblax\n<3\n[deleted]\n</s>",
    "more-words.txt": "quuxco",
}
FAILED_DOWNLOADS = [
    "",
    "\ufeff \r\n,,\n",
    "<!DOCTYPE html>\n<title>Sign in</title>",
    "<html>\n<head><title>502 Bad Gateway</title></head>\n</html>",
    "<h1>Back soon</h1>",
    '<?xml version="1.0"?>\n<Error><Code>NoSuchKey</Code></Error>',
    "<Error>\n<Code>\nNoSuchKey\n</Code>\n</Error>",
    '{"message": "Bad credentials"}',
    '{\n  "message": "Bad credentials"\n}',
    "[]",
    "404: Not Found",
    "Too Many Requests",
]


@pytest.fixture
def path(tmp_path):
    for name, text in (FILES | {"policy.yaml": POLICY}).items():
        (tmp_path / name).write_text(text)
    return tmp_path / "policy.yaml"


def reload(service, path, name, text):
    path.with_name(name).write_text(text, encoding="utf-8")
    service.set_policy(Policy.load(str(path)))


@pytest.mark.parametrize("name", FILES)
def test_a_list_that_loses_its_entries_is_refused_and_the_last_good_one_stays(service_with, path, name):
    service = service_with(policy=str(path))
    before = service.rulebook
    for text in FAILED_DOWNLOADS:
        with pytest.raises(SetupError, match=name):
            reload(service, path, name, text)
        assert service.rulebook is before


@pytest.mark.parametrize("name", FILES)
def test_a_comment_empties_a_list_and_an_empty_one_loads_at_start_up(service_with, path, name):
    service = service_with(policy=str(path))
    before = service.rulebook.label
    reload(service, path, name, "# Emptied\n")
    reload(service, path, name, "")
    assert before != service.rulebook.label == service_with(policy=str(path)).rulebook.label


def test_a_term_that_reads_like_an_error_can_be_listed(service_with, path):
    service = service_with(policy=str(path))
    before = service.rulebook.label
    reload(service, path, "words.txt", "# Ours\nforbidden fruit\n")
    assert service.rulebook.label != before


def test_a_running_server_reports_an_emptied_list_and_goes_on_using_it(bundle, path):
    def action():
        return server.client.post("/v1/posts", json={"text": "Try zorblax"}).json()["verdict"]["action"]

    with front_door(path.parent, policy=path) as server:
        path.with_name("words.txt").write_text("")
        wait_until(lambda: "memedetox_policy_refused 1.0" in get(server.port, "/metrics")[1], "the refusal")
        assert action() == "block" and "words.txt had entries" in server.log.read_text()
        path.with_name("words.txt").write_text("# Emptied")
        wait_until(lambda: action() == "allow", "the emptied list")
