"""Takes from a language model's proposal only what it was asked for.

A post can talk a model into writing anything. So no proposal is published as written: it is compared with the
original, changes away from the marked words are ignored, and what is left may be only a few ordinary words.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from inference.detox.edits import TextEdit, fitted
from inference.detox.words import MarkedSentence, editable
from inference.languages.language import Language
from inference.text.tokens import Token

_REACH = 2
_MOST_NEW_WORDS = 4
_MOST_BYSTANDERS = 3


def admitted_edits(sentence: MarkedSentence, proposal: str) -> list[TextEdit] | None:
    """The proposal as edits to the sentence, or `None` if it oversteps or changes nothing."""
    source = editable(sentence.text)
    language, old = source.treated_as, source.words
    new = editable(proposal).words
    marked = {i for i, word in enumerate(old) if (word.start, word.end) in sentence.marked}
    matcher = SequenceMatcher(None, [word.text for word in old], [word.text for word in new], autojunk=False)
    edits = []
    for change, first, last, new_first, new_last in matcher.get_opcodes():
        if change == "equal" or not any(first - _REACH <= i < last + _REACH for i in marked):
            continue
        bystanders = [old[i] for i in range(first, last) if i not in marked]
        added = new[new_first:new_last]
        spelling = [proposal[word.start : word.end] for word in added]
        if first == last:
            start = end = old[first].start if first < len(old) else old[-1].end
        else:
            start, end = old[first].start, old[last - 1].end
        if (
            any(start <= t.start < end and t.kind in {"link", "mention", "emoji"} for t in source.tokens)
            or not _may_go(bystanders, added, sentence.text, language)
            or not _may_come(added, spelling, old[:first] + old[last:], sentence.text, language)
        ):
            return None
        words = language.word_gap.join(spelling)
        edits.append(
            fitted(sentence.text, start, end, words if language.capitalises_nouns else words.lower(), language)
        )
    new_words = sum(len(edit.after.split()) for edit in edits)
    return edits if edits and new_words <= _MOST_NEW_WORDS + len(marked) else None


def _is_name(spelling: str, position: int, text: str, language: Language) -> bool:
    is_capitalised = spelling.istitle() and len(spelling) > 1 and "'" not in spelling
    return is_capitalised and position > 0 and not (text.istitle() or language.capitalises_nouns)


def _may_go(bystanders: Sequence[Token], added: Sequence[Token], text: str, language: Language) -> bool:
    """Unmarked words may go with an idiom, unless they are names, numbers, negations or rare."""
    still_negated = any(language.negates(word.text) for word in added)
    return len(bystanders) <= _MOST_BYSTANDERS and all(
        language.is_common(word.text, 4)
        and not re.search(r"\d", word.text)
        and not _is_name(text[word.start : word.end], word.start, text, language)
        and (still_negated or not language.negates(word.text))
        for word in bystanders
    )


def _may_come(
    added: Sequence[Token], spelling: Sequence[str], kept: Sequence[Token], text: str, language: Language
) -> bool:
    """New words are few and ordinary, in the post's script, and not dictated by the post itself."""
    dictated = {word.text for word in kept if language.frequency(word.text) < 5.5}
    return len(added) <= _MOST_NEW_WORDS and all(
        language.is_common(written.lower(), 3)
        and not re.search(r"[\d@$*]", written)
        and not _is_name(written, word.start, "", language)
        and (written.isascii() or not text.isascii() or language.frequency(written.lower()) > 0)
        and word.text not in dictated
        for word, written in zip(added, spelling, strict=True)
    )
