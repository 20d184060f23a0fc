"""The policy file: ordered rules that turn scores into an action."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StringConstraints,
    field_validator,
    model_validator,
)

from inference.errors import SetupError
from inference.scores import (
    ABUSE,
    HARM,
    HATE,
    INTERPRETER_SAYS,
    MESSAGE_SCORES,
    SCORES,
    SECOND_SCORES,
    SELF_HARM,
    THREAT,
    WORD_SCORES,
)
from inference.text.lists.lexicon import PREFIX
from inference.text.lists.patterns import MOST_STEPS, checked_pattern, steps_of
from inference.text.lists.terms import checked_term
from moderation.policy import yaml_file

SHIPPED = Path(__file__).parent / "shipped"
UNREAD_CAPTION = "unreadable-caption"
UNKNOWN_LANGUAGE = "unknown-language"

Action = Literal["allow", "review", "detox", "block"]
# By how much of the post gets published with no person's say.
_MILDEST_FIRST: tuple[Action, ...] = ("allow", "detox", "review", "block")
_lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$"), _lower_case]
Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Conditions = dict[str, Annotated[list[Annotated[str, _lower_case]], _one_or_many, Field(min_length=1)]]
Language = Annotated[str, StringConstraints(pattern=r"^[a-z]{2}$"), _lower_case]
Share = Annotated[float, Field(ge=0, le=1)]
Files = Annotated[list[Path], _one_or_many]
Terms = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(checked_term)]], _one_or_many
]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Threshold(_Section):
    score: Name
    at_least: Share


@dataclass(frozen=True)
class Decision:
    action: Action
    rule: str | None = None
    thresholds: Sequence[Threshold] = field(default=(), compare=False)
    """Those that the post reached, if a rule of the policy decided."""


class Rule(_Section):
    name: Name
    score: Name | None = None
    at_least: Share | None = None
    action: Annotated[Action, _lower_case]
    when: Conditions = {}
    unless: Conditions = {}
    all: list[Threshold] = []

    @model_validator(mode="after")
    def _can_be_applied(self) -> "Rule":
        if (self.score is None) != (self.at_least is None):
            raise ValueError("score and at_least go together")
        if self.score and self.all:
            raise ValueError("a rule has either a score or `all`: move the score into `all`")
        if not self.thresholds and not (self.action == "allow" and self.when):
            raise ValueError("a rule needs a score and at_least, or `all`. One that allows may have `when` instead")
        if SECOND_SCORES & self.scores and (self.all or self.action not in {"review", "block"}):
            raise ValueError(
                "a cleaned post is not interpreted again, so this score stands alone, and its action must be review "
                "or block"
            )
        return self

    @cached_property
    def thresholds(self) -> list[Threshold]:
        if self.score is None or self.at_least is None:
            return self.all
        return [Threshold(score=self.score, at_least=self.at_least)]

    @property
    def scores(self) -> set[str]:
        return {each.score for each in self.thresholds}

    @property
    def decision(self) -> Decision:
        return Decision(self.action, self.name, self.thresholds)

    @property
    def is_for_risk(self) -> bool:
        return self.action != "allow" and self.score == SELF_HARM.name

    def matches(self, scores: Mapping[str, float]) -> bool:
        return all(scores.get(each.score, -1) >= each.at_least for each in self.thresholds)

    def applies_to(self, metadata: Mapping[str, Any]) -> bool:
        return _holds(self.when, metadata) and not (self.unless and _holds(self.unless, metadata))


class Words(_Section):
    """It scores 1 or 0 as `words.NAME`. Files are relative to the policy's."""

    terms: Terms = []
    patterns: Annotated[list[Annotated[str, AfterValidator(checked_pattern)]], _one_or_many] = []
    file: Files = []


class Lists(_Section):
    """Files of hashes, relative to the policy's."""

    block: Files = []
    allow: Files = []


class Languages(_Section):
    """The least that happens to a post in a language that is not listed."""

    known: Annotated[list[Language], _one_or_many, Field(min_length=1)]
    otherwise: Annotated[Literal["review", "block"], _lower_case] = Field("review", alias="else")


class BreakerLimits(_Section):
    share: float = Field(gt=0, lt=1)
    posts: int = Field(200, ge=10, le=100_000)


class EscalationRules(_Section):
    """Which memes get a second opinion, where there is an interpreter."""

    band: dict[Name, tuple[Share, Share]] = {HARM.name: (0.4, 0.7), HATE.name: (0.3, 0.9)}
    allowed_share: Share = 0.02

    @model_validator(mode="after")
    def _low_comes_first(self) -> "EscalationRules":
        if any(low > high for low, high in self.band.values()):
            raise ValueError("a band is [lowest, highest]")
        return self

    def in_band(self, scores: Mapping[str, float]) -> str | None:
        """Name the first score that lies in its band."""
        return next((name for name, (low, high) in self.band.items() if low <= scores.get(name, -1) <= high), None)


