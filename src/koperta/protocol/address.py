"""Who sends and receives: the orchestrator, the user, stages and their steps."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

USER = "user"
ORCHESTRATORS = ("orkiestrator", "orchestrator")
_HARNESS_UNIT = re.compile(r"((etap|stage)([0-9]+))(?:[.-].+|part[0-9]+)?")


@dataclass(frozen=True, slots=True)
class Address:
    name: str
    stage: str = ""  # empty for the orchestrator, the user and a missing address
    is_step: bool = False
    is_user: bool = False
    is_orchestrator: bool = False
    harness_word: str = ""  # `etap` or `stage` in the harness's own stages and steps

    @property
    def may_touch_tests(self) -> bool:
        return self.stage == f"{self.harness_word}1"


@lru_cache(maxsize=4096)
def address(written: str) -> Address:
    """Letter case is dropped from the protocol's own names, and kept in any other."""
    name = unicodedata.normalize("NFKC", written).strip().rstrip(".")
    lower = name.lower()
    if lower == USER:
        return Address(lower, is_user=True)
    if lower in ORCHESTRATORS:
        return Address(lower, is_orchestrator=True)
    if match := _HARNESS_UNIT.fullmatch(lower):
        return Address(lower, match[1], is_step=lower != match[1], harness_word=match[2])
    stage = name.partition(".")[0] or name
    return Address(name, stage, is_step=stage != name)


def harness_stages(word: str) -> tuple[str, ...]:
    return tuple(f"{word}{number}" for number in range(4))
