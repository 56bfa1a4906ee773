"""A run on this machine."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.errors import Changed, Closed, KopertaError
from koperta.journal.discovery import locate
from koperta.journal.journal import LocalJournal
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import Decision
from koperta.run.standing import Absence
from koperta.store import history, hosting, presence, receipts
from koperta.store.base import Scan
from koperta.store.location import Location
from koperta.supervisor.followed import FollowedRun
from koperta.system import locks

if TYPE_CHECKING:
    from koperta.adapters.transcripts.reader import TranscriptReader
    from koperta.journal.replying import BeforeWrite
    from koperta.protocol.answer import Answer
    from koperta.protocol.replies import Target
    from koperta.review.model import Material


class LocalRun(FollowedRun):
    """The reply path is imported on first use, as pydantic would slow every launch."""

    journal: LocalJournal
    location: Location

    def __init__(self, location: Location) -> None:
        self.location = location
        paths = location.path.as_posix(), location.project.as_posix()
        super().__init__(LocalJournal(location), location.name, *paths)

    def leave_dormant_if_older_than(self, cutoff: float) -> None:
        """Leave a conversation unread if it is that old and nothing in it may be waiting."""
        if self.kind.goes_dormant and not self.location.is_lines:
            self.last_change = self._find_last_change()
            is_old = self.last_change < cutoff
            self.is_dormant = is_old and not history.may_hold_a_question(self.location.path)

    @property
    def may_lose_someone(self) -> bool:
        return bool(self.state.prompts.open or (self.state.process and not self.absence.agent))

    def has_woken(self) -> bool:
        return self._find_last_change() != self.last_change

    def can_write_at_once(self) -> bool:
        try:
            return not locks.is_held(self.journal.store.lock_path("write"))
        except OSError:
            return True  # The writing will fail as quickly, and name the cause.

    def _find_last_change(self) -> float:
        return self.journal.store.changed_at()

    def _find_written_at(self) -> float:
        """It goes by the file, since a model that stamps its own messages makes times up."""
        if not self.journal.adapter.can_be_hosted(self.location):
            return 0.0
        last = next((m for m in reversed(self.state.messages) if not m.sender.is_user), None)
        try:
            return (self.location.path / last.where).stat().st_mtime if last else 0.0
        except OSError:
            return 0.0

    def _find_absence(self) -> Absence:
        requests = (prompt.request for prompt in self.state.prompts.open.values())
        askers = frozenset(r for r in requests if presence.asker_is_gone(self.journal.store, r))
        is_gone = self.state.process is not None and presence.agent_is_gone(*self.state.process)
        if askers - self.absence.askers or is_gone > self.absence.agent:
            # A process goes only after its last message, which may not have been read yet.
            self.journal.refresh(Scan.THOROUGH)
            askers &= {prompt.request for prompt in self.state.prompts.open.values()}
        return Absence(askers, is_gone)

    def _find_lost_replies(self) -> dict[Message, receipts.Receipt]:
        if not self.journal.store.can_be_overwritten or self.journal.stop_at is not None:
            return {}
        requests = (prompt.request for prompt in self.state.prompts.open.values())
        return {r: receipt for r in requests if (receipt := receipts.find(self.key, r))}

    def review_material(
        self, request: WholeMessage | None, *, budget: int | None = None, is_a_check: bool = False
    ) -> "Material":
        """`budget` is how many bytes of files it may hold, if not as many as usual."""
        from koperta.review.collect.gather import gather
        from koperta.review.collect.work import work_behind
        from koperta.review.model import BUDGET

        work = work_behind(request, self.state, self.location, self.kind)
        return gather(work, request, budget=budget or BUDGET, is_a_check=is_a_check)

    def changed_names(self, request: WholeMessage | None, shown: "Material") -> list[str]:
        now = self.review_material(request, budget=shown.budget, is_a_check=True)
        return shown.names_changed_in(now)

    def require_unchanged(self, request: WholeMessage, shown: "Material") -> None:
        """Raise Changed unless the files that a reply is about are as shown. Blocks."""
        if names := self.changed_names(request, shown):
            raise Changed(f"{', '.join(names)} changed.")

    def send(
        self,
        to: "Target",
        answer: "Answer",
        *,
        by: str = "",
        device: str = "",
        shown: "Material | None" = None,
        before_write: "BeforeWrite | None" = None,
    ) -> Message:
        def check(fields: Json) -> Json | None:
            if shown is not None and not isinstance(to, str):
                self.require_unchanged(to, shown)
            return before_write(fields) if before_write else None

        if answer.decision is not Decision.ABORTED:
            return self._write(to, answer, by, device, check)
        is_host = self.kind.can_host
        stop_other = partial(self._stop_other_half, answer.text, by, device)
        try:
            written = self._write(to, answer, by, device, check)
        except KopertaError:
            # An agent that spoils its run must not escape by that. A caller's own check stands.
            if not (before_write or is_host) and (written_to_host := stop_other()):
                return written_to_host
            raise
        # The stages of a host that is stopped show as stopped in any case.
        with suppress(KopertaError) if is_host else nullcontext():
            stop_other()
        return written

    def _other_half(self) -> Path | None:
        """This run's host, or the run that it hosts, by the record and not by what is shown."""
        path = self.location.path
        if self.location.is_in_state_folder:
            run = hosting.run_of(path)
            return run if run and run.is_dir() and hosting.host_of(run) == path else None
        has_moved_on = self.hosted_by is not None and self.host is None
        return None if has_moved_on else hosting.host_of(path)

    def _stop_other_half(self, reason: str, by: str, device: str) -> Message | None:
        """Returns the last stop that it has written, if any was needed."""
        from koperta.protocol.answer import Answer

        if (path := self._other_half()) is None:
            return None
        other, written = LocalRun(locate(path)), None
        other.find_key = self.find_key
        other.refresh()
        for stage in list(other.state.stages.values()):
            if stage.state in other.kind.stoppable_states:
                with suppress(Closed):  # It has been asked already.
                    written = other._write(stage.name, Answer.stop(reason), by, device, None)
        return written

    def _write(
        self, to: "Target", answer: "Answer", by: str, device: str, check: "BeforeWrite | None"
    ) -> Message:
        from koperta.journal import replying, writing

        sign = None if by else self._signer()  # What a rule decides is not the person's word.
        by = f"{replying.login_name()} on {device}" if device else by
        send = partial(replying.send, to=to, answer=answer, by=by, before_write=check, sign=sign)
        try:
            return send(self.journal)
        except writing.FellBehind:
            # A journal that no loop shows takes long to read, but can catch up under the lock.
            unshown = LocalJournal(self.location)
            unshown.refresh()
            written = send(unshown)
            self.refresh()
            return written

    def transcript_reader(self) -> "TranscriptReader | None":
        """A path counts only in a run that the hooks keep, as any program may write the others."""
        from koperta.adapters.transcripts.reader import TranscriptReader

        format, path = self.journal.adapter.transcript_format(), self.state.transcript
        if not (format and path and self.location.is_in_state_folder) or "\0" in path:
            return None
        folder = Path(self.state.folder or self.location.project)
        return TranscriptReader(format, Path(path), folder)

    def rename(self, name: str) -> None:
        from koperta.journal.replying import rename

        rename(LocalJournal(self.location, skip_history=True), name)
        self.refresh()

    def _signer(self) -> Callable[[Json], Json] | None:
        key = self.find_key()
        if key is None:
            return None
        from koperta.signing.seal import signed_here

        return partial(signed_here, run=self.path_text, key=key)