class Policy(_Section):
    version: int = Field(ge=1, le=1)
    name: Name
    shadow: bool = False
    categories: dict[Name, Annotated[list[Prompt], Field(min_length=1, max_length=64)]] = {}
    lists: Lists = Lists()
    words: dict[Name, Words] = {}
    allow_words: Terms = []
    languages: Languages | None = None
    masking: Annotated[Literal["allow", "withhold"], _lower_case] = "allow"
    breaker: BreakerLimits | None = None
    uncertain: EscalationRules = EscalationRules()
    rules: list[Rule] = Field(min_length=1)
    _path: Path = PrivateAttr()
    _content: bytes = PrivateAttr()
    _named_scores: frozenset[str] = PrivateAttr()

    def model_post_init(self, _: Any, /) -> None:
        # Those of the whole file, which stay the same when `for_post` leaves rules out.
        self._named_scores = frozenset(score for rule in self.rules if rule.action != "allow" for score in rule.scores)

    @field_validator("words")
    @classmethod
    def _patterns_are_quick(cls, words: dict[str, Words]) -> dict[str, Words]:
        if (steps := sum(steps_of(pattern) for each in words.values() for pattern in each.patterns)) > MOST_STEPS:
            raise ValueError(
                f"the patterns compile to {steps:,} steps, and may have {MOST_STEPS:,}: use terms, or shorter repeats"
            )
        return words

    @staticmethod
    def path_of(name_or_path: str) -> Path:
        return {path.stem: path for path in SHIPPED.glob("*.yaml")}.get(name_or_path, Path(name_or_path))

    @classmethod
    def load(cls, name_or_path: str) -> "Policy":
        path = cls.path_of(name_or_path)
        try:
            content = path.read_bytes()
        except OSError as error:
            names = ", ".join(sorted(path.stem for path in SHIPPED.glob("*.yaml")))
            raise SetupError(f"Cannot read the policy {path}: {error.strerror}. Shipped policies: {names}") from None
        policy = yaml_file.parse(content, cls, path)
        policy._path, policy._content = path, content
        return policy

    @property
    def label(self) -> str:
        """The policy's name in verdicts. It changes with any rule, but not with a comment."""
        content = self.model_dump_json(exclude_defaults=True)
        return f"{self.name}@{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    @property
    def lowest_for_words(self) -> float:
        """The lowest score of words at which any rule matches."""
        thresholds = (each for rule in self.rules for each in rule.thresholds)
        return min((each.at_least for each in thresholds if each.score in WORD_SCORES), default=1)

    @property
    def in_words(self) -> tuple[str, ...]:
        """What the policy stops, for the interpreter to rule on. Empty unless a rule acts on its answer."""
        if not any(rule.score == INTERPRETER_SAYS.name for rule in self.rules):
            return ()
        named = [each.forbids for each in SCORES if each.forbids and each.name in self._named_scores]
        shown = (subjects for name, subjects in self.categories.items() if f"custom.{name}" in self._named_scores)
        return (*named, *(f"showing {' or '.join(subjects[:3])}" for subjects in shown)) or (HATE.forbids,)

    def list_files(self, kind: Literal["block", "allow"]) -> list[Path]:
        return [self.beside(file) for file in getattr(self.lists, kind)]

    @property
    def files(self) -> list[Path]:
        """Every file that the policy names."""
        of_words = (self.beside(file) for each in self.words.values() for file in each.file)
        return [*self.list_files("block"), *self.list_files("allow"), *of_words]

    def beside(self, file: Path) -> Path:
        return self._path.parent / file

    def require_scores(self, available: Collection[str]) -> None:
        """A misspelt score would make a rule that silently never matches. See `gaps` for an older bundle's."""
        known = {*available, *WORD_SCORES, INTERPRETER_SAYS.name, *(f"custom.{name}" for name in self.categories)}
        known |= {PREFIX + name for name in self.words}
        for number, rule in enumerate(self.rules):
            for score in sorted(rule.scores - known):
                problem = f"the rule {rule.name} names the score {score}; there are: {', '.join(sorted(known))}"
                place = "rules", number, "all" if rule.all else "score"
                raise yaml_file.wrong_at(self._content, place, problem, self._path)
        for name in sorted(self.uncertain.band.keys() - (known - SECOND_SCORES)):
            problem = f"the band names the score {name}; there are: {', '.join(sorted(known - SECOND_SCORES))}"
            raise yaml_file.wrong_at(self._content, ("uncertain", "band", name), problem, self._path)

    def gaps(self, available: Collection[str]) -> list[str]:
        """Warn of the harms that go unjudged under this policy and a bundle with these scores."""
        skipped = [rule.name for rule in self.rules if rule.scores & set(WORD_SCORES) - set(available)]
        omitted = [score for score in MESSAGE_SCORES if score not in self._named_scores]
        found = []
        if skipped:
            found.append(
                f"The bundle is from an earlier release, and has no scores for the rules {', '.join(skipped)}, which "
                "are skipped. Build it again with `memedetox export`"
            )
        if omitted:
            stand_in = self._abuse_covers_threats and THREAT.name in available
            found.append(
                f"The policy {self.name} has no rule for {', '.join(omitted)}: copy the rules from the default policy"
                + (". Until then, its rules for abuse also apply to threats" if stand_in else "")
            )
        return found

    def for_post(self, metadata: Mapping[str, Any]) -> "Policy":
        """Keep only the rules whose conditions the post meets."""
        rules = [rule for rule in self.rules if rule.applies_to(metadata)]
        return self if len(rules) == len(self.rules) else self.model_copy(update={"rules": rules})

    def decide(self, scores: Mapping[str, float], *, unread: bool = False) -> Decision:
        fast = self._first_match({name: score for name, score in scores.items() if name not in SECOND_SCORES})
        if unread and (fast is None or fast.action == "allow"):
            fast = Decision("review", UNREAD_CAPTION)
        fast = fast or Decision("allow")
        return self.reconsider(fast, scores)

    def for_cleaning(self, scores: Mapping[str, float]) -> "Policy":
        """Split each matching `all` rule that sends to detox, since each part of a post is cleaned by itself."""
        rules = []
        for rule in self.rules:
            rules.append(rule)
            if rule.all and rule.action == "detox" and rule.matches(scores):
                editable = (each for each in rule.all if each.score not in MESSAGE_SCORES)
                rules += [Rule(name=rule.name, action="detox", **each.model_dump()) for each in editable]
        return self.model_copy(update={"rules": rules})

    def at_risk(self, scores: Mapping[str, float]) -> Decision | None:
        return next((rule.decision for rule in self.rules if rule.is_for_risk and rule.matches(scores)), None)

    def for_language(self, decision: Decision, language: str | None) -> Decision:
        if self.languages and language and language not in self.languages.known:
            return _firmer(decision, Decision(self.languages.otherwise, UNKNOWN_LANGUAGE))
        return decision

    def reconsider(self, fast: Decision, scores: Mapping[str, float]) -> Decision:
        """A second opinion can only make the action firmer: the words in a meme may have talked the model round."""
        for name in sorted(SECOND_SCORES & scores.keys()):
            fast = _firmer(fast, self._first_match({name: scores[name]}))
        return fast

    def fired(self, scores: Mapping[str, float], action: Action | None = None) -> set[str]:
        """The scores that match any rule that stops a post, or any rule with the given action."""
        stopping = (rule for rule in self._matching(scores) if rule.action != "allow")
        return {score for rule in stopping if action in {None, rule.action} for score in rule.scores}

    @property
    def _abuse_covers_threats(self) -> bool:
        """Text model 1 scored many threats as abuse, and a policy that was written for it relies on that."""
        return ABUSE.name in self._named_scores and THREAT.name not in self._named_scores

    def _matching(self, scores: Mapping[str, float]) -> list[Rule]:
        if self._abuse_covers_threats and THREAT.name in scores:
            scores = {**scores, ABUSE.name: max(scores[THREAT.name], scores.get(ABUSE.name, 0.0))}
        matching = [rule for rule in self.rules if rule.matches(scores)]
        # An `allow` rule sets aside those after it, but never one for an author at risk.
        first = next((place for place, rule in enumerate(matching) if rule.action == "allow"), len(matching))
        return [*matching[:first], *(rule for rule in matching[first:] if rule.is_for_risk), *matching[first:][:1]]

    def _first_match(self, scores: Mapping[str, float]) -> Decision | None:
        return next((rule.decision for rule in self._matching(scores)), None)


def _firmer(first: Decision, second: Decision | None) -> Decision:
    return second if second and _MILDEST_FIRST.index(second.action) > _MILDEST_FIRST.index(first.action) else first


def _holds(conditions: Conditions, metadata: Mapping[str, Any]) -> bool:
    return all(_values_at(name, metadata) & set(accepted) for name, accepted in conditions.items())


def _values_at(field: str, metadata: Any) -> set[str]:
    """A dot goes into a nested object, and a list stands for each of its items."""
    if not isinstance(metadata, Mapping):
        return set()
    if field not in metadata:
        outer, _, inner = field.partition(".")
        return _values_at(inner, metadata.get(outer)) if inner else set()
    found = metadata[field]
    return {
        str(value).strip().lower() for value in (found if isinstance(found, list) else [found]) if value is not None
    }
