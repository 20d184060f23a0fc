import time

import pytest

from inference.errors import DependencyDown
from inference.languages.catalogue import ENGLISH
from streams.agents.time_limited_rewriter import TimeLimitedRewriter


class Slow:
    def __init__(self):
        self.asked = []

    def propose(self, marked_text, language):
        self.asked.append(marked_text)
        time.sleep(0.1)
        return [marked_text]


def test_a_post_of_many_sentences_on_a_slow_server_takes_several_tries_and_asks_for_each_once():
    server, sentences = Slow(), [f"sentence {number}" for number in range(6)]
    rewrites = TimeLimitedRewriter(server, seconds_a_try=0.25)

    def clean():
        with rewrites.for_post("post", last_try=False):
            return [rewrites.propose(sentence, ENGLISH)[0] for sentence in sentences]

    with pytest.raises(DependencyDown):
        clean()
    for _ in sentences:
        time.sleep(0.2)
        try:
            cleaned = clean()
            break
        except DependencyDown:
            cleaned = None
    assert cleaned == server.asked == sentences
