"""The one pairing code that is good at a time. It lives only in memory and on the terminal."""

import hmac
import secrets
import time
from collections.abc import Callable

from koperta.errors import KopertaError

LIFETIME_S = 600
MOST_WRONG_ATTEMPTS = 20


class BadCode(KopertaError):
    """The code is wrong, used or too old. Which of these is not told."""


class Pairing:
    def __init__(self, report: Callable[[str], None]) -> None:
        """`report` tells the person at the terminal."""
        self.report = report
        self._code = ""
        self._ends_at = 0.0
        self._wrong_attempts = 0

    def renew(self) -> str:
        """Return a new code, which replaces the last."""
        # This is the wall clock, which also runs while the machine sleeps.
        self._code, self._ends_at = secrets.token_urlsafe(16), time.time() + LIFETIME_S
        self._wrong_attempts = 0
        return self._code

    def check(self, code: str) -> None:
        """Raise BadCode unless it is good. A wrong one counts, so this is no way to guess."""
        if self._code and time.time() < self._ends_at:
            if hmac.compare_digest(code.encode("utf-8", "replace"), self._code.encode()):
                return
            self._wrong_attempts += 1
            if self._wrong_attempts == MOST_WRONG_ATTEMPTS:
                self._code = ""
                self.report(f"The link is void after {MOST_WRONG_ATTEMPTS} wrong attempts to pair.")
        raise BadCode(
            "A link works once, for ten minutes. "
            "Press Enter in the terminal where koperta serves, and open the new one."
        )

    def redeem(self, code: str) -> None:
        """Use the code up. Raises BadCode."""
        self.check(code)
        self._code = ""
