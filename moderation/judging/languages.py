"""Finds the language of a post, and any language in it that the policy does not know."""

from collections.abc import Sequence
from typing import NamedTuple

from inference.detectors.results import ScoredPart
from inference.languages.learnt import LEARNT, unlearnt_languages
from moderation.judging.judgement import PictureJudgement
from moderation.policy.rulebook import Rulebook


class PostLanguage(NamedTuple):
    main: str | None
    """That of the text, or else of the captions. `None` if unsure."""
    unknown: str | None = None
    """The first, of the whole post or of a passage, that the policy does not know."""
    media: int | None = None
    """The picture in whose caption that passage is."""


def language_of_post(
    written: str, parts: Sequence[ScoredPart], pictures: Sequence[PictureJudgement], rulebook: Rulebook
) -> PostLanguage:
    """`written` is the post's text, and `parts` are that text's and each picture's views."""
    languages = rulebook.policy.languages
    texts: dict[int | None, str] = {None: written}
    texts |= {index: each.text for index, each in enumerate(pictures) if rulebook.counted(each.facts)}
    unlearnt = [(language, media) for media, text in texts.items() for language in unlearnt_languages(text)]
    main = next((part.language for part in parts if part.language), None)
    # The normaliser's guess takes much slang for a rare language, so a policy that admits slang asks for more proof.
    if languages.includes_learnt and main not in LEARNT and not (main and languages.knows(main)):
        main = next((language for language, _ in unlearnt), None)
    found = [*unlearnt, *([(main, None)] if main else [])]
    return next((PostLanguage(main, *each) for each in found if not languages.knows(each[0])), PostLanguage(main))
