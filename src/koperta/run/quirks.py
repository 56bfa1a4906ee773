"""How an adapter tells the fold what is peculiar to its agent."""

from collections.abc import Iterator
from typing import ClassVar

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import MessageType
from koperta.run.stages import Stages
from koperta.run.transitions import Transition
from koperta.run.units import Unit

Fault = tuple[str, str]  # A fault is a finding's code and its reason.


class AgentQuirks:
    """An agent with no quirks. An adapter overrides what it needs.

    Each fold makes its own instance, so a subclass may remember earlier messages.
    """

    transitions: ClassVar[tuple[Transition, ...]] = ()
    """Rows to add to the table of transitions."""
    owed_types: ClassVar[tuple[MessageType, ...]] = (MessageType.REQUEST, MessageType.EVENT)
    """The types of message that stay open until a later one names them."""
    waits_for_approvals: ClassVar[bool] = True
    """Whether it is a fault to go on while an approval is open, or after a rejection."""

    def __init__(self, stages: Stages) -> None:
        self.stages = stages

    def apply(
        self, row: Transition, unit: Unit, message: Message, correlated: Message | None
    ) -> None:
        """Carry out a row. Override it for what depends on earlier messages.

        `correlated` is what the message names: for a reply of the user's, the request behind it.
        """
        self.stages.apply(row, unit, message)

    def stands_in_for(self, message: Message, correlated: Message) -> bool:
        """Whether `message` tells better what `correlated` told, so that a feed needs only it."""
        return False

    def faults(self, message: Message, correlated: Message | None) -> Iterator[Fault]:
        """Find what is wrong with a message under this agent's own rules."""
        return iter(())

    def builds_on(self, message: Message, request: Message) -> bool:
        """Whether `message` starts work that needs `request` to have been approved."""
        return False

    def works_beside(self, message: Message, request: Message) -> bool:
        """Whether `message` starts work that should wait while `request` is open."""
        return False
