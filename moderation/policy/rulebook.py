"""A policy with its lists of hashes and of words. They are read from files once, when the policy loads."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inference.errors import SetupError
from inference.text.lists.lexicon import Lexicon
from moderation.policy.hash_lists import HashList
from moderation.policy.rules import Policy
from moderation.policy.word_lists import lexicon_of, read_word_files
from moderation.text_files import ListContents


@dataclass(frozen=True)
class Rulebook:
    policy: Policy
    label: str
    """The name of the policy and its lists in verdicts."""
    blocked: HashList
    allowed: HashList
    lexicon: Lexicon
    contents: Mapping[Path, ListContents]
    """What each list's file held when it was read."""

    @classmethod
    def of(cls, policy: Policy) -> "Rulebook":
        blocked, allowed = HashList(policy.list_files("block")), HashList(policy.list_files("allow"))
        word_files = read_word_files(policy)
        lexicon = lexicon_of(policy, word_files)
        digests = blocked.digest + allowed.digest + lexicon.digest * any(each.file for each in policy.words.values())
        listed = f"+{hashlib.sha256(digests.encode()).hexdigest()[:8]}" if policy.files else ""
        contents = blocked.contents | allowed.contents | {path: each.contents for path, each in word_files.items()}
        return cls(policy, policy.label + listed, blocked, allowed, lexicon, contents)

    def require_no_list_lost(self, earlier: "Rulebook") -> None:
        """Raise `SetupError` if a file that had entries has lost them, as after a failed download."""
        for path, contents in self.contents.items():
            before = earlier.contents.get(path)
            if contents in {"nothing", "error"} and before in {"entries", "error"} and contents != before:
                raise SetupError(
                    f"{path} had entries, and is now empty or holds only an error message. "
                    "If that is meant, leave a comment in it, such as `# Emptied`"
                )

    def for_post(self, metadata: Mapping[str, Any]) -> "Rulebook":
        policy = self.policy.for_post(metadata)
        return self if policy is self.policy else replace(self, policy=policy)
