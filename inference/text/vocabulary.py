"""Hate Me Not's text channel: words without stop words, translated by dictionary, as numbers."""

from pydantic import BaseModel

from inference.languages import hindi
from inference.languages.catalogue import HINDI
from inference.text.tokens import Normalised

LENGTH = 40
PADDING, UNKNOWN = 0, 1


class Vocabulary(BaseModel):
    stop_words: set[str] = set()
    translations: dict[str, str] = {}
    """English for Hindi words, keyed by `hindi.sound_key` so that one entry serves every spelling."""
    ids: dict[str, int] = {}

    def words(self, text: Normalised) -> list[str]:
        words = []
        for token in text.tokens:
            if token.kind in {"word", "emoji"} and not token.text.isdigit():
                roman = hindi.romanise(token.text)
                english = self.translations.get(hindi.sound_key(roman), roman) if text.treated_as is HINDI else roman
                words += [word for word in english.split() if not {word, roman} & self.stop_words]
        return words

    def encode(self, text: Normalised) -> list[int]:
        """Padded in front, so that the LSTM's last state follows the last word."""
        ids = [self.ids.get(word, UNKNOWN) for word in self.words(text)][:LENGTH]
        return [PADDING] * (LENGTH - len(ids)) + ids
