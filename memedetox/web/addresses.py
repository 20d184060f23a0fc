"""The address at which a client reached us, and the page that it called from."""

import ipaddress
import re
from urllib.parse import urlsplit

from fastapi import Request

from memedetox.web.refusals import Refusal

_SCHEME_HEADERS = ("x-forwarded-proto", "x-forwarded-scheme", "x-forwarded-protocol", "cloudfront-forwarded-proto")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_local_caller(request: Request) -> None:
    """Raises `Refusal` if a web page of another site may have made the request.

    Such a page can post to loopback, which shows in `Origin`, or point its own name there, which shows in `Host`.
    """
    host, port = _host_and_port("//" + request.headers.get("host", "localhost"))
    page, page_port = _host_and_port(request.headers["origin"]) if "origin" in request.headers else (host, port)
    if not (is_loopback(host) and is_loopback(page) and page_port == port):
        raise Refusal(
            403,
            "invalid_request",
            "with no keys, the server answers only requests to localhost, and no other site's pages: set "
            "MEMEDETOX_API_KEYS, or MEMEDETOX_NO_API_KEYS=true if something else guards it",
        )


def public_root(request: Request) -> str:
    """The server's root URL as the client sees it, from outside any proxy.

    Any proxy is believed: a client that forges these headers misleads only itself, provided that no cache keeps the
    answer.
    """
    headers = {name: ",".join(request.headers.getlist(name)) for name in request.headers}

    def said(parameter: str, *names: str) -> list[str]:
        """What each proxy said, the outermost first."""
        standard = re.findall(rf'\b{parameter}="?([^";,\s]+)', headers.get("forwarded", ""), re.IGNORECASE)
        return [*standard, *(each for name in names for each in headers.get(name, "").replace(",", " ").split())]

    address = [*said("host", "x-forwarded-host", "host"), "localhost"][0]
    schemes = [scheme.lower() for scheme in said("proto", *_SCHEME_HEADERS)]
    is_secure = "https" in schemes if schemes else _is_behind_silent_proxy(address, request)
    prefix = "".join(each.rstrip("/") for each in said("prefix", "x-forwarded-prefix") if each.startswith("/"))
    return f"{'https' if is_secure else 'http'}://{address}{prefix}/"


def _is_behind_silent_proxy(address: str, request: Request) -> bool:
    """Whether a domain was called at a port of the web that is not ours, as when a TCP load balancer ends TLS.

    That proxy could also speak plain HTTP. Then the client fails to connect, which is better than showing its key.
    """
    host, port = _host_and_port("//" + address)
    own_port = request.scope["server"][1]
    is_default = port is None and own_port != 80
    return (port in {443, 8443} and port != own_port) or (is_default and "." in host and not is_loopback(host))


def _host_and_port(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None
