"""What a run needs, does or has done, in short. All text here is one line, and safe to show."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from koperta.inbox.change_sizes import ChangeSize
from koperta.inbox.gists import Gist
from koperta.inbox.inbox import Entry, Group, Inbox
from koperta.inbox.markdown import plain_words
from koperta.inbox.wording import plain_words_of
from koperta.masking import masked, masked_line
from koperta.protocol.message import Message
from koperta.protocol.progress import Gate
from koperta.protocol.vocabulary import Decision, PromptKind, word_for
from koperta.run.prompts import Response
from koperta.run.standing import is_cut_short
from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.delivery import (
    is_stopping,
    reply_outlook,
    when_message_arrives,
    when_reply_arrives,
)
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, duration, one_line

_LATE_S = 60  # After this, something undelivered is marked.
_MESSAGES_LOOKED_AT = 30  # A run's last words are sought among these.
_MOST_CHARACTERS = 1000


class Note(NamedTuple):
    """Something of the user's that is not delivered yet, or anything else out of the ordinary."""

    about: Literal["message", "abort", "warning"]
    text: str


class Summary(NamedTuple):
    """One row of the board. With a gist, a question or a trouble, the row shows that instead."""

    project: str
    place: str
    state: State
    gist: Gist | None
    question: str  # The agent asks this in its own window.
    headline: str  # This is its topic, or its name and how many stages are done.
    loop: Unit | None  # This unit's iteration and the gate take the headline's place.
    gate: Gate | None
    doing: str  # This is the call that runs, or else its last words.
    failure: str
    size: ChangeSize | None
    notes: list[Note]
    last_words: str | None = None  # The row of an unread turn has these, in place of `doing`.


def summarize(inbox: Inbox, entry: Entry) -> Summary:
    run = entry.run
    asks_itself = entry.group is Group.NEEDS_YOU and not (
        entry.prompt or entry.trouble or entry.turn_end
    )
    question = (
        masked_line(_last_words(run.host or run), _MOST_CHARACTERS) or "It asks in its own window."
    )
    loop, gate = _progress(run)
    return Summary(
        project=masked_line(inbox.project_label(run), 100),
        place=place_of(entry),
        state=_state_of(entry),
        gist=inbox.gists.of(run, entry.prompt) if entry.prompt else None,
        question=question if asks_itself else "",
        headline=run.topic or _stages_done(run),
        loop=loop,
        gate=gate,
        doing=masked_line(run.activity or _last_words(run, bool(run.open_prompts)), 300),
        failure=_failure(run),
        size=inbox.sizes.of(run),
        notes=list(_notes(inbox, entry)),
        last_words=closing_words(entry.turn_end.text) if entry.turn_end else None,
    )


def closing_words(text: str) -> str:
    """Give the last paragraph of what an agent said, since that is where it asks or concludes."""
    paragraphs = [part for part in masked(text).split("\n\n") if part.strip(" \n`-")]
    return one_line(plain_words(paragraphs[-1]), _MOST_CHARACTERS) if paragraphs else ""


def state_for_user(run: FollowedRun) -> State:
    """A run that asks in its own window needs the user too, although no prompt is open."""
    if run.own_window_question:
        return State.NEEDS_USER
    is_only_host_at_work = run.host and run.host.overall in ACTIVE and run.overall not in ACTIVE
    return run.host.overall if run.host and is_only_host_at_work else run.overall


def unit_at_work(run: FollowedRun) -> Unit | None:
    """The stage or step for which a job's host is working now."""
    running = (unit for unit in run.state.stages.units() if run.state_of(unit) is State.RUNNING)
    return max(running, key=lambda unit: (unit.last_heard or 0, bool(unit.parent)), default=None)


def _state_of(entry: Entry) -> State:
    if entry.trouble:
        return State.FAILED
    if entry.group is Group.NEEDS_YOU:
        return State.NEEDS_USER
    return state_for_user(entry.run) if entry.run.is_loaded else State.PENDING


def _failure(run: FollowedRun) -> str:
    if state_for_user(run) not in (State.ABORTED, State.FAILED):
        return ""
    is_gone = run.absence.agent and is_cut_short(run.state, run.absence)
    return "its process is gone" if is_gone else word_for(run.overall)


def _progress(run: FollowedRun) -> tuple[Unit | None, Gate | None]:
    """Find the loop and the gate of the stage that is at work."""
    stage = _foremost_stage(run)
    if run.topic or not stage or run.overall not in ACTIVE:
        return None, None
    latest = sorted((stage, *stage.steps.values()), key=lambda unit: -(unit.last_heard or 0))
    loop = next((unit for unit in (stage, *latest) if unit.iteration), None)
    return loop, next((unit.gate for unit in latest if unit.gate), None)


def _stages_done(run: FollowedRun) -> str:
    stages = [stage for stage in run.state.stages.values() if stage.state is not State.SKIPPED]
    done = sum(stage.state is State.DONE for stage in stages)
    count = f" · {done}/{len(stages)} stages done" if len(stages) > 1 else ""
    return masked_line(run.name, 60) + count


