"""What the model should answer for an example, and how much each answer counts."""

from dataclasses import asdict

from inference.text.tokens import Normalised
from training.text import cues
from training.text.examples import Example

HIGHEST_OF = {
    "abuse": ("abuse", "insult", "profanity"),
    "offensive": ("hate", "threat", "sexual", "insult", "profanity", "bullying"),
}
"""Labels that say only that one of several scores applies."""
_RARE = ("threat", "self_harm", "sexual", "personal_data", "spam")
# A rare harm that a set does not label, and that no word hints at, is presumed absent. That is sometimes wrong.
_PRESUMED = 0.2
# The public sets have a hundred rows without a rare harm for each row with one.
_RARE_POSITIVE = 2.0


def targets(example: Example, text: Normalised) -> dict[str, tuple[float, float]]:
    """By label, its value and its weight in the loss."""
    read = text.text()
    known = {name: value for name, value in asdict(example).items() if name != "text" and value is not None}
    if known.get("abuse") == 0:
        known = {"insult": 0, "profanity": 0} | {name: value for name, value in known.items() if name != "abuse"}
    if cues.swears(read):
        known["profanity"] = known.get("profanity") or 1
    elif text.language == "en" and "*" not in read:
        known.setdefault("profanity", 0)
    if "insult" not in known and cues.is_self_mockery(read):
        known |= {"insult": 0, "abuse": known.get("profanity", 0)}
    if (example.hate or example.abuse) and cues.calls_for_harm(read):
        known.setdefault("threat", 1)
    presumed = {name: (0.0, _PRESUMED) for name in _RARE if not cues.may_be(name, read)}
    if not example.abuse and not example.offensive:
        presumed["bullying"] = 0.0, _PRESUMED
    return presumed | {name: (value, _RARE_POSITIVE if name in _RARE and value else 1) for name, value in known.items()}
