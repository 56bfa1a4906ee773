"""Real keys, a relay in a thread, and the far side as a command sees it."""

import subprocess
import threading

from koperta.cli.main import main
from koperta.relay.relay import Relay
from koperta.relay.source import ServerSource
from koperta.relay.url import parse_url
from koperta.signing.openssh import Signers, SigningKey
from koperta.supervisor.supervisor import Supervisor
from support.commands import PATIENCE, eventually

REVIEWER = "reviewer@example.org"


class Keys:
    """The reviewer is an allowed signer, and the stranger is not."""

    def __init__(self, folder):
        self.reviewer, self.stranger = make_key(folder / "reviewer"), make_key(folder / "stranger")
        self.signers = folder / "allowed_signers"
        self.signers.write_text(signer_line(REVIEWER, self.reviewer), "utf-8")


def make_key(path, passphrase="", kind="ed25519"):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return path


def signer_line(name, key):
    return f"{name} {key.with_suffix('.pub').read_text('utf-8')}"


class RunningRelay:
    def __init__(self, url, paths, signers, name="build1", keep=3600):
        self.said, self.failure = [], None
        self._stop = threading.Event()
        signers = signers and Signers(signers)
        relay = Relay(
            parse_url(url), paths, name=name, signers=signers, keep=keep, report=self.said.append
        )
        self._thread = threading.Thread(target=self._run, args=[relay], daemon=True)
        self._thread.start()

    def _run(self, relay):
        try:
            relay.run(self._stop.is_set)
        except Exception as error:
            self.failure = error

    def has_said(self, words, times=1):
        def is_said():
            assert self.failure is None
            return sum(words in line for line in self.said) >= times

        return eventually(is_said)

    def stop(self):
        self._stop.set()
        self._thread.join(PATIENCE)


class FarSide:
    """Follows a server as the app does, but reads only when asked to."""

    def __init__(self, url, key=None, patience=PATIENCE):
        self.source = ServerSource(parse_url(url), patience)
        self.source.call_roll()
        self.source.listen(lambda run: None)
        self.supervisor = Supervisor([self.source])
        self.supervisor.find_key = lambda: key and SigningKey(key)

    @property
    def runs(self):
        self.supervisor.refresh()
        return self.supervisor.runs

    @property
    def run(self):
        (run,) = eventually(lambda: self.runs)
        return run

    def ids(self):
        return [message.id for message in self.run.state.messages]

    def request(self, msg_id="q1"):
        def find():
            requests = (prompt.request for prompt in self.run.open_prompts)
            return next((request for request in requests if request.id == msg_id), None)

        return eventually(find)


def command(*arguments):
    """The exit code of a command that is run in this process."""
    try:
        return main([str(word) for word in arguments])
    except SystemExit as stop:
        return stop.code
