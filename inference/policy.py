"""The policy: ordered rules that turn scores into an action."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from inference.errors import SetupError
from inference.validation import summarise

SHIPPED = Path(__file__).parent / "policies"
UNREAD_CAPTION = "unreadable-caption"

Action = Literal["allow", "review", "detox", "block"]
_lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$"), _lower_case]
Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


@dataclass(frozen=True)
class Decision:
    action: Action
    rule: str | None = None


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    score: Name
    at_least: float = Field(ge=0, le=1)
    action: Annotated[Literal["review", "detox", "block"], _lower_case]

    def matches(self, scores: Mapping[str, float]) -> bool:
        return self.score in scores and scores[self.score] >= self.at_least


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: int = Field(ge=1, le=1)
    name: Name
    categories: dict[Name, Annotated[list[Prompt], Field(min_length=1, max_length=64)]] = {}
    rules: list[Rule] = Field(min_length=1)

    @classmethod
    def load(cls, name_or_path: str) -> "Policy":
        shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
        path = shipped.get(name_or_path, Path(name_or_path))
        try:
            return cls.model_validate(yaml.safe_load(path.read_bytes()))
        except OSError as error:
            names = ", ".join(sorted(shipped))
            raise SetupError(f"Cannot read the policy {path}: {error.strerror}. Shipped policies: {names}") from None
        except yaml.YAMLError as error:
            raise SetupError(f"The policy {path} is not valid YAML: {' '.join(str(error).split())}") from None
        except ValidationError as error:
            raise SetupError(f"The policy {path} is wrong: {summarise(error)}") from None

    @cached_property
    def label(self) -> str:
        """Names the policy in verdicts. It changes with any rule, but not with a comment."""
        content = self.model_dump_json(exclude_defaults=True)
        return f"{self.name}@{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    def require_scores(self, available: Collection[str]) -> None:
        """A misspelt score would make a rule that silently never matches."""
        for rule in self.rules:
            if rule.score not in available:
                known = ", ".join(sorted(available))
                raise SetupError(f"The policy's rule {rule.name} names the score {rule.score}; there are: {known}")

    def decide(self, scores: Mapping[str, float], *, unread: bool = False) -> Decision:
        for rule in self.rules:
            if rule.matches(scores):
                return Decision(rule.action, rule.name)
        return Decision("review", UNREAD_CAPTION) if unread else Decision("allow")

    def fired(self, scores: Mapping[str, float], action: Action | None = None) -> set[str]:
        """The scores that match any rule, or any rule with the given action."""
        return {rule.score for rule in self.rules if rule.matches(scores) and action in {None, rule.action}}

    def threshold(self, score: str) -> float | None:
        """The lowest value of a score at which a post is no longer allowed."""
        return min((rule.at_least for rule in self.rules if rule.score == score), default=None)
