"""Finds the message that a `corr_id` names. An id is only unique to its sender."""

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Action


class IdIndex:
    def __init__(self) -> None:
        self.latest: dict[str, Message] = {}
        # Only for ids that several senders use: each sender's latest message, the newest last.
        self._shared: dict[str, dict[str, Message]] = {}

    def add(self, message: Message) -> None:
        previous = self.latest.get(message.id)
        self.latest[message.id] = message
        if previous and (previous.sender.name != message.sender.name or message.id in self._shared):
            by_sender = self._shared.setdefault(message.id, {previous.sender.name: previous})
            by_sender.pop(message.sender.name, None)
            by_sender[message.sender.name] = message

    def sent_by(self, sender: str, message_id: str) -> Message | None:
        """The latest message with this id from this sender."""
        if message_id in self._shared:
            return self._shared[message_id].get(sender)
        latest = self.latest.get(message_id)
        return latest if latest and latest.sender.name == sender else None

    def correlated(self, message: Message) -> Message | None:
        """The earlier message that this one names.

        Of several with that id, it is the latest that concerns the same stage or step.
        """
        wanted = message.corr_id
        if wanted is None:
            return None
        if message.heading.action == Action.USER_WITHDRAWN and not message.sender.is_orchestrator:
            return self.sent_by(message.sender.name, wanted)
        if wanted not in self._shared:
            return self.latest.get(wanted)
        party = message.sender if message.sender.stage else message.recipient

        def closeness(other: Message) -> tuple[bool, bool]:
            ends = (other.sender, other.recipient) if party.stage else ()
            return party in ends, any(end.stage == party.stage for end in ends)

        return max(reversed(self._shared[wanted].values()), key=closeness)
