"""`https://`, and `http://` if it is listed so. A post's author chooses the URL, so every hop is checked."""

import asyncio
import ipaddress
import socket
import ssl
import threading
from collections.abc import Sequence
from urllib.parse import urljoin

import aiohttp
from aiohttp.abc import ResolveResult
from pydantic import AnyUrl, ValidationError
from yarl import URL

from inference.errors import BadPost, DependencyDown
from moderation.media.places import is_listed
from moderation.media.protocols import TooLarge, forbidden, not_found

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_REDIRECTS = 3
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def may_connect(address: str, networks: Sequence[Network]) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):  # An IPv4 address can be written as an IPv6 one in several ways.
        ip = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip
    return (ip.is_global and not ip.is_multicast) or any(ip in network for network in networks)


class _Resolver(aiohttp.ThreadedResolver):
    """The connection is made to the addresses that were checked, so a second answer from DNS changes nothing."""

    networks: Sequence[Network] = ()

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if allowed := [each for each in found if may_connect(each["host"], self.networks)]:
            return allowed
        raise forbidden("the host has a private address, outside MEMEDETOX_MEDIA_NETWORKS")


class Web:
    def __init__(self, places: Sequence[AnyUrl], networks: Sequence[Network], timeout: float) -> None:
        self._places, self._timeout = places, timeout
        # Only an asynchronous client can cap the whole exchange: a server may drip its headers for ever.
        # The loop is not shared: slow look-ups of posts' hosts would fill the threads that resolve names for others.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="web", daemon=True).start()
        self._session = asyncio.run_coroutine_threadsafe(self._open(networks), self._loop).result()

    def read(self, url: AnyUrl, most: int) -> bytes:
        fetching = asyncio.wait_for(self._follow(url, most), self._timeout)
        try:
            return asyncio.run_coroutine_threadsafe(fetching, self._loop).result()
        except (aiohttp.ClientError, OSError) as error:
            raise DependencyDown(f"the media host failed: {type(error).__name__}") from None
        except (ValidationError, ValueError):
            raise BadPost("unsupported_media_url", "the URL, or one that it redirects to, is malformed") from None

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._session.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _open(self, networks: Sequence[Network]) -> aiohttp.ClientSession:
        resolver = _Resolver()
        resolver.networks = networks
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver, ssl=ssl.create_default_context(), limit=0),
            headers={"Accept-Encoding": "identity", "User-Agent": "memedetox"},
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def _follow(self, url: AnyUrl, most: int) -> bytes:
        for _ in range(_REDIRECTS + 1):
            # As it is: quoting it anew would break a signature.
            async with self._session.get(URL(str(url), encoded=True), allow_redirects=False) as response:
                if response.status not in {301, 302, 303, 307, 308}:
                    return await _body(response, most)
                url = AnyUrl(urljoin(str(url), response.headers.get("Location", "")))
            if url.scheme not in {"http", "https"} or not is_listed(url, self._places):
                raise forbidden("the URL redirects out of MEMEDETOX_MEDIA_SOURCES")
        raise forbidden(f"the URL redirects over {_REDIRECTS} times")


async def _body(response: aiohttp.ClientResponse, most: int) -> bytes:
    if response.status >= 500 or response.status in {408, 429}:
        raise DependencyDown(f"the media host answered {response.status}")
    if response.status != 200:
        raise forbidden("the media host refused access") if response.status in {401, 403} else not_found()
    data = bytearray()
    while max(len(data), response.content_length or 0) <= most:
        if not (chunk := await response.content.readany()):
            return bytes(data)
        data += chunk
    raise TooLarge
