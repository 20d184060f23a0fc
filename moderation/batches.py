"""Takes many posts through the service side by side, and gives their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from inference import limits
from inference.runtime.device import POSTS_AT_ONCE
from moderation.posts.reading import Content, ReceivedPost

T = TypeVar("T")


def in_order(work: Callable[[ReceivedPost], T], posts: Iterable[ReceivedPost]) -> Iterator[T]:
    """`work` is a method of the service. Posts are read ahead only as far as one largest post's bytes."""
    ahead: deque[tuple[int, Future[T]]] = deque()
    with ThreadPoolExecutor(POSTS_AT_ONCE, "post") as threads:
        for post in posts:
            size = sum(map(len, post.content.pictures)) if isinstance(post.content, Content) else 0
            ahead.append((size, threads.submit(work, post)))
            while ahead and (
                ahead[0][1].done() or len(ahead) >= POSTS_AT_ONCE or sum(size for size, _ in ahead) > limits.POST_BYTES
            ):
                yield ahead.popleft()[1].result()
        while ahead:
            yield ahead.popleft()[1].result()
