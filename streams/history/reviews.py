"""Tells which of a post's reviews is the latest, whatever their keys, and whether the post has been deleted."""

import hashlib
import threading
from collections.abc import Sequence
from typing import NamedTuple, get_args

from cachetools import FIFOCache
from confluent_kafka import Message

from inference.errors import BadPost
from moderation.posts.messages import Source
from moderation.posts.reviews import Review, ReviewAction, read_review
from streams.kafka.replay import headers_of
from streams.kafka.tail import DEPTH, TopicTail
from streams.records import COPY_OF
from streams.settings import StreamSettings


class Ruling(NamedTuple):
    """What to do about one review."""

    action: ReviewAction
    copy_to: int | None = None
    """Consumers rank reviews by offset. If a higher one would beat this review, this is the partition that has it."""


class _Seen(NamedTuple):
    rank: tuple[int, int]
    """The time, and then the action's firmness. It never falls within a partition, whatever the producers' clocks."""
    partition: int
    offset: int
    action: ReviewAction
    is_copy: bool


class ReviewHistory:
    def __init__(self, settings: StreamSettings) -> None:
        assert settings.topic_reviews
        self._deleted: FIFOCache[bytes, None] = FIFOCache(DEPTH)
        self._reviews: FIFOCache[tuple[bytes, int], list[_Seen]] = FIFOCache(DEPTH)
        self._lock = threading.Lock()
        self._tails = [
            # Every tombstone is passed to this topic, which holds little else.
            TopicTail(settings, settings.topic_dead_letters, self._on_deletion),
            TopicTail(settings, settings.topic_reviews, self._on_review),
        ]

    def is_deleted(self, post_id: str) -> bool:
        """Return whether a tombstone for the post has been seen. Raises `CatchingUp`."""
        for tail in self._tails:
            tail.catch_up()
        with self._lock:
            return _digest(post_id.encode()) in self._deleted

    def ruling(self, review: Review, source: Source) -> Ruling | None:
        """Return what to do about the review, or `None` if the post has been deleted. Raises `CatchingUp`."""
        if self.is_deleted(review.post.id):
            return None
        with self._lock:
            return _ruling(self._reviews.get(_revision(review), []), review.action, source)

    def _on_deletion(self, record: Message) -> None:
        if record.value() is None and (key := record.key()):
            with self._lock:
                self._deleted[_digest(key)] = None

    def _on_review(self, record: Message) -> None:
        if (value := record.value()) is None:
            return self._on_deletion(record)
        try:
            review = read_review(value, record.key()).review
        except BadPost:
            return None
        partition, rank = record.partition() or 0, (record.timestamp()[1], get_args(ReviewAction).index(review.action))
        with self._lock:
            seen = self._reviews.setdefault(_revision(review), [])
            rank = max([rank, *(each.rank for each in seen if each.partition == partition and not each.is_copy)])
            seen.append(_Seen(rank, partition, record.offset() or 0, review.action, COPY_OF in headers_of(record)))
        return None


def _ruling(seen: Sequence[_Seen], action: ReviewAction, source: Source) -> Ruling:
    """Choose the action to publish for a review.

    In one partition, offsets give the order. Across several, every review is answered with the latest action.
    """
    originals = [each for each in seen if not each.is_copy]
    is_seen = any((each.partition, each.offset) == (source.partition, source.offset) for each in seen)
    if not (is_seen and originals) or all(each.partition == source.partition for each in seen):
        return Ruling(action)
    latest = max(originals)
    if (latest.partition, latest.offset) != (source.partition, source.offset):
        return Ruling(latest.action)
    rival = max((each for each in seen if each.partition != source.partition), key=lambda each: each.offset)
    return Ruling(action, rival.partition if rival.offset >= source.offset else None)


def _revision(review: Review) -> tuple[bytes, int]:
    return _digest(review.post.id.encode()), review.post.revision


def _digest(post_id: bytes) -> bytes:
    """Hash an id, since ids can be long."""
    return hashlib.sha256(post_id).digest()[:16]
