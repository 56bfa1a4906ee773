"""Names for runs and prompts that may stand in a link. They tell nothing, and name no file."""

from koperta.protocol.message import Message, digest_of
from koperta.supervisor.followed import FollowedRun

_ID_CHARACTERS = 20


def run_id(run: FollowedRun) -> str:
    return digest_of(run.key)[:_ID_CHARACTERS]


def prompt_id(request: Message) -> str:
    """It stays the same when the request is rewritten, and differs when it is asked anew."""
    return digest_of([request.where, request.sender.name, request.id])[:_ID_CHARACTERS]


def run_link(run: FollowedRun) -> str:
    return f"/runs/{run_id(run)}"


def prompt_link(run: FollowedRun, request: Message) -> str:
    return f"{run_link(run)}/prompts/{prompt_id(request)}"
