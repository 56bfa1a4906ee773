"""The manual's server, with its TLS and its ACL, as it is written there."""

import re
import shlex
import subprocess

import pytest
from support.commands import ROOT, eventually, example
from support.redis_server import PROGRAM, RedisServer, require
from support.relays import command
from support.runs import FolderRun, approval, dispatch

from koperta.protocol.answer import Answer
from koperta.relay.server import Server, ServerFault
from koperta.relay.url import parse_url


@pytest.fixture
def server(tmp_path_factory):
    require(PROGRAM, "openssl")
    folder = tmp_path_factory.mktemp("server")
    making = example("relay.md", "sh", "openssl").replace("DNS:hub.example.org", "IP:127.0.0.1")
    subprocess.run(shlex.split(making.replace("\\\n", "")), cwd=folder, check=True)
    server = RedisServer(folder)
    settings = example("relay.md", "conf").replace("6380", str(server.port))
    server.settings = folder / "koperta.conf"
    server.settings.write_text(f"{settings}bind 127.0.0.1\n", "utf-8")
    server.arguments = ["koperta.conf"]
    server.url_for = lambda user, password=None, host="127.0.0.1": (
        f"rediss://{user}:{password or f'{user.upper()}-PASSWORD'}@{host}:{server.port}"
        f"?ssl_ca_certs={folder / 'server.crt'}"
    )
    with server:
        yield server


def test_each_login_may_do_all_that_it_needs(server, start_relay, far_side, run, capsys, home):
    run.document("plan.md", "Plan")
    run.add(approval(text="See plan.md"))
    gone = FolderRun(run.project, 2)
    gone.add(dispatch("etap0"))
    start_relay(run.project, url=server.url_for("build1")).stop()
    gone.files()[0].unlink()
    gone.path.rmdir()
    relay = start_relay(run.project, url=server.url_for("build1"))
    far = far_side(server.url_for("reviewer"))
    shown = far.run.review_material(far.request())
    far.run.send(far.request(), Answer(decision="approved"), shown=shown)
    server.restart_empty()
    relay.has_said("Publishing", times=2)
    assert command("status", server.url_for("reviewer")) == 0
    assert run.decisions() == [("q1", "approved")]
    assert not any("refused a command" in line for line in relay.said)
    stored = [
        path for folder in (home, run.project) for path in folder.rglob("*") if path.is_file()
    ]
    assert not any(b"PASSWORD" in path.read_bytes() for path in stored)
    assert "PASSWORD" not in "".join([*relay.said, *capsys.readouterr(), far.run.key])


@pytest.mark.parametrize(
    ("user", "forbidden"),
    [
        ("reviewer", ("XADD", "koperta:build1:0:log:0", "*", "raw", "{}")),
        ("build1", ("XREVRANGE", "koperta:build2:0:log:0", "+", "-")),
    ],
)
def test_each_login_is_kept_to_its_part(server, user, forbidden):
    with Server(parse_url(server.url_for(user))) as connection, pytest.raises(ServerFault) as fault:
        connection.run(forbidden)
    assert re.search("no permissions", str(fault.value), re.IGNORECASE)


def test_a_server_may_demand_a_clients_certificate(server):
    server.arguments += ["--tls-auth-clients", "yes", "--tls-ca-cert-file", "server.crt"]
    server.restart_empty()
    url = server.url_for("reviewer")
    certificate = url.rpartition("=")[2]
    assert command("status", url) == 2
    files = f"&ssl_certfile={certificate}&ssl_keyfile={certificate.removesuffix('crt')}key"
    assert command("status", url + files) == 0


def test_a_person_may_be_kept_to_one_machine(server, start_relay, run, keys):
    manual = (ROOT / "docs/reference/relay.md").read_text("utf-8")
    narrow = re.search("`(%R~koperta:build1.*?)`", manual)[1]
    narrowed = server.settings.read_text("utf-8").replace("%R~koperta:* ~koperta:*:inbox", narrow)
    server.settings.write_text(narrowed, "utf-8")
    server.restart_empty()
    run.add(approval())
    start_relay(run.project, url=server.url_for("build1"))
    url = f"{server.url_for('reviewer')}#build1"
    assert command("reply", url, "q1", "--approve", "--sign", keys.reviewer) == 0


def test_a_relay_under_another_name_than_its_login_stops(server, run, spawn):
    relay = spawn("relay", server.url_for("build1"), run.project, "--name", "build2")
    assert eventually(relay.poll) == 2
    assert "refused a command" in relay.stderr.read()


def test_a_wrong_password_or_certificate_is_named(server, capsys):
    for url, cause in (
        (server.url_for("reviewer", "hunter2"), "refused the login"),
        (server.url_for("reviewer").partition("?")[0], "is not trusted"),
        (server.url_for("reviewer", host="127.1"), "is not trusted"),
        (f"{server.url_for('reviewer')}.missing", "server.crt.missing"),
    ):
        assert command("status", url) == 2
        complaint = capsys.readouterr().err
        assert cause in complaint
        assert "hunter2" not in complaint
