"""The address that the table listens on, the one that it shows, and the names that it takes."""

import ipaddress
import socket
from urllib.parse import urlsplit


def clean_host(typed: str) -> str:
    """Return a typed host as a socket takes it."""
    host = typed.strip().lower().strip("[]")
    return "0.0.0.0" if host == "*" else host


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def url_of(host: str, port: object) -> str:
    """Return the URL to open. A browser cannot open 0.0.0.0, which means all local addresses."""
    address = _address(host)
    if address and address.is_unspecified:
        host = "::1" if address.version == 6 else "127.0.0.1"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def answers_to(host: str, header: str) -> bool:
    """Return whether a request names this server. Another name could be a site that points here."""
    try:
        name, host = urlsplit(f"//{header}").hostname or "", clean_host(host)
    except ValueError:
        return False
    own, asked = _address(host), _address(name)
    if own and own.is_unspecified and (asked or name == socket.gethostname().lower()):
        return True
    return name in (host, "localhost") or bool(asked and (asked.is_loopback or asked == own))
