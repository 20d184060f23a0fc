"""A cache for functions of one word, bounded in bytes: a post may hold a "word" of 100,000 characters."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_LONGEST = 32
_MOST_WORDS = 32_768


def cached_if_short(function: Callable[Concatenate[str, P], T]) -> Callable[Concatenate[str, P], T]:
    cached: Callable[..., T] = lru_cache(_MOST_WORDS)(function)

    @wraps(function)
    def call(word: str, /, *arguments: P.args, **options: P.kwargs) -> T:
        return (cached if len(word) <= _LONGEST else function)(word, *arguments, **options)

    return call
