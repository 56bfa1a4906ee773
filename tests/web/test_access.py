"""Who gets in, tried over plain HTTP against the real server."""

import hashlib
import json
import os
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.commands import ROOT, eventually, finished, koperta
from support.redis_server import free_port, require
from support.runs import approval
from support.serving import Device, Server

from koperta.cli.main import main
from koperta.errors import KopertaError
from koperta.store import agents
from koperta.web import devices, pairing
from koperta.web.address import Address, read_public_url
from koperta.web.guard import LONGEST_BODY
from koperta.web.server import MOST_CONNECTIONS
from koperta.web.stream import MOST_FOR_A_DEVICE


@pytest.fixture(scope="module")
def phone(served):
    return served.device("Own phone")


def test_a_stranger_on_loopback_sees_and_sends_nothing(served, phone, shop):
    shop.add(approval(text="The secret plan?"))
    page, stranger = phone.open(shop), Device(served.port)
    run, view = page.link.partition("/prompts")[0], page.facts["view"]
    for path in ("/", "/live", page.link, run, f"{run}/live", f"{view}/live", f"{view}/lines"):
        response = stranger.get(path)
        assert (response.status, "secret plan" in response.text) == (401, False)
    for path in (f"{run}/send", f"{run}/save", f"{run}/dismiss", f"{view}/send", f"{view}/save"):
        assert stranger.post(path, {}).status == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Koperta-Key": None}, 401),  # Another port of the same host is sent the cookie too.
        ({"Koperta-Key": "é"}, 401),
        ({"Cookie": None}, 401),
        ({"Origin": None}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, 421),
        ({"Host": "elsewhere.example@127.0.0.1"}, 421),
    ],
)
def test_a_yes_needs_both_secrets_and_our_own_host_and_origin(phone, shop, headers, status):
    shop.add(approval())
    page = phone.open(shop)
    assert page.send("approved", headers=headers).status == status
    assert shop.replies() == []
    assert page.send("approved").status == 200


def test_no_file_holds_a_secret_or_what_would_pass_for_one(served):
    code, device = served.new_code(), Device(served.port)
    cookie = device.pair(code, "Tablet").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    name, _, token = device.headers["Cookie"].partition("=")
    files = [path for path in served.home.rglob("*") if path.is_file()]
    stored = "".join(f"{path}{path.read_text('utf-8', 'replace')}" for path in files)
    assert not any(secret in stored for secret in (code, token, device.headers["Koperta-Key"]))
    hashed = hashlib.sha256(token.encode()).hexdigest()
    assert hashed in stored
    assert device.get("/", {"Cookie": f"{name}={hashed}"}).status == 401


def test_a_link_works_once_and_a_new_one_replaces_it(served):
    old, code, device = served.new_code(), served.new_code(), Device(served.port)
    assert device.pair(old).status == 403
    checks = [device.post("/pair/check", {"code": each}).status for each in (old, code, code)]
    assert checks == [403, 200, 200]
    assert device.pair(code, "rule:<b>").status == 409  # A slip in the name does not use it up.
    assert device.pair(code, "Żaneta's phone").status == 200
    served.sees("Paired: Żaneta's phone")
    assert [Device(served.port).pair(again).status for again in (code, "")] == [403, 403]


@pytest.mark.parametrize("path", ["/pair", "/pair/check"])
def test_a_link_is_void_after_too_many_wrong_attempts(served, path):
    code, device = served.new_code(), Device(served.port)
    for number in range(pairing.MOST_WRONG_ATTEMPTS):
        assert device.post(path, {"code": f"guess-ż{number}", "name": "Pixel"}).status == 403
    assert device.pair(code).status == 403
    served.sees("The link is void")


def test_a_link_lasts_ten_minutes(monkeypatch):
    codes, now = pairing.Pairing(print), time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    code = codes.renew()
    monkeypatch.setattr(time, "time", lambda: now + 601)
    with pytest.raises(pairing.BadCode):
        codes.redeem(code)
    monkeypatch.setattr(time, "time", lambda: now + 599)
    codes.redeem(code)


def test_no_link_goes_into_a_pipe_and_a_signal_ends_it_well(run, spawn):
    child = spawn("serve", run.project, "--port", 0)
    first = child.stdout.readline()
    child.terminate()
    code, rest, errors = finished(child)
    assert "only on a terminal" in rest and "/pair" not in first + rest
    assert (code, errors) == (0, "")


def test_revoking_ends_the_open_stream(served, phone, shop, capfd):
    device = served.device("Lost phone")
    with device.asking("GET", "/live") as stream:
        assert b"regions" in stream.readline()
        assert main(["devices"]) == 0
        assert "Lost phone" in capfd.readouterr().out
        assert main(["devices", "--revoke", "lost PHONE"]) == 0
        assert b"is_revoked" in stream.read()
    assert (device.get("/").status, phone.get("/").status) == (401, 200)
    assert main(["devices", "--revoke", "Lost phone"]) == 2


def test_a_stored_device_still_gets_in_until_all_are_revoked(home):
    shutil.copytree(ROOT / "tests/stored/web-1", home, dirs_exist_ok=True)
    device = devices.find("sample-token")
    assert (device.name, device.has_key("sample-key"), device.has_key("")) == ("Pixel", True, False)
    assert devices.add("pixel")[0].name == "pixel 2"
    assert main(["devices", "--revoke-all"]) == 0
    assert devices.paired() == []


