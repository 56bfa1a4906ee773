"""Talks to an ntfy server. The topic's URL is a secret, so no error quotes it."""

import base64
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from koperta.errors import KopertaError, cause_of

if TYPE_CHECKING:
    from urllib.request import OpenerDirector

_TIMEOUT_S = 10
_REFUSALS = (400, 403, 404, 405, 501)  # An old server, or a proxy, answers so to a withdrawal.
URL_FORM = 'the URL of a topic in quotes, such as "https://ntfy.sh/your-secret-topic"'


class _Refused(KopertaError):
    """The server would answer the same to another try."""


def is_topic_url(value: object) -> bool:
    try:
        url = urlsplit(value.strip() if isinstance(value, str) else "")
        is_server = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return False
    return bool(is_server and url.path.strip("/"))


def publish(topic: str, sequence_id: str, link: str) -> None:
    """Blocks, and raises KopertaError."""
    headers = {"Title": "koperta", "X-Sequence-ID": sequence_id} | ({"Click": link} if link else {})
    _ask("POST", topic, "", headers, b"An agent needs you.")


def withdraw(topic: str, sequence_id: str) -> None:
    """Blocks, and raises KopertaError. A server that will never do it must not hold up the rest."""
    with suppress(_Refused):
        _ask("DELETE", topic, f"/{sequence_id}", {}, None)


def _ask(method: str, topic: str, suffix: str, headers: dict[str, str], body: bytes | None) -> None:
    # These are imported here, as they would slow the launch.
    from http.client import HTTPException
    from urllib.error import HTTPError, URLError
    from urllib.request import Request

    url = urlsplit(topic.strip())
    login, _, server = url.netloc.rpartition("@")
    if login:
        headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
    target = url._replace(netloc=server, path=url.path.rstrip("/") + suffix, fragment="").geturl()
    try:
        _opener().open(Request(target, body, headers, method=method), timeout=_TIMEOUT_S).close()
    except HTTPError as error:
        error.close()
        failure = _Refused if error.code in _REFUSALS else KopertaError
        raise failure(f"{server} answered with status {error.code}") from None
    except OSError as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise KopertaError(f"{server} is out of reach ({cause_of(cause)})") from None
    except (HTTPException, ValueError):
        raise KopertaError(f"{server} cannot be asked for that topic") from None


def _opener() -> "OpenerDirector":
    """It follows no redirect, which would turn a POST into a GET that seems to succeed."""
    from urllib import request

    class NoRedirects(request.HTTPRedirectHandler):
        def redirect_request(self, *_: object, **__: object) -> None:
            return None

    return request.build_opener(NoRedirects)
