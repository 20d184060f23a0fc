"""The scores of the text models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from inference.text.normalise import normalise
from inference.text.normalise_v1 import normalise_v1
from inference.text.tokens import Normalised

MESSAGE_SCORES = ("hate", "threat", "self_harm", "sexual", "personal_data")
"""These lie in what a post says, so no rewording takes them away."""
WORDING_SCORES = ("insult", "profanity", "abuse")
"""These lie in single words, which can be edited. `abuse` is the higher of the other two."""
SCORES = (*MESSAGE_SCORES, *WORDING_SCORES)


@dataclass(frozen=True)
class TextModel:
    outputs: tuple[str, ...]
    normalise: Callable[[str], Normalised]
    """The normaliser that it was trained with."""


TEXT_VERSION = 2
TEXT_MODELS: Mapping[int, TextModel] = {
    1: TextModel(("hate", "abuse"), normalise_v1),
    2: TextModel((*MESSAGE_SCORES, "insult", "profanity"), normalise),
}
"""By version. Stored bundles and heads name theirs, so none is ever changed or removed."""