def place_of(entry: Entry) -> str:
    """Where in its project: a conversation's branch, or the stage concerned."""
    run = entry.run
    if place := run.kind.place(run.state, run.name):
        return place
    if entry.prompt:
        return masked_line(entry.prompt.stage, 60)
    stage = _foremost_stage(run)
    return masked_line(stage.name, 60) if stage else ""


def _foremost_stage(run: FollowedRun) -> Unit | None:
    """The stage at work, or else the one that was last heard from."""
    heard = (stage for stage in run.state.stages.values() if stage.changed_to or stage.last_heard)
    return max(heard, key=lambda s: (s.state in ACTIVE, s.last_heard or 0), default=None)


def last_heard(run: FollowedRun) -> float:
    """When the run itself last wrote. The user's own messages do not count."""
    recent = run.state.messages[: -_MESSAGES_LOOKED_AT - 1 : -1]
    last = next((message for message in recent if not message.sender.is_user), None)
    own = run.time_of(last) if last else run.last_change
    return max(own, last_heard(run.host)) if run.host else own


def _last_words(run: FollowedRun, is_waiting: bool = True) -> str:
    """The newest text from the agent. That of a conversation's request is its topic already."""
    for message in run.state.messages[: -_MESSAGES_LOOKED_AT - 1 : -1]:
        if message.text and not message.sender.is_user:
            has_passed = run.kind.is_passing(message) and not is_waiting
            if (run.topic and message.is_dispatch) or has_passed:
                return ""
            return "" if _is_closed_question(run, message) else plain_words_of(message)
    return ""


def _is_closed_question(run: FollowedRun, message: Message) -> bool:
    """Whether it was answered, withdrawn or abandoned. A notice stays true once it is seen."""
    prompt = run.state.prompts.all.get(message)
    return (
        prompt is not None and prompt.kind is not PromptKind.ACK and prompt not in run.open_prompts
    )


def age_of(inbox: Inbox, entry: Entry) -> float | None:
    """Say for how many seconds a row has stood, if that is known."""
    since = entry.run.time_of(entry.prompt.request) if entry.prompt else last_heard(entry.run)
    return inbox.now() - since if since else None


def is_late(inbox: Inbox, run: FollowedRun, response: Response) -> bool:
    """Tell whether something that the user has sent should have been delivered by now."""
    return inbox.now() - run.time_of(response.message) > _LATE_S


def silence_of(inbox: Inbox, run: FollowedRun, stage: Unit) -> str:
    """A note on a running stage that has been silent for unusually long, else empty."""
    if run.state_of(stage) is not State.RUNNING:
        return ""
    if run.host:  # Its calls show that it works, also while it sends nothing.
        return "".join(silence_of(inbox, run.host, own) for own in run.host.state.stages.values())
    least = inbox.silence_minutes * 60
    silence = run.state.unusual_silence(stage, inbox.now(), least)
    return f"silent for {duration(silence)}" if silence else ""


def has_timed_notes(entry: Entry) -> bool:
    """Whether time alone can change a row's notes: on a silence, a late reply or an outage."""
    run = entry.run
    is_away = run.out_of_reach_since is not None
    return entry.group is Group.WORKING or bool(run.state.prompts.undelivered) or is_away


def _notes(inbox: Inbox, entry: Entry) -> Iterator[Note]:
    run = entry.run
    if run.out_of_reach_since is not None:
        away = duration(inbox.now() - run.out_of_reach_since)
        yield Note("warning", f"its machine is out of reach for {away}")
    if not run.is_loaded or entry.group in (Group.LEFT_OPEN, Group.OLDER):
        return
    undelivered = run.state.prompts.undelivered.values()
    if sent := [r for r in undelivered if r.verdict.decision is Decision.MESSAGE]:
        what = "Your message" if len(sent) == 1 else f"Your {len(sent):,} messages"
        yield Note("message", f"{what} will be delivered {when_message_arrives(run, sent[-1])}")
    if is_stopping(run):
        yield Note("abort", "Asked to stop")
    replies = [r for r in undelivered if r.prompt and r.verdict.decision is not Decision.ABORTED]
    if run.host and run.absence.resting_host and run.overall is State.BLOCKED:
        yield Note("warning", f"{run.host.agent_name} has ended its turn")
    if replies and reply_outlook(run):
        yield Note("message", f"Your reply will be delivered {when_reply_arrives(run)}")
    elif any(is_late(inbox, run, reply) for reply in replies):
        yield Note("warning", "your reply is not delivered")
    if run.unreadable and not entry.trouble:
        yield Note("warning", f"{counted(len(run.unreadable), 'message')} cannot be read")
    stage = _foremost_stage(run) if entry.group is Group.WORKING else None
    if stage and (silence := silence_of(inbox, run, stage)):
        yield Note("warning", silence)
