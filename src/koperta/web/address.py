"""Where the server listens, and under which names a browser may ask for it."""

import ipaddress
import socket
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from koperta.errors import KopertaError, cause_of

_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    has_tls: bool
    public_origin: str = ""
    """What a proxy in front of the server is reached at."""

    @property
    def url(self) -> str:
        """The start of every link that is given out."""
        name = socket.gethostname().lower() if self.is_everywhere else self.host
        return self.public_origin or _origin(self._scheme, name, self.port)

    @property
    def is_everywhere(self) -> bool:
        return (number := _as_ip(self.host)) is not None and number.is_unspecified

    @property
    def _scheme(self) -> str:
        return "https" if self.has_tls else "http"

    @cached_property
    def names(self) -> set[str]:
        own = socket.gethostname().lower()
        names = {own, f"{own}.local"} if self.is_everywhere else {self.host.lower()}
        return names | _LOOPBACK_NAMES | set(filter(None, [urlsplit(self.public_origin).hostname]))

    def takes_host(self, header: str) -> bool:
        """Refuse a name that a stranger's DNS could point here. Any port will do, for `ssh -L`."""
        name = _name_in(header)
        return name in self.names or (self.is_everywhere and _as_ip(name) is not None)

    def takes_origin(self, origin: str, host_header: str) -> bool:
        """Tell whether a request comes from this server's own page. Another port is a stranger."""
        own = filter(None, (f"{self._scheme}://{host_header.lower()}", self.public_origin))
        return origin.lower() in own

    def is_secure(self, origin: str) -> bool:
        return self.has_tls or origin.startswith("https:")


def listen(host: str, port: int) -> socket.socket:
    """Take the port, so that a failure comes before any link is shown. Raises KopertaError."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(place[:2], family=family)
    except (OSError, UnicodeError) as error:
        cause = cause_of(error).partition(" (while")[0] if isinstance(error, OSError) else error
        raise KopertaError(f"Cannot listen on {host}, port {port}: {cause}.") from None


def is_loopback(name: str) -> bool:
    return name == "localhost" or ((number := _as_ip(name)) is not None and number.is_loopback)


def read_public_url(text: str) -> str:
    """Return its origin, as a browser would write it. Raises KopertaError."""
    try:
        url = urlsplit(text.strip())
        name, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise KopertaError(
            "--public-url is no URL. Give one such as https://desk.example."
        ) from None
    if not name or not (url.scheme == "https" or (url.scheme == "http" and is_loopback(name))):
        raise KopertaError("--public-url must begin with https://, or a token could be overheard.")
    if url.path.strip("/") or url.query or url.fragment or url.username:
        raise KopertaError(
            "--public-url takes only a host and a port. Other pages on that host could answer for "
            "you, so give koperta a name or a port of its own."
        )
    return _origin(url.scheme, name, port or _USUAL_PORTS[url.scheme])


def _origin(scheme: str, name: str, port: int) -> str:
    host = f"[{name}]" if ":" in name else name
    return f"{scheme}://{host}" + ("" if port == _USUAL_PORTS[scheme] else f":{port}")


def _name_in(header: str) -> str:
    try:
        url = urlsplit(f"//{header}")
        is_plain = url.netloc == header and "@" not in header and url.port != 0
    except ValueError:
        return ""
    return url.hostname or "" if is_plain else ""


def _as_ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
