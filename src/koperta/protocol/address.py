"""Who sends and receives: the orchestrator, the user, stages and their steps."""

import re
import unicodedata
from functools import lru_cache

from msgspec import Struct

USER = "user"
ORCHESTRATORS = ("orkiestrator", "orchestrator")
_NUMBERED = re.compile(r"((etap|stage)([0-9]+))(?:[.-].+|part[0-9]+)?")


class Address(Struct, frozen=True):
    name: str
    stage: str = ""  # It is empty for the orchestrator, the user and a missing address.
    is_step: bool = False
    is_user: bool = False
    is_orchestrator: bool = False
    series: str = ""  # Numbered stages and their steps have `etap` or `stage` here.


@lru_cache(maxsize=4096)
def address(written: str) -> Address:
    """Read a name. Letter case is dropped from the protocol's own names, and kept in others."""
    name = unicodedata.normalize("NFKC", written).strip().rstrip(".")
    lower = name.lower()
    if lower == USER:
        return Address(lower, is_user=True)
    if lower in ORCHESTRATORS:
        return Address(lower, is_orchestrator=True)
    if match := _NUMBERED.fullmatch(lower):
        return Address(lower, match[1], is_step=lower != match[1], series=match[2])
    stage = name.partition(".")[0] or name
    return Address(name, stage, is_step=stage != name)
