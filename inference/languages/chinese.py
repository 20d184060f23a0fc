import re
from collections.abc import Sequence

from inference.languages.language import Language, common_words

_LONGEST_WORD = 4
# The word list parts these, or lacks them.
_CURSES = "[他她你]妈的?|特么|尼玛|卧槽|我[操靠草]|傻[逼比屄]|[妈媽]的"


class Chinese(Language):
    code = "zh"
    negation = "[不没别无未].?"
    expletives = "[他她你]妈的?|特么|尼玛|该死的"
    address = "你(这?个|们这些)?"
    word_gap = ""

    def frequency(self, word: str) -> float:
        return common_words(self.code).get(word, 0.0)

    def split(self, word: str) -> Sequence[str]:
        """From the left, the longest listed word each time."""
        parts = []
        while word:
            whole = re.match(f"{_CURSES}|[a-z0-9]+", word)
            listed = (word[:length] for length in range(_LONGEST_WORD, 1, -1) if self.frequency(word[:length]))
            parts.append(whole[0] if whole else next(listed, word[0]))
            word = word[len(parts[-1]) :]
        return parts
