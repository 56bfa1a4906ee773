"""Signs bytes and checks signatures with `ssh-keygen -Y`. No key is ever read by koperta."""

import base64
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from koperta.errors import KopertaError, explaining
from koperta.system.programs import find_program, run_program
from koperta.text import one_line

NAMESPACE = "koperta"
"""Keeps a signature that the same key made for git, or for a login, from counting here."""

_SIGNING_TIMEOUT_S = 120.0  # A person may have to type, or touch a key.
_CHECKING_TIMEOUT_S = 20.0
_KEY_TYPES = ("ssh-", "ecdsa-", "sk-")
_TOO_OLD = re.compile(
    rb"(?:unknown|illegal|invalid) option -- '?[YO]|unsupported operation for -Y"
    rb"|invalid option \"?verify-time",
    re.IGNORECASE,
)


class BadSignature(KopertaError):
    """The text says what is wrong with it, as the end of a sentence."""


class PassphraseNeeded(KopertaError):
    """The key is locked, and no agent holds it."""


@dataclass(frozen=True)
class SigningKey:
    path: Path
    """A private key, or the public half of one that `ssh-agent` holds."""
    may_ask: bool = False
    """Whether the terminal is free for `ssh-keygen` to ask for a passphrase."""

    def sign(self, statement: bytes, *, asking: bool = False) -> str:
        """The signature, as text. Raises PassphraseNeeded or another KopertaError."""
        arguments = ["-Y", "sign", "-n", NAMESPACE, "-f", str(self.path)]
        arguments += [] if asking else ["-P", ""]
        done = _ssh_keygen(arguments, statement, _SIGNING_TIMEOUT_S, keeps_terminal=asking)
        if done.returncode == 0:
            return done.stdout.decode("ascii", "replace").replace("\r\n", "\n")
        if b"passphrase" in done.stderr:
            problem = "was not given its passphrase" if asking else "has a passphrase"
            raise PassphraseNeeded(f"The key {self.path} {problem}. Unlock it with ssh-add first.")
        raise KopertaError(f"Cannot sign with {self.path}: {_complaint(done)}.")


class Signers:
    """An `allowed_signers` file. It is read at each check, so a removed key stops at once."""

    def __init__(self, path: Path) -> None:
        """Raises KopertaError if the file cannot be used, or `ssh-keygen` is missing or old."""
        self.path = path
        _ssh_keygen(["-Y", "find-principals"], b"", _CHECKING_TIMEOUT_S)
        lines = [line.strip() for line in self._text().splitlines()]
        for number, line in enumerate(lines, 1):
            has_key = any(word.startswith(_KEY_TYPES) for word in line.split()[1:])
            if line and not line.startswith("#") and not has_key:
                raise KopertaError(
                    f"{path}, line {number}: a line holds a name and then a public key, "
                    "as in: reviewer@example.org ssh-ed25519 AAAA..."
                )

    def names_behind(self, statement: bytes, signature: str, at: float | None = None) -> list[str]:
        """The names under which the file allows the key that signed. Raises BadSignature.

        A key's period of validity is judged at the time `at`, or else now.
        """
        when = [f"-Overify-time={time.strftime('%Y%m%d%H%M%S', time.localtime(at))}"] if at else []
        with tempfile.TemporaryDirectory(prefix="koperta-") as folder:
            # The copy has no byte-order mark, which OpenSSH would take for part of a name.
            allowed, signed = Path(folder, "allowed_signers"), Path(folder, "signature")
            signed.write_bytes(signature.encode("ascii", "replace"))

            def run(*arguments: str) -> subprocess.CompletedProcess[bytes]:
                common = ["-n", NAMESPACE, "-s", str(signed), "-f", str(allowed), *when]
                return _ssh_keygen(["-Y", *arguments, *common], statement, _CHECKING_TIMEOUT_S)

            names, why = [], ""
            # Each line goes alone, as OpenSSH stops at a key's first, even one that is for git.
            for number, line in self._lines_for(signature):
                allowed.write_bytes(("#\n" * (number - 1) + f"{line}\n").encode())
                done = run("find-principals")
                for name in done.stdout.decode("utf-8", "replace").splitlines():
                    done = run("verify", "-I", name)
                    names += [name] if done.returncode == 0 else []
                why += _remarks_on_lines(done)
            if names:
                return list(dict.fromkeys(names))
            alone = run("check-novalidate")
        if alone.returncode != 0:
            raise BadSignature("the signature does not fit it: one of the two was altered")
        fingerprint = alone.stdout.decode("ascii", "replace").split()[-1:]
        raise BadSignature(f"the key {''.join(fingerprint)} is not an allowed signer{why}")

    def _lines_for(self, signature: str) -> Iterator[tuple[int, str]]:
        """The numbered lines whose key is in the signature, as its signer or as their authority."""
        inside = _decoded("".join(re.sub("-----[A-Z ]+-----", "", signature).split()))
        for number, line in enumerate(self._text().splitlines(), 1):
            keys = (_decoded(word) for word in line.split() if word.startswith("AAAA"))
            if not line.lstrip().startswith("#") and any(key and key in inside for key in keys):
                yield number, line

    def _text(self) -> str:
        try:
            with explaining(f"Cannot read {self.path}"):
                return self.path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise KopertaError(f"Cannot read {self.path}: save it as UTF-8.") from None


def _decoded(text: str) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(text)
    return b""


def _ssh_keygen(
    arguments: list[str], given: bytes, timeout_s: float, *, keeps_terminal: bool = False
) -> subprocess.CompletedProcess[bytes]:
    if not find_program("ssh-keygen"):
        raise KopertaError("Signatures need ssh-keygen, from OpenSSH 8.9 or later.")
    with explaining("Cannot run ssh-keygen"):
        # In a session of its own it cannot write a question over the app's screen.
        done = run_program(
            ["ssh-keygen", *arguments], given, timeout_s, start_new_session=not keeps_terminal
        )
    if done.returncode and _TOO_OLD.search(done.stderr):
        raise KopertaError("This ssh-keygen is too old. Signatures need OpenSSH 8.9 or later.")
    return done


def _remarks_on_lines(done: subprocess.CompletedProcess[bytes]) -> str:
    """What OpenSSH has against lines of the signers' file, such as a key that is only for git."""
    said = re.findall(r"allowed_signers:(\d+): *([^\r\n]+)", done.stderr.decode("utf-8", "replace"))
    # A blank line gets this remark.
    faults = ((n, words) for n, words in said if words != "missing key")
    remarks = "; ".join(f"line {number} of the signers: {words}" for number, words in faults)
    return f" ({one_line(remarks, 300)})" if remarks else ""


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode("utf-8", "replace").splitlines()
    said = [line for line in lines if not line.startswith(("@", "Signing data"))]
    return one_line(" ".join(said)).rstrip(".") or f"ssh-keygen exited with {done.returncode}"
