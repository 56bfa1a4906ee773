"""A server that refuses because of its age is told from one that refuses for another reason."""

import socketserver
import threading

import pytest

from koperta.relay.server import Server, ServerFault
from koperta.relay.url import parse_url

UNKNOWN = b"-ERR unknown command `%s`, with args beginning with:\r\n"
FORBIDDEN = b"-NOPERM this user has no permissions to run the 'info' command\r\n"


def hello(version):
    return b"*4\r\n+server\r\n+redis\r\n$7\r\nversion\r\n$5\r\n%s\r\n" % version


@pytest.mark.parametrize(
    ("login", "answers", "cause"),
    [
        ("", {b"INFO": b"$19\r\nredis_version:5.0.7\r\n"}, "too old: it is Redis 5.0.7"),
        ("", {b"INFO": FORBIDDEN, b"HELLO": hello(b"6.0.9")}, "too old: it is Redis 6.0.9"),
        ("ola:word@", {b"AUTH": b"-ERR invalid password\r\n"}, "too old: it is Redis 5 or earlier"),
        ("", {b"INFO": FORBIDDEN, b"HELLO": hello(b"7.2.4")}, "refused a command"),
    ],
)
def test_a_refusal_names_the_age_if_that_is_the_cause(login, answers, cause):
    class Scripted(socketserver.StreamRequestHandler):
        def handle(self):
            while heading := self.rfile.readline():
                name = [self.rfile.readline() for _ in range(2 * int(heading[1:]))][1].strip()
                self.wfile.write(answers.get(name, UNKNOWN % name))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Scripted) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        url = parse_url(f"redis://{login}127.0.0.1:{listener.server_address[1]}")
        try:
            with Server(url) as server, pytest.raises(ServerFault, match=cause):
                server.run(("XADD", "stream", "NOMKSTREAM", "*", "a", "b"))
        finally:
            listener.shutdown()
