"""Finds the user's messages in a run that lack a good signature."""

from collections.abc import Collection, Iterable, Iterator

from pydantic import ValidationError

from koperta.protocol.message import Message, WholeMessage
from koperta.run.findings import Finding
from koperta.signing.openssh import BadSignature, Signers
from koperta.signing.seal import Seal, content_of, stored_seal


def signature_faults(
    messages: Iterable[Message], run_paths: Collection[str], signers: Signers
) -> Iterator[Finding]:
    used: dict[str, str] = {}  # This says where each nonce was first met.
    for message in messages:
        if not (isinstance(message, WholeMessage) and message.sender.is_user):
            continue
        if not stored_seal(message.fields):
            yield Finding(message.where, "unsigned", f"{message.id} has no signature")
            continue
        try:
            seal = checked_seal(message, run_paths, signers)
            if used.setdefault(seal.nonce, message.where) != message.where:
                raise BadSignature(f"it is a copy of {used[seal.nonce]}")
        except BadSignature as fault:
            yield Finding(message.where, "bad-signature", f"{message.id}: {fault}")


def checked_seal(message: WholeMessage, run_paths: Collection[str], signers: Signers) -> Seal:
    """The seal, if an allowed key made it for a run at one of these paths. Raises BadSignature."""
    fields = message.fields
    try:
        seal = Seal.model_validate(stored_seal(fields))
    except ValidationError:
        raise BadSignature("its signature cannot be read") from None
    is_relayed = bool(seal.session)
    statement = seal.statement(content_of(fields, is_relayed=is_relayed))
    # As git does, so that a key which has since been retired still vouches for its own time.
    names = signers.names_behind(statement, seal.sshsig, at=seal.signed_at)
    by = message.verdict.by if message.verdict else ""
    if is_relayed and by not in names:
        raise BadSignature(f"it claims to be by {by or 'nobody'}, but {names[0]} signed it")
    if seal.run not in run_paths:
        raise BadSignature(f"it was signed for the run at {seal.run}")
    return seal
