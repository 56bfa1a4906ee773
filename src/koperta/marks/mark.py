"""What a mark is, and the labels that marks carry."""

from dataclasses import dataclass
from enum import StrEnum

Span = tuple[int, int]
"""The first character of a stretch of a command, and the one after its last."""


class Risk(StrEnum):
    """Why something deserves a second look. The most pressing comes first."""

    FORCE_PUSH = "force push"
    PIPED_INTO_SHELL = "pipes into a shell"
    MIXED_SCRIPTS = "look-alike letters"
    SUDO = "sudo"
    DELETES = "deletes"
    SECRETS = "secrets"
    KOPERTA_SETTINGS = "koperta's settings"
    AGENT_SETTINGS = "agent's settings"
    GIT_SETTINGS = "git's settings"
    OUTSIDE = "outside the project"
    LINK = "through a link"
    UNCHECKED = "not checked"


@dataclass(frozen=True)
class Mark:
    """A hint about one part of a call. That a call has none does not make it safe."""

    label: str
    detail: str
    """What was found, in a few words. It quotes the call, so show it as untrusted text."""
    span: Span | None = None
    """Where it stands in the command. None for a mark on a file or on another argument."""
