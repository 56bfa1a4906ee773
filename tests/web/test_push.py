"""Push, from the app and from `serve`, through a real ntfy on a loopback port."""

import json
import socket
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest
from support.commands import PATIENCE, eventually
from support.redis_server import free_port, require
from support.runs import approval, dispatch
from support.serving import Server, link_of
from support.terminal import Terminal

from koperta.errors import KopertaError
from koperta.inbox import ntfy


@contextmanager
def ntfy_server(port, folder):
    require("ntfy")
    (folder / "ntfy.yml").write_text(
        f'listen-http: "127.0.0.1:{port}"\nvisitor-request-limit-burst: 99999\n'
    )
    command = ["ntfy", "serve", "--config", folder / "ntfy.yml"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: events(port) is not None)
            yield
        finally:
            process.kill()


def events(port):
    with suppress(OSError):
        url = f"http://127.0.0.1:{port}/topic/json?poll=1"
        with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as response:
            return [json.loads(line) for line in response]
    return None


def until(port, count):
    return eventually(lambda: len(found := events(port)) >= count and found)


@pytest.fixture
def port(home):
    port = free_port()
    (home / "settings.toml").write_text(f'[notifications]\nntfy = "http://127.0.0.1:{port}/topic"')
    return port


def test_one_notification_links_to_the_prompt_tells_nothing_and_is_withdrawn(run, port, tmp_path):
    run.add(dispatch("etap2", text="Begun"))
    with ntfy_server(port, tmp_path), Server(run.project) as server, Terminal(run.project) as app:
        app.sees("Begun")
        run.add(approval(text="Drop the invoices?"))
        app.sees("Esc Later")
        (sent,) = until(port, 1)
        assert sent["click"] == server.url + link_of(run)
        assert not any(word in json.dumps(sent) for word in ("invoices", "etap2", "shop"))
        assert server.device().open(run).send("approved").status == 200
        until(port, 2)
        app.sees("on Pixel")
        found = [(event["event"], event["sequence_id"]) for event in events(port)]
    assert found == [("message", sent["sequence_id"]), ("message_delete", sent["sequence_id"])]


def test_the_app_alone_pushes_and_a_later_start_withdraws_and_repeats_nothing(
    run, port, home, tmp_path
):
    run.add(approval("q1"), approval("q2", sender="etap3"))
    with ntfy_server(port, tmp_path):
        with Terminal(run.project) as app:
            app.until(lambda: len(list(home.glob("state/pushes/*.json"))) == 2)
        assert len(events(port)) == 2
        assert "click" not in events(port)[0]
        run.add(dispatch("etap2", "stage.resume", corr="q1"), approval("q3", sender="etap4"))
        with Server(run.project):
            found = until(port, 4)
    assert [event["event"] for event in found[2:]] == ["message_delete", "message"]
    assert len({event["sequence_id"] for event in found}) == 3


def test_a_server_that_hangs_or_is_away_delays_nothing_and_is_tried_again(run, port, tmp_path):
    require("ntfy")
    run.add(approval("q1"))
    with socket.create_server(("127.0.0.1", port)) as mute, Server(run.project) as server:
        with mute.accept()[0]:
            phone = server.device()
            assert phone.open(run).send("approved").status == 200
            run.add(approval("q2"))
            phone.open(run)
            assert "ntfy" not in phone.get("/").text  # The first attempt has not even ended.
            mute.close()
        page = eventually(lambda: "ntfy fails" in (text := phone.get("/").text) and text)
        assert "/topic" not in page
        with ntfy_server(port, tmp_path):
            assert until(port, 1)[0]["click"].endswith(link_of(run))
            eventually(lambda: "ntfy fails" not in phone.get("/").text)


class OnlyPosts(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.pushed.append(self.headers["X-Sequence-ID"])
        self.send_response(200)
        self.end_headers()

    def do_DELETE(self):
        self.send_error(404)


@pytest.fixture
def old_ntfy(port):
    with HTTPServer(("127.0.0.1", port), OnlyPosts) as server:
        server.timeout, server.pushed = PATIENCE, []
        yield server


def test_a_server_that_cannot_withdraw_still_gets_the_next_prompt(run, old_ntfy):
    run.add(approval("q1"))
    with Server(run.project):
        old_ntfy.handle_request()
        run.add(dispatch("etap2", "stage.resume", corr="q1"), approval("q2", sender="etap3"))
        old_ntfy.handle_request()
        old_ntfy.handle_request()
    assert len(set(old_ntfy.pushed)) == 2


def test_on_a_full_disk_each_prompt_is_still_pushed_once(run, old_ntfy):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    run.add(dispatch("etap2"))
    with Server(run.project) as server:
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (0, 0))
        run.add(approval("q1"), approval("q2", sender="etap3"))
        old_ntfy.handle_request()
        old_ntfy.handle_request()
    assert len(set(old_ntfy.pushed)) == 2


def test_a_refusal_names_the_status_and_no_secret(port, tmp_path):
    with ntfy_server(port, tmp_path), pytest.raises(KopertaError, match="status 40") as refused:
        ntfy.publish(f"http://ola:hunter2@127.0.0.1:{port}/no/such/secret", "a", "")
    assert "hunter2" not in str(refused.value) and "secret" not in str(refused.value)


@pytest.mark.parametrize("value", ["topic", "https://ntfy.example", "file:///topic", "http://[", 7])
def test_what_is_no_topic(value):
    assert not ntfy.is_topic_url(value)
