import numpy as np
import pytest

from inference.interpret.lime import word_weights


def test_the_weights_of_a_linear_score_are_recovered():
    def score(texts):
        return np.array([0.3 + 0.5 * ("mocks" in text.lower()) - 0.2 * ("gently" in text) for text in texts])

    found = word_weights("Mocks cats, and gently mocks their owner's नया hat.", score)

    others = dict.fromkeys(["cats", "and", "their", "owner's", "नया", "hat"], 0)
    assert found.by_word == pytest.approx(others | {"mocks": 0.5, "gently": -0.2}, abs=0.02) and found.fit > 0.99


def test_a_score_that_no_word_explains_has_a_poor_fit():
    noise = np.random.default_rng(1).random
    assert word_weights("one two three four", lambda texts: noise(len(texts))).fit < 0.1


@pytest.mark.parametrize(("text", "words"), [("…", []), ("Yes.", ["yes"])])
def test_next_to_no_words(text, words):
    assert list(word_weights(text, lambda texts: np.zeros(len(texts))).by_word) == words
