"""What a request must pass before any model sees it: its key, and the limits on its body."""

import asyncio
import contextlib
import gzip
import hashlib
import hmac
import io
import zlib
from collections.abc import AsyncIterator, Sequence

from fastapi import Request
from pydantic import SecretStr
from starlette.requests import ClientDisconnect

from inference import limits
from memedetox.web.refusals import Refusal, busy

SMALL_BODY = 32 * 2**10
"""So many bytes of each body are always taken, so that uploads cannot keep a text out."""
_ALL_BODIES = 2 * limits.POST_BYTES
_UPLOAD_SECONDS = 60
_INFLATED_AT_ONCE = 2**18


class Gate:
    def __init__(self, keys: Sequence[SecretStr]) -> None:
        self._keys = [_digest(key.get_secret_value()) for key in keys]
        self._held = 0

    @contextlib.asynccontextmanager
    async def body_of(self, request: Request, most: int = limits.POST_BYTES) -> AsyncIterator[bytes]:
        """Give the body, inflated if it is gzip. It may have `most` bytes both before and after. Raises `Refusal`.

        It counts against the memory for all bodies until the block ends.
        """
        self._check_key(request)
        too_large = Refusal(413, "post_too_large", f"the request has over {most:,} bytes")
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        is_gzip, held = _is_gzip(request), 0

        async def collect(stream: AsyncIterator[bytes]) -> bytes:
            nonlocal held
            chunks, size = [], 0
            async for chunk in stream:
                chunks.append(chunk)
                size, held, self._held = size + len(chunk), held + len(chunk), self._held + len(chunk)
                if size > most:
                    raise too_large
                if size > SMALL_BODY and self._held > _ALL_BODIES:
                    raise busy()
            return b"".join(chunks)

        try:
            try:
                async with asyncio.timeout(_UPLOAD_SECONDS):
                    body = await collect(request.stream())
                    body = await collect(_inflated(body)) if is_gzip else body
            except (TimeoutError, ClientDisconnect):
                raise Refusal(408, "upload_too_slow", f"the body did not arrive in {_UPLOAD_SECONDS} seconds") from None
            yield body
        finally:
            self._held -= held

    def _check_key(self, request: Request) -> None:
        if not self._keys:
            return
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = request.query_params.get("key") or request.headers.get("x-goog-api-key")
        offered = offered or (bearer.strip() if scheme.lower() == "bearer" else None)
        if not offered:
            raise Refusal(401, "missing_api_key", "the request needs an API key")
        # Digests are of one length, and every key is compared, so the time tells nothing.
        if not sum(hmac.compare_digest(_digest(offered), key) for key in self._keys):
            raise Refusal(401, "invalid_api_key", "the API key is not valid")


def _is_gzip(request: Request) -> bool:
    """Raises `Refusal` for another compression. Any other value is ignored, since some clients put a charset there."""
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding in {"br", "compress", "deflate", "zstd"}:
        raise Refusal(400, "invalid_request", f"a body may be compressed with gzip, but not with {encoding}")
    return encoding in {"gzip", "x-gzip"}


async def _inflated(body: bytes) -> AsyncIterator[bytes]:
    """Inflate a piece at a time, so that a small body cannot fill the memory before its size is known."""
    file = gzip.GzipFile(fileobj=io.BytesIO(body))
    try:
        while chunk := await asyncio.to_thread(file.read, _INFLATED_AT_ONCE):
            yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Refusal(400, "invalid_request", "the body is not valid gzip, or is cut short") from None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
