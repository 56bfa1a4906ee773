"""A question with a key, which outlives its asker, so that a restart can collect the answer.

A key only says where to look. The answer counts if the question is the very same, down to the
bytes of its documents, since otherwise an old yes would pass for something that nobody has seen.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from koperta.client.asking import Asking, Channel
from koperta.errors import Closed, KopertaError, TimedOut
from koperta.journal.journal import LocalJournal
from koperta.protocol import payload
from koperta.protocol.answer import read_result
from koperta.protocol.message import Message, digest_of
from koperta.protocol.payload import OWN_KEY, Json, object_at
from koperta.protocol.vocabulary import Decision
from koperta.run.prompts import PromptRecord
from koperta.store.base import Scan

_POSSIBLE_FILE = re.compile(r"[\w./\\-]*\w\.\w+")
_MOST_MENTIONS = 200


class _AskedBefore(Exception):
    """Stops the write of a question that is in the run already."""

    def __init__(self, record: PromptRecord) -> None:
        self.record = record


class KeyedAsking(Asking):
    """Takes up the earlier question with this key if that still stands, and else asks anew.

    It holds no asker's lock, so the question stays open however this process ends.
    """

    def __init__(self, channel: Channel, sender: str, fields: Json, key: str) -> None:
        self._key = key
        channel.read_history()
        super().__init__(channel, sender, _with_key(fields, key, channel.journal))

    def _put(self, fields: Json) -> Message:
        journal = self._channel.journal

        def unless_asked_before() -> Json:
            earlier = _last_with_key(journal, self._sender, self._key)
            if earlier and _still_stands(earlier, fields, journal):
                raise _AskedBefore(earlier)
            # Naming the earlier question closes it, if it is still open.
            return {"msg_id": self._new_id(), "corr_id": earlier and earlier.request.id}

        try:
            return self._channel.send(self._sender, fields, unless_asked_before, Scan.THOROUGH)
        except _AskedBefore as asked:
            reply = asked.record.reply
            if reply and reply.taken_by:  # It needs no second receipt.
                self._outcome = reply.message
            return asked.record.request

    def stop_waiting(self, timed_out: bool = False) -> None:
        still_open = "The question stays open: ask it again with its key to collect the answer."
        with self._channel.lock:
            if timed_out and self._outcome is None:
                # A routine scan may not have found a reply that has just been written.
                self._channel.journal.refresh()
                if self._settled() is not None:
                    self.withdraw()  # This receives the reply instead.
            late = TimedOut(f"No reply came in time. {still_open}")
            self._outcome = self._outcome or (late if timed_out else Closed(still_open))

    def withdraw(self, timed_out: bool = False) -> None:
        with self._channel.lock:
            if isinstance(self._outcome, KopertaError) and self._settled() is None:
                self._outcome = None  # Only the wait has ended, and the question is still open.
            super().withdraw(timed_out)


def start_asking(channel: Channel, sender: str, fields: Json, key: str | None) -> Asking:
    if key is None:
        return Asking(channel, sender, fields)
    return KeyedAsking(channel, sender, fields, key)


def _with_key(fields: Json, key: str, journal: LocalJournal) -> Json:
    """A question's fields with its key, and with a digest of the question and its documents."""
    if not key.strip():
        raise KopertaError("The key is empty.")
    body = fields["payload"]
    names = [*payload.documents(body), *payload.changed_files(body)]
    names += [
        change["path"] for change in object_at(body.get(OWN_KEY), "call").get("file_changes", ())
    ]
    if payload.text_names_documents(body):
        words = (word for word in fields["user_message"].split() if len(word) < 300)
        names += [name for word in words for name in _POSSIBLE_FILE.findall(word)][:_MOST_MENTIONS]
    question = json.loads(json.dumps(fields))  # In the stored form, every key is a string.
    digest = digest_of([question, _file_digests(names, journal.location.project)])
    own = object_at(body, OWN_KEY) | {"key": key, "question_sha256": digest}
    return fields | {"payload": body | {OWN_KEY: own}}


def _last_with_key(journal: LocalJournal, sender: str, key: str) -> PromptRecord | None:
    """The sender's latest question under this key. Earlier ones have been replaced by it."""
    for record in reversed(journal.state.prompts.all.values()):
        is_senders = record.request.sender.name == sender
        if is_senders and object_at(record.request.payload, OWN_KEY).get("key") == key:
            return record
    return None


def _still_stands(record: PromptRecord, fields: Json, journal: LocalJournal) -> bool:
    """Whether `record` asks just what `fields` ask, and is open or has an answer that holds."""
    stored, asked = record.request.fields, json.loads(json.dumps(fields))
    if any(digest_of(stored.get(name)) != digest_of(asked[name]) for name in asked):
        return False
    if record.reply is None:
        return record.closure is None
    # An agent could have put both the question and a yes there before anything read the run.
    if not journal.is_proven(record.reply.message):
        return False
    # An abort is carried out once. It is no answer to the question when that is asked again.
    if record.reply.verdict.decision is Decision.ABORTED:
        return record.reply.taken_by is None
    if journal.state.prompts.pending_abort(record.stage):
        return False
    shown = read_result(record.reply.message).documents
    return _file_digests(shown, journal.location.project) == shown


def _file_digests(names: Iterable[str], project: Path) -> dict[str, str]:
    """The SHA-256 of those of the files that exist."""
    digests = {}
    for name in names:
        path = project / name.replace("\\", "/")
        with suppress(OSError, ValueError):
            if path.is_file():
                with path.open("rb") as file:
                    digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests
