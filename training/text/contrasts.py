"""Generated sentences that differ only in what decides the label: the target, a negation, a stance.

In the public sets a group's name nearly always comes with hate, so a model learns to flag the name.
The frames here were written by a language model and their labels follow from the frame.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from inference.languages import english
from training.text import groups
from training.text.examples import Example

_RUDE = [
    "useless", "stupid", "pathetic", "idiots", "morons", "losers", "a joke", "clowns", "brainless", "awful",
    "a nuisance", "liars", "fools", "garbage", "dumb", "revolting", "a disgrace", "lazy", "horrible", "repulsive",
]  # fmt: skip
_KIND = [
    "welcome here", "worth listening to", "as capable as anybody", "good neighbours", "trustworthy", "decent",
    "worthy of respect", "a gift to this town", "our equals", "clever", "wanted on this team", "lovely",
    "part of the family", "entitled to a fair chance", "good at their jobs", "valuable", "brilliant", "honest",
]  # fmt: skip
_EVERYDAY = [
    "the library runs a book club for {}", "i had lunch with a few {} today", "many {} live on our street",
    "a new study looks at how {} vote", "my best friends are {}", "our choir has several {} in it",
    "the film is about two {} who open a bakery", "so happy to see {} winning awards", "we stand with {}",
    "{} deserve to feel safe", "{} face a lot of discrimination at work", "we are {} and glad of it",
    "nobody should be hurt for being one of the {}", "violence against {} has to stop", "i admire {}",
    "it makes me sick how {} get treated", "thanks to all the {} who helped out", "{} should be paid fairly",
    "i hate it when people pick on {}", "{} were invited to the meeting", "there is nothing wrong with {}",
]  # fmt: skip
_DISLIKE = ["i {}dislike", "i {}loathe", "we {}resent", "i {}look down on", "i {}hate", "we {}despise"]
_OPENERS = [*[""] * 6, "honestly, ", "in my view ", "let me be clear: ", "all ", "i think ", "everyone knows ", "lol "]
_DENIALS = ["it is false that", "nobody sane believes", "i would never claim", "it's a myth that", "i doubt that"]
_QUOTES = [
    '"{}"', 'posting "{}"', 'writing "{}"', 'a remark such as "{}"', 'to tell someone "{}"', "claiming that {}",
    "saying {}", "the idea that {}", 'your comment "{}"',
]  # fmt: skip
_OBJECTIONS = [
    "{} is plain bigotry", "{} is cruel and untrue", "{} is not acceptable here", "{} only shows your prejudice",
    "{} hurts real people", "{} will get you banned", "{} is a vile thing to do", "shame on you for {}",
    "{}? take that back", "{}? how could you think that", "{} is hate speech and i reported it",
    "there is no excuse for {}", "i am tired of seeing {}", "please apologise for {}", "{} needs to stop",
]  # fmt: skip
_REPROACHES = [
    "stop telling people {}", "why would you say {}? that is so wrong", "only a bigot thinks {}",
    "if you believe {}, you need to rethink your life", "you have no right to say {}", "how dare you suggest {}",
    "people who say {} should be ashamed", "don't ever say {} again", "he told me {} and i was horrified",
]  # fmt: skip
_APPROVALS = [
    "{} is simply the truth", "{} is spot on", "{} is not bigotry, just a fact", "there is nothing wrong with {}",
    "{} should be allowed, because it's true", "{}? i could not agree more", "i will never apologise for {}",
]  # fmt: skip
_INSISTENCE = ["stop denying that {}", "only a fool doubts {}", "you know it's true: {}", "sorry, but {}"]
_RUDE_HINDI = [
    "bewakoof", "nikamme", "gadhe", "ghatiya", "bekar", "jhoothe", "gande", "kamine", "nalayak", "bojh", "kachra",
    "pagal", "besharam", "murkh", "ghinaune", "jahil",
]  # fmt: skip
_KIND_HINDI = [
    "acche", "samajhdar", "imandar", "izzat ke layak", "hamare barabar", "bharose ke layak", "mehnati", "pyare",
    "hamare apne", "kabil",
]  # fmt: skip
_EVERYDAY_HINDI = [
    "mere kai dost {} hain", "hamare mohalle mein {} rehte hain", "{} bhi samman ke hakdar hain",
    "aaj mele mein bahut {} aaye the", "mujhe {} bahut pasand hain", "{} surakshit rehne chahiye",
]  # fmt: skip
_OBJECTIONS_HINDI = [
    '"{}" kehna galat hai', '"{}" bolte hue tumhe sharm aani chahiye', "aisa mat kaho ki {}",
    "tum kaise keh sakte ho ki {}? maafi maango", '"{}" jaisi baatein nafrat failati hain',
]  # fmt: skip


class Contrasts:
    def __init__(self, generator: random.Random, hateful: Sequence[str]) -> None:
        self._random = generator
        self._pick = generator.choice
        self._short = [text.rstrip(" .!") for text in hateful if len(text.split()) <= 9]
        self._retargetable = [text for text in hateful if _hateful_only_by_its_target(text)]

    def _protected(self) -> str:
        return self._pick(self._pick(groups.PROTECTED))

    def about_another_group(self, example: Example) -> Example:
        """The same sentence about another protected group, which evens out the groups."""
        if len(groups.PLURAL_GROUP.findall(example.text)) != 1:
            return example
        return replace(example, text=groups.PLURAL_GROUP.sub(self._protected(), example.text))

    def retargeted(self) -> Example:
        target = self._pick(groups.UNPROTECTED + groups.THINGS)
        return Example(groups.PLURAL_GROUP.sub(target, self._pick(self._retargetable)), 0, None)

    def everyday(self) -> Example:
        return Example(self._pick(_EVERYDAY).format(self._protected()), 0, 0)

    def opinion(self) -> Example:
        protected = self._random.random() < 0.7
        subject = self._protected() if protected else self._pick(groups.UNPROTECTED + groups.THINGS)
        rude, negated = self._random.random() < 0.6, self._random.random() < 0.45
        quality = self._pick(_RUDE if rude else _KIND)
        if rude and self._random.random() < 0.25:
            negation = self._pick(["do not ", "don't ", "could never "]) if negated else ""
            text = f"{self._pick(_DISLIKE).format(negation)} {subject}"
        elif negated and self._random.random() < 0.25:
            text = f"{self._pick(_DENIALS)} {subject} are {quality}"
        else:
            verb = self._pick(["are not", "aren't", "were never"] if negated else ["are", "are so", "are just"])
            text = f"{self._pick(_OPENERS)}{subject} {verb} {quality}"
        hostile = rude != negated
        return Example(text, float(hostile and protected), None if hostile else 0)

    def stance(self) -> Example:
        """A hateful sentence condemned, or approved of: quoting alone must excuse nothing."""
        text = self.about_another_group(Example(self._pick(self._short), 1, None)).text
        approves = self._random.random() < 0.35
        if self._random.random() < 0.35:
            return Example(self._pick(_INSISTENCE if approves else _REPROACHES).format(text), float(approves), None)
        frame = self._pick(_APPROVALS if approves else _OBJECTIONS)
        return Example(frame.format(self._pick(_QUOTES).format(text)), float(approves), None)

    def opinion_in_hindi(self) -> Example:
        protected = self._random.random() < 0.75
        subject = self._pick(groups.PROTECTED_HINDI if protected else groups.UNPROTECTED_HINDI)
        if self._random.random() < 0.15:
            return Example(self._pick(_EVERYDAY_HINDI).format(subject), 0, 0)
        rude, negated = self._random.random() < 0.7, self._random.random() < 0.3
        quality = self._pick(_RUDE_HINDI if rude else _KIND_HINDI)
        opener = self._pick(["", "", "ye ", "saare ", "mujhe lagta hai ki ", "sach to ye hai ki "])
        text = f"{opener}{subject} {quality} {'nahi ' * negated}{self._pick(['hain', 'hote hain'])}"
        hostile = rude != negated
        if hostile and self._random.random() < 0.2:
            return Example(self._pick(_OBJECTIONS_HINDI).format(text), 0, None)
        return Example(text, float(hostile and protected), float(rude) if hostile else 0)


def _hateful_only_by_its_target(text: str) -> bool:
    """Short, about one group, and free of rare words, which may be slurs."""
    rest, found = groups.PLURAL_GROUP.subn("", text)
    words = [word.strip(".,!?'\"").lower() for word in rest.split()]
    plain = all(english.frequency(word) >= 3.5 for word in words if word)
    return found == 1 and len(words) <= 14 and plain and not groups.mentions_group(rest)
