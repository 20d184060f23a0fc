"""What a rewriter promises, and how a sentence is shown to one."""

from typing import Protocol

from inference.detox.edits import TextEdit, apply
from inference.detox.local_rewriter import LocalRewriter
from inference.detox.words import MarkedSentence, editable
from inference.languages.language import Language
from inference.runtime.device import Runtime


class Rewriter(Protocol):
    def propose(self, marked_text: str, language: Language) -> list[str]:
        """Whole rewrites of a sentence whose words to replace are in [brackets], likeliest first.

        May propose nothing. What it proposes is untrusted: the caller takes only the changes near the
        marked words, and judges the result. Blocks for a bounded time and may be called from several threads.

        Raises `DependencyDown` if a server fails, and at once while it is known to be down.
        Raises `SetupError` if it rejects our settings.
        """


def with_brackets(sentence: MarkedSentence) -> str:
    """The sentence with its marked words in brackets, and out of any disguise."""
    read = editable(sentence.text)
    text = sentence.text.replace("[", "(").replace("]", ")")
    marked = [token for token in read.tokens if (token.start, token.end) in sentence.marked]
    plain = (
        (t, text[t.start : t.end] if read.treated_as.respells_in_another_script or t.kind != "word" else t.text)
        for t in marked
    )
    return " ".join(apply(text, [TextEdit(t.start, t.end, f"[{word}]") for t, word in plain]).split())


def choose_rewriter(runtime: Runtime) -> Rewriter:
    """The server at `LLM_URL` if there is one, and else the bundle's own model."""
    if not runtime.settings.llm_url:
        return LocalRewriter(runtime)
    from inference.detox.remote_rewriter import RemoteRewriter  # The client takes a second to import.

    return RemoteRewriter(runtime.settings, runtime.stopwatch)
