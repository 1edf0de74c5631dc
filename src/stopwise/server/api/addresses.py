"""The address under which clients reach the server, and the address that a request comes from."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import Request

from stopwise.server.config import Config

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# One subscriber holds a whole IPv6 network of this size.
_SUBSCRIBERS_BITS = 64


def base_url(config: Config, request: Request) -> str:
    if config.public_url:
        return config.public_url.rstrip("/")
    url = request.base_url
    if request.headers.get("x-forwarded-proto") == "https" and _is_proxy(config, _peer(request)):
        url = url.replace(scheme="https")
    return str(url).rstrip("/")


def client_address(config: Config, request: Request) -> str:
    """Who a request without a credential is counted against.

    Each proxy appends the address that it heard from to X-Forwarded-For. Whatever stands further left than the last
    proxy's entry was written by the client, and is never read.
    """
    client = _peer(request)
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).split(",")
    # Unless the proxies are named, a second private address may as well be a client on the same network.
    for entry in reversed(forwarded if config.trusted_proxies else forwarded[-1:]):
        heard_from = _parsed(entry)
        if heard_from is None or not _is_proxy(config, client):
            break
        client = heard_from
    if isinstance(client, ipaddress.IPv6Address):
        return str(ipaddress.IPv6Network((int(client), _SUBSCRIBERS_BITS), strict=False))
    return str(client)


def _is_proxy(config: Config, address: _Address | None) -> bool:
    if address is None:
        return False
    if config.trusted_proxies:
        return any(address in ipaddress.ip_network(network) for network in config.trusted_proxies)
    return address.is_loopback or (not address.is_global and _needs_a_proxy(config.public_url or ""))


def _needs_a_proxy(public_url: str) -> bool:
    """The server itself neither speaks HTTPS nor answers under a path."""
    parts = urlsplit(public_url)
    return parts.scheme == "https" or bool(parts.path.strip("/"))


def _peer(request: Request) -> _Address | None:
    return _parsed(request.client.host) if request.client else None


def _parsed(text: str) -> _Address | None:
    """Some proxies add the port, as in 192.0.2.1:4711 and [2001:db8::1]:4711."""
    text = text.strip()
    try:
        if text.startswith("[") or text.count(":") == 1:
            text = urlsplit(f"//{text}").hostname or ""
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
