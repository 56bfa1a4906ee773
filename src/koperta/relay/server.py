"""One connection to a Redis or Valkey server. This is the only module that uses `redis`.

Commands go out as written and are never retried, and each answer is checked against the shape
that was expected: a server is input like any other.
"""

import os
import re
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from koperta.errors import KopertaError
from koperta.relay.url import PASSWORD_VARIABLE, ServerUrl
from koperta.text import one_line

try:
    import redis
except ImportError:
    raise KopertaError(
        "A URL needs the redis package, which is not installed. "
        "Install koperta with its relay extra: pip install 'koperta[relay]'"
    ) from None

Command = Sequence[str | bytes | int]
RawEntry = tuple[str, dict[str, bytes]]  # An entry is its id and its fields.
Shape = TypeVar("Shape")

NUMBERS = TypeAdapter(list[int])
OPTIONAL_BYTES: TypeAdapter[bytes | None] = TypeAdapter(bytes | None)
BYTES_LIST = TypeAdapter(list[bytes])
OPTIONAL_BYTES_LIST = TypeAdapter(list[bytes | None])
_TIME = TypeAdapter(tuple[int, int])
_ENTRIES = TypeAdapter(list[tuple[str, list[bytes]]])
_STREAMS: TypeAdapter[list[tuple[bytes, Any]] | None] = TypeAdapter(list[tuple[bytes, Any]] | None)

LONGEST_BLOCK_S = 2.0  # One command may wait this many seconds on the server for news.
_SILENCE_TIMEOUT_S = 5.0  # After this, the server counts as lost.
_OLDEST_REDIS = 7
_PIECE_BYTES = 64 * 1024


class ServerFault(KopertaError):
    """The server refused the login or a command, or its answer makes no sense."""


class ServerLost(ServerFault):
    """The server cannot be reached. That may pass by itself."""


class Server:
    """Connects when first used, and again after a failure. Threads take turns."""

    def __init__(self, url: ServerUrl) -> None:
        self.url = url
        self._connection = _connection_to(url)
        self._turn = threading.RLock()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._turn:
            self._connection.disconnect()

    def ask(self, shape: TypeAdapter[Shape], *command: str | bytes | int) -> Shape:
        """Run one command, whose answer must have this shape."""
        return self.checked(shape, self.run(command)[0])

    def run(self, *commands: Command) -> list[Any]:
        """Run commands in one round trip. Pass each answer that matters through `checked`."""
        if not commands:
            return []
        with self._turn, self._explaining_failures():
            self._connection.send_packed_command(
                _in_pieces(self._connection.pack_commands(commands))
            )
            return [self._connection.read_response() for _ in commands]

    def run_together(self, *commands: Command) -> list[Any]:
        """Run commands so that nobody sees half of them."""
        answers = self.run(("MULTI",), *commands, ("EXEC",))[-1]
        with self._turn, self._explaining_failures():
            if not isinstance(answers, list) or len(answers) != len(commands):
                raise redis.InvalidResponse("a transaction's answers do not fit its commands")
            for answer in answers:
                if isinstance(answer, redis.RedisError):
                    raise answer
        return answers

    def checked(self, shape: TypeAdapter[Shape], answer: Any) -> Shape:
        try:
            return shape.validate_python(answer)
        except ValidationError:
            raise ServerFault(f"{self.url} does not answer as Redis does.") from None

    def time(self) -> float:
        """The server's clock, which both sides use so that their own need not agree."""
        seconds, microseconds = self.ask(_TIME, "TIME")
        return seconds + microseconds / 1e6

    def entries(self, stream: str, first: str, last: str) -> list[RawEntry]:
        """The entries of a stream from one id to another."""
        return self._as_entries(self.run(("XRANGE", stream, first, last))[0])

    def last_id(self, stream: str) -> str | None:
        """The id of a stream's newest entry, if it has one."""
        newest = self._as_entries(self.run(("XREVRANGE", stream, "+", "-", "COUNT", 1))[0])
        return newest[0][0] if newest else None

    def await_entries(
        self, stream: str, after: str, count: int, seconds: float = LONGEST_BLOCK_S
    ) -> list[RawEntry]:
        """The entries after an id, waiting on the server for a moment if there are none yet."""
        wait_ms = max(1, int(min(seconds, LONGEST_BLOCK_S) * 1000))  # Zero would mean for ever.
        command = ("XREAD", "COUNT", count, "BLOCK", wait_ms, "STREAMS", stream, after)
        streams = self.ask(_STREAMS, *command)
        return self._as_entries(streams[0][1]) if streams else []

    def _as_entries(self, answer: Any) -> list[RawEntry]:
        return [
            (entry_id, dict(zip(map(as_text, fields[::2]), fields[1::2], strict=False)))
            for entry_id, fields in self.checked(_ENTRIES, answer)
        ]

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # Answers that were not read would be taken for those of the next commands.
            self._connection.disconnect()
            # The parser raises the last two on bytes that are not Redis's protocol.
            if isinstance(error, redis.RedisError | OSError | ValueError | RecursionError):
                raise self._explained(error) from None
            raise

    def _explained(self, error: Exception) -> ServerFault:
        cause = str(error)
        if self.url.password:
            cause = cause.replace(self.url.password, "***")  # A server may quote what it was sent.
        cause = one_line(cause, 300).rstrip(".")
        is_login = isinstance(error, redis.AuthenticationError)
        is_refusal = is_login or isinstance(error, redis.ResponseError)
        if is_refusal and (version := _version_if_old(self.url, may_log_in=not is_login)):
            return ServerFault(
                f"{self.url} is too old: it is Redis {version}. "
                f"A relay needs Redis {_OLDEST_REDIS} or later, or Valkey."
            )
        if is_login:
            return ServerFault(
                f"{self.url} refused the login. Give the user in the URL, "
                f"and the password there or in {PASSWORD_VARIABLE}."
            )
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return ServerFault(
                f"The certificate of {self.url} is not trusted: {cause}. "
                "Name its issuer's certificate with ?ssl_ca_certs=FILE."
            )
        if isinstance(error, redis.ConnectionError | redis.TimeoutError | OSError):
            # A server that wants TLS hangs up on plain text without a word.
            may_want_tls = self.url.scheme == "redis" and "reset by peer" in cause
            hint = " If it uses TLS, write rediss://." if may_want_tls else ""
            return ServerLost(f"Cannot reach {self.url}: {cause}.{hint}")
        if isinstance(error, redis.ResponseError):
            return ServerFault(f"{self.url} refused a command: {cause}.")
        return ServerFault(f"{self.url} does not answer as Redis does: {cause}.")


