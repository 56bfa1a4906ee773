"""What each message does to the state of a stage or step. The first row that fits applies."""

from collections.abc import Collection, Sequence
from enum import Enum, auto

from msgspec import Struct

from koperta.protocol.address import Address
from koperta.protocol.heading import Heading
from koperta.protocol.vocabulary import RECEIPTS, Action, PromptKind, Status
from koperta.run.units import State


class End(Enum):
    """Which end of a message a row is about. A row fits only if that is a stage or a step."""

    SENDER = auto()
    RECIPIENT = auto()


class Effect(Enum):
    """What happens besides the change of state. `Stages.apply` carries it out."""

    NONE = auto()
    ABORT_STAGE = auto()  # The whole stage and its unfinished steps change with it.
    END_STAGE = auto()  # Its stage changes with it.
    FAIL = auto()  # Its questions no longer count, and the message is kept as the cause.
    PAUSE = auto()  # It remembers its state for RESUME.
    ASK = auto()  # It pauses, and shows as needing the user while the prompt is open.
    RESUME = auto()  # A blocked unit goes on. One that did nothing but ask is done instead.


class Transition(Struct, frozen=True):
    """One row. A condition that is left out holds for every message."""

    end: End
    becomes: State
    effect: Effect = Effect.NONE
    actions: Collection[str] = ()
    action_prefix: str = ""
    status: Status | None = None
    asks: Collection[PromptKind] = ()
    is_dispatch: bool = False
    remark: str = ""  # It is shown under the unit, with the message's `{action}` filled in.

    def subject(self, heading: Heading) -> Address:
        return heading.sender if self.end is End.SENDER else heading.recipient

    def fits(self, heading: Heading) -> bool:
        return (
            bool(self.subject(heading).stage)
            and (not self.actions or heading.action in self.actions)
            and heading.action.startswith(self.action_prefix)
            and self.status in (None, heading.status)
            and (not self.asks or heading.asks in self.asks)
            and (heading.is_dispatch or not self.is_dispatch)
        )


_FROM, _TO = End.SENDER, End.RECIPIENT

# Ends and questions. These outrank an adapter's rows.
DECISIVE = (
    Transition(_TO, State.ABORTED, Effect.ABORT_STAGE, actions={Action.STAGE_ABORT}),
    Transition(_FROM, State.ABORTED, Effect.ABORT_STAGE, actions={Action.STAGE_ABORTED}),
    Transition(_FROM, State.FAILED, Effect.FAIL, actions={Action.ERROR_CRITICAL}),
    Transition(_FROM, State.FAILED, Effect.FAIL, status=Status.FAILED),
    Transition(_FROM, State.DONE, Effect.END_STAGE, actions={Action.STAGE_DONE}),
    Transition(_TO, State.DONE, Effect.END_STAGE, actions={Action.STAGE_DONE}),
    Transition(_FROM, State.BLOCKED, Effect.ASK, asks={PromptKind.APPROVAL, PromptKind.INPUT}),
    Transition(_TO, State.RUNNING, is_dispatch=True),
)
# Reports of all other kinds. An adapter's rows come before these.
ORDINARY = (
    Transition(_FROM, State.RUNNING, Effect.RESUME, actions=RECEIPTS),
    Transition(
        _FROM,
        State.BLOCKED,
        Effect.PAUSE,
        actions={Action.USER_NOTICE},
        status=Status.BLOCKED,
        remark="waits after a notice",
    ),
    Transition(_FROM, State.BLOCKED, status=Status.BLOCKED, remark="waits after {action}"),
    Transition(_FROM, State.DONE, status=Status.DONE),
    Transition(_FROM, State.RUNNING),
)


def row_for(heading: Heading, own_rows: Sequence[Transition]) -> Transition | None:
    """The first row that fits, of those above with an adapter's own between them."""
    return next((row for row in (*DECISIVE, *own_rows, *ORDINARY) if row.fits(heading)), None)
