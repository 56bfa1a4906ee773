"""The relay: it follows local runs as the app does, with a server in place of a screen."""

import platform
import queue
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from koperta import home
from koperta.errors import KopertaError, cause_of
from koperta.relay.keys import MACHINE_NAME, RelayKeys, short_hash
from koperta.relay.lease import Lease
from koperta.relay.mailbox import Mailbox
from koperta.relay.publisher import Publisher
from koperta.relay.receiver import Receiver
from koperta.relay.reviews import Reviews
from koperta.relay.server import Server
from koperta.relay.url import ServerUrl
from koperta.relay.views import id_of, view_of
from koperta.relay.wire import MOST_RUNS
from koperta.signing.openssh import Signers
from koperta.store.watchers import watching
from koperta.supervisor.change_log import ChangeReader
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.sources import PathSource, dormancy_cutoff
from koperta.supervisor.supervisor import Supervisor
from koperta.system import locks

_STOP_CHECK_S = 0.5
_LOCK_TIMEOUT_S = 3.0  # An earlier relay may still be saying that it has stopped.


def default_name() -> str:
    """This machine's name, in the characters that a key may hold."""
    return re.sub(r"[^\w.-]", "-", platform.node()).lstrip(".-")[:63] or "machine"


class Relay:
    """The thread that calls `run` owns the runs' state, and never waits for the server."""

    def __init__(
        self,
        url: ServerUrl,
        paths: Sequence[Path],
        *,
        name: str,
        signers: Signers | None,
        keep: float,
        report: Callable[[str], None],
    ) -> None:
        """What it publishes outlasts it by `keep` seconds. `report` is called from any thread."""
        if not MACHINE_NAME.fullmatch(name):
            raise KopertaError(
                "A machine's name is up to 63 letters, digits, and - _ . among them."
            )
        self._paths, self._url, self._report = paths, url, report
        tag = short_hash("\n".join(sorted({path.resolve().as_posix() for path in paths})))
        self._lease = lease = Lease(Server(url), RelayKeys(name, tag), keep)
        self._supervisor = Supervisor([PathSource(paths, dormancy_cutoff())])
        self._changes = ChangeReader(self._supervisor.changes)
        self._published: dict[str, LocalRun] = {}  # The keys are paths.
        self._tasks: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._publisher = Publisher(lease, report)
        self._reviews = Reviews(lease, self._publisher)
        receiver = Receiver(lease, signers, self._published.get, self._reviews, report)
        self._mailbox = Mailbox(lease, receiver, self._start)
        self._is_listening = False
        self._reported: set[str] = set()

    def run(self, should_stop: Callable[[], object]) -> None:
        """Relay until `should_stop` says so. Raises KopertaError if it cannot go on."""
        with self._on_duty():
            self._supervisor.discover()
            self._watch(self._supervisor.start(self._tasks.put, self._offer_changes))
            publishing = self._start(self._publisher.run)
            self._start(self._reviews.run)
            try:
                self._offer_changes()
                while not should_stop():
                    with suppress(queue.Empty):
                        self._tasks.get(timeout=_STOP_CHECK_S)()
            finally:
                for part in (self._mailbox, self._reviews, self._publisher, self._supervisor):
                    part.stop()
                if publishing.done():
                    self._lease.server.close()

    @contextmanager
    def _on_duty(self) -> Iterator[None]:
        """Count as watching, and be the only relay here with these keys."""
        lock = home.state_folder() / f"relay-{short_hash(f'{self._url} {self._lease.keys}')}.lock"
        with ExitStack() as stack:
            try:
                stack.enter_context(watching(self._paths))
                stack.enter_context(locks.holding(lock, timeout=_LOCK_TIMEOUT_S))
            except locks.LockTimeout:
                raise KopertaError(
                    f"A relay already publishes these paths on {self._url}."
                ) from None
            except OSError as error:
                raise KopertaError(f"Cannot write to {lock.parent}: {cause_of(error)}.") from None
            yield

    def _start(self, work: Callable[[], None]) -> Future[None]:
        self._watch(started := self._supervisor.submit(work))
        return started

    def _watch(self, work: Future[None]) -> None:
        """Have a failure in another thread end the relay, rather than leave it half alive."""
        work.add_done_callback(lambda done: self._tasks.put(done.result))

    def _offer_changes(self) -> None:
        for run in self._changes.take():
            if isinstance(run, LocalRun) and run.is_loaded:
                self._offer(run)
        runs = self._supervisor.runs
        if not self._is_listening and all(run.is_loaded or run.is_dormant for run in runs):
            # Not sooner, or a reply would be refused because its run is still being read.
            self._is_listening = True
            self._publisher.note_every_run_offered()
            self._start(self._mailbox.run)

    def _offer(self, run: LocalRun) -> None:
        if run.path_text not in self._published and len(self._published) >= MOST_RUNS:
            self._report_once(f"Only {MOST_RUNS:,} runs are published. The rest are left out.")
            return
        try:
            view = view_of(run)
        except ValidationError:  # One odd run must not take all others off the server.
            self._report_once(f"{run.path_text} is left out: a name in it is too long or odd.")
            return
        self._published[run.path_text] = run
        self._publisher.offer(id_of(run), view)
        self._reviews.offer(run)

    def _report_once(self, event: str) -> None:
        if event not in self._reported:
            self._reported.add(event)
            self._report(event)