def test_devices_that_cannot_be_listed_do_not_pass_for_revoked(home, capfd):
    (home / "state").mkdir(exist_ok=True)
    (home / "state/devices").touch()
    assert main(["devices", "--revoke-all"]) == 2
    assert "Cannot read" in capfd.readouterr().err


@pytest.mark.parametrize("command", ["serve", "devices"])
def test_an_agent_cannot_start_it(command, tmp_path):
    agents.note(agents.RunningAgent(os.getpid(), "Codex", tmp_path, tmp_path))
    done = koperta(command, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "acts for the user" in done.stderr


def test_every_response_forbids_framing_and_outside_content(served, phone):
    stranger = Device(served.port)
    for response in (phone.get("/"), phone.get("/no"), stranger.get("/"), stranger.get("/pair")):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "img-src" not in policy
        assert response.headers["Cache-Control"] == "no-store"


def test_no_path_names_a_file(phone, shop):
    assert phone.get("/static/page.css").status == 200
    for path in ("/static/../guard.py", "/static/%2e%2e/guard.py", "/static/", "/runs/..%2f.."):
        assert phone.get(path).status == 404
    assert phone.get(f"/runs/{shop.path}").status == 404


def test_a_body_is_refused_by_its_length_or_its_shape(served, phone, shop):
    shop.add(approval())
    send, stranger = f"{phone.open(shop).facts['view']}/send", Device(served.port)
    assert phone.ask("POST", send, None, {"Content-Length": LONGEST_BODY + 1}).status == 413
    assert stranger.ask("POST", "/pair", None, {"Content-Length": 1025}).status == 413
    assert stranger.ask("POST", "/pair", None, {"Transfer-Encoding": "chunked"}).status == 411
    for body in (b"", b"\xff", b"[]", b"[" * 100_000, json.dumps({"act": None})):
        assert phone.ask("POST", send, body).status == 400
    assert phone.get(send).status == 405


def test_idle_connections_give_way_to_a_device(served, phone):
    with ExitStack() as stack:
        first, *_ = [
            stack.enter_context(socket.create_connection(("127.0.0.1", served.port), 15))
            for _ in range(MOST_CONNECTIONS + 1)
        ]
        assert phone.get("/").status == 200
        assert first.recv(1) == b""


def test_a_stream_too_many_ends_the_oldest(phone):
    with ExitStack() as stack:
        oldest, *_ = [
            stack.enter_context(phone.asking("GET", "/live/count"))
            for _ in range(MOST_FOR_A_DEVICE + 1)
        ]
        assert b"clock" in oldest.read()  # Reading returns only at its end.


def _fingerprint_and_trust(server):
    pem = ssl.get_server_certificate(("127.0.0.1", server.port))
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest().hex(":").upper()
    server.sees(digest[:47], digest[48:])
    return digest, ssl.create_default_context(cadata=pem)


def test_off_loopback_it_serves_only_tls_and_a_restart_keeps_certificate_and_device(run):
    with Server(run.project, "--host", "0.0.0.0", port=free_port()) as server:
        assert server.url.startswith("https://")
        digest, trust = _fingerprint_and_trust(server)
        with pytest.raises(OSError):
            Device(server.port).get("/pair")
        device = Device(server.port, trust)
        assert "Secure" in device.pair(server.new_code()).headers["Set-Cookie"]
    with Server(run.project, "--host", "0.0.0.0", port=server.port) as server:
        assert _fingerprint_and_trust(server)[0] == digest
        assert device.get("/").status == 200


def test_your_own_certificate_and_a_proxys_name(run, tmp_path):
    require("openssl")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=desk"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    flags = ("--cert", cert, "--key", key, "--public-url", "https://Desk.example:443/")
    with Server(run.project, *flags, port=(port := free_port())) as server:
        assert server.url == "https://desk.example"
        device = Device(port, ssl.create_default_context(cafile=cert))
        device.headers["Origin"] = server.url
        assert device.pair(server.new_code()).status == 200
        assert device.get("/", {"Host": "desk.example"}).status == 200


@pytest.mark.parametrize(
    "url", ["http://desk.example", "desk.example", "https://desk.example/koperta", "https://[", ""]
)
def test_a_public_url_must_be_https_and_an_origin_of_its_own(url):
    with pytest.raises(KopertaError, match="--public-url"):
        read_public_url(url)


def test_a_forwarded_port_is_our_own_and_a_strangers_name_is_not():
    address = Address("127.0.0.1", 8765, has_tls=False)
    assert all(map(address.takes_host, ("localhost:9000", "LOCALHOST", "[::1]:1")))
    assert not any(map(address.takes_host, ("", "localhost.example", "localhost/x", "localhost:x")))
    assert address.takes_origin("http://localhost:9000", "localhost:9000")


def test_a_start_that_cannot_work_names_the_cause(served, run, capfd):
    for flags, cause in (
        (["--port", served.port], "already in use"),
        (["--cert", __file__], "go together"),
        (["--port", 0, "--cert", __file__, "--key", __file__], "not a certificate"),
        (["--port", 0, "--cert", Path("no.pem"), "--key", __file__], "Cannot read"),
    ):
        assert main(["serve", str(run.project), *map(str, flags)]) == 2
        assert cause in capfd.readouterr().err


def test_the_demo_is_served():
    with Server("--web", "--speed", 20, command="demo") as server:
        device = server.device()
        eventually(lambda: all(text in device.get("/").text for text in ("plan.md", "force push")))
        server.send("\x03")
        assert server.exit_code() == 0
    assert devices.paired() == []  # Its devices were its own.
