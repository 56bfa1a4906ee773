"""A server's URL: what it says, and how to name it without its password."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from koperta.errors import KopertaError
from koperta.system.paths import user_path

PASSWORD_VARIABLE = "KOPERTA_REDIS_PASSWORD"
_DEFAULT_PORT = 6379
_SCHEMES = ("redis", "rediss", "unix")
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_OPTIONS = ("db", "username", "password", *_TLS_OPTIONS)
_ESCAPE_HINT = "In a password, write / ? # @ & as %2F %3F %23 %40 %26."


@dataclass(frozen=True)
class ServerUrl:
    """Where a server is, how to log in, and which of its runs are meant."""

    scheme: str
    host: str = ""
    port: int = 0
    socket_path: str = ""
    database: int = 0
    username: str = ""
    password: str = field(default="", repr=False)
    tls_files: tuple[tuple[str, str], ...] = ()  # Each is the name of an option and its file.
    selection: str = ""  # This follows the `#`, and names a machine, or a machine and a run.

    def __str__(self) -> str:
        """The server alone, which is safe to print."""
        if self.scheme == "unix":
            database = f"?db={self.database}" if self.database else ""
            return f"unix://{self.socket_path}{database}"
        host = f"[{self.host}]" if ":" in self.host else self.host
        database = f"/{self.database}" if self.database else ""
        return f"{self.scheme}://{host}:{self.port}{database}"


def parse_url(text: str) -> ServerUrl:
    """Read a URL. No error quotes it: in a malformed one, any part may be the password."""
    parts, port = _split(text)
    options = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True))
    if not options.keys() <= set(_OPTIONS):
        raise KopertaError(f"A URL's options are {', '.join(_OPTIONS)}. {_ESCAPE_HINT}")
    tls_files = tuple(
        (name, str(user_path(options[name]))) for name in _TLS_OPTIONS if name in options
    )
    if tls_files and parts.scheme != "rediss":
        raise KopertaError("The ssl_ options need a rediss:// URL. Any other is not encrypted.")

    is_socket = parts.scheme == "unix"
    if is_socket and (parts.hostname or not parts.path or re.search(":.*@", parts.path)):
        raise KopertaError("A socket's URL has three slashes, as in unix:///run/redis.sock.")
    if not is_socket and not parts.hostname:
        raise KopertaError(f"The URL names no host, as {parts.scheme}://example.org would.")
    database = options.get("db") or ("" if is_socket else parts.path.strip("/")) or "0"
    if not re.fullmatch("[0-9]{1,9}", database):
        raise KopertaError(
            "After the host, a URL takes a database's number. To name a run, add #MACHINE/RUN."
        )
    password = unquote(parts.password or "") or options.get("password")
    return ServerUrl(
        scheme=parts.scheme,
        host=parts.hostname or "",
        port=_DEFAULT_PORT if port is None else port,
        socket_path=unquote(parts.path) if is_socket else "",
        database=int(database),
        username=unquote(parts.username or "") or options.get("username", ""),
        password=password or os.environ.get(PASSWORD_VARIABLE, ""),
        tls_files=tls_files,
        selection=unquote(parts.fragment).strip("/"),
    )


def _split(text: str) -> tuple[SplitResult, int | None]:
    malformed = KopertaError(f"The URL's host or port cannot be read. {_ESCAPE_HINT}")
    try:
        parts = urlsplit(text)
        port = parts.port
    except ValueError:
        raise malformed from None
    if parts.scheme not in _SCHEMES:
        raise KopertaError("A URL starts with redis://, rediss:// or unix://, for Valkey too.")
    # A bare / ? or # in a password ends the host early, and leaves the real one behind an @.
    if ":" in parts.netloc and "@" not in parts.netloc and "@" in parts.path + parts.fragment:
        raise malformed
    return parts, port