def _version_if_old(url: ServerUrl, may_log_in: bool) -> str:
    """Ask a server that has refused something how old it is. Empty if it is new or silent."""
    connection = _connection_to(url)
    if not may_log_in:
        connection.username = connection.password = None
    version = ""
    # An ACL may forbid INFO, but never HELLO, which came with Redis 6.
    for question in (("INFO", "server"), ("HELLO", 2)):
        with suppress(redis.RedisError, OSError, ValueError, RecursionError):
            try:
                connection.send_command(*question)
                found = re.search(
                    r"(?:redis_version:|'version', b')([\d.]{1,20})",
                    str(connection.read_response()),
                )
            except redis.ResponseError as error:
                if re.match(r"unknown command .HELLO", str(error), re.IGNORECASE):
                    version = "5 or earlier"
                continue
            if found:
                version = found[1] if int(found[1].partition(".")[0]) < _OLDEST_REDIS else ""
                break
    connection.disconnect()
    return version


def as_text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _in_pieces(packed: list[bytes]) -> list[memoryview]:
    """The time limit is for each piece, so a large document also passes over a slow link."""
    wholes, size = [memoryview(part) for part in packed], _PIECE_BYTES
    return [whole[at : at + size] for whole in wholes for at in range(0, len(whole), size)]


def _connection_to(url: ServerUrl) -> Any:
    if url.socket_path and not hasattr(socket, "AF_UNIX"):
        raise KopertaError("This system has no unix:// sockets. Use redis:// or rediss://.")
    login: dict[str, Any] = {
        "db": url.database,
        "username": url.username or None,
        "password": url.password or None,
        "socket_timeout": _SILENCE_TIMEOUT_S,
        "socket_connect_timeout": _SILENCE_TIMEOUT_S,
        "protocol": 2,  # Its answers have one shape in every version of server and library.
    }
    kinds: dict[str, Any] = {
        "unix": redis.UnixDomainSocketConnection,
        "redis": redis.Connection,
        "rediss": redis.SSLConnection,
    }
    # Every wait has a time limit, so TCP's keep-alive is not needed. Some systems lack its options.
    over_tcp = {"host": url.host, "port": url.port, "socket_keepalive": False}
    login |= {"path": url.socket_path} if url.socket_path else over_tcp
    if url.scheme == "rediss":
        for option, file in url.tls_files:
            if not os.path.isfile(file):  # The library would only say that the server is away.
                raise KopertaError(f"The URL's {option} is {file}, which is not a file.")
        login |= {"ssl_cert_reqs": "required", "ssl_check_hostname": True, **dict(url.tls_files)}
    return kinds[url.scheme](**login)
