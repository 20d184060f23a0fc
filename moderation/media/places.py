"""Whether a URL lies in a place that the operator listed."""

from collections.abc import Iterable
from urllib.parse import unquote

from pydantic import AnyUrl


def segments(url: AnyUrl) -> list[str]:
    return [part for part in unquote(url.path or "").replace("\\", "/").split("/") if part]


def is_listed(url: AnyUrl, places: Iterable[AnyUrl]) -> bool:
    """The parser has resolved plain dots. Those that are left were hidden behind an escaped slash."""
    path = segments(url)
    if url.username or url.password or any(part.partition(";")[0] == ".." for part in path):
        return False
    return any(
        (url.scheme, url.host, url.port) == (place.scheme, place.host, place.port)
        and path[: len(segments(place))] == segments(place)
        for place in places
    )
