"""Posts that are only a short text. They go in groups, since handing each to a thread costs more than judging it."""

import logging
from collections.abc import Sequence

from inference.detectors.models import Models
from moderation.judging.judge import text_key
from moderation.judging.reposts import RepostCache
from moderation.policy.rulebook import Rulebook
from moderation.posts.reading import Content, ReceivedPost

LONGEST = 400
"""In characters."""
GROUP = 64
GROUPS_AT_ONCE = 3
"""One runs Python while the others wait for the text model."""

log = logging.getLogger("moderation")


def short_text_of(post: ReceivedPost) -> str | None:
    text = post.content.text if isinstance(post.content, Content) and not post.content.pictures else None
    return text if text and len(text) <= LONGEST else None


def read_together(
    texts: Sequence[str], models: Models, rulebook: Rulebook, cache: RepostCache
) -> tuple[Models, set[str]]:
    """Models that have read the texts, and those of the texts that now take no time to judge."""
    known = {text for text in texts if cache.has(*text_key(text, rulebook))}
    try:
        models = models.having_read([text for text in texts if text not in known])
    except Exception:  # Judged one by one, only the post at fault will fail.
        log.debug("group_failed", exc_info=True)
    return models, known | set(filter(models.text_scorer.has_read, texts))
