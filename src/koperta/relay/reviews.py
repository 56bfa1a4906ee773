"""Publishes what each open prompt shows from the disk, and keeps that up to date.

Only the run's own prompts decide which files are read. Nothing from the server reaches this module.
"""

import time
from contextlib import suppress
from dataclasses import dataclass

from koperta.protocol.message import WholeMessage
from koperta.relay.lease import Lease
from koperta.relay.publisher import Publisher
from koperta.relay.server import NUMBERS, Server, ServerFault
from koperta.relay.views import id_of
from koperta.relay.wire import MOST_LISTED, material_digest
from koperta.relay.withholding import fit_to_publish
from koperta.review.model import Material
from koperta.supervisor.local_run import LocalRun
from koperta.threads import Worker

_CHECK_PAUSE_S = 1.0  # An open prompt's documents are looked at this many seconds apart.
_CHECK_SPACING = 50  # A pause is also this many times the last look, to bound its share of a core.


@dataclass
class _Review:
    request: WholeMessage
    material: Material
    """As it is here, to tell when it changes."""
    published: Material
    digest: str
    """Of what is published."""
    is_uploaded: bool = False


class Reviews(Worker):
    """`run` works in a thread of its own, so that git never holds up a message."""

    def __init__(self, lease: Lease, publisher: Publisher) -> None:
        super().__init__()
        self._server = Server(lease.server.url)
        self._lease = lease
        self._publisher = publisher
        publisher.on_doubt = self.check_now
        self._wanted: dict[LocalRun, list[WholeMessage]] = {}
        self._reviews: dict[LocalRun, dict[str, _Review]] = {}
        self._due: dict[LocalRun, None] = {}
        self._next_check = self._next_renewal = 0.0

    def offer(self, run: LocalRun) -> None:
        """Note which prompts a run has open. Call it on the supervisor's loop."""
        requests = [prompt.request for prompt in run.open_prompts[:MOST_LISTED]]
        if requests != self._wanted.get(run, []):
            self._wanted[run] = requests
            self._due[run] = None
            self._wake.set()

    def published(self, run: LocalRun, request: WholeMessage, digest: str) -> Material | None:
        """The material of a prompt, if it is the one with this digest."""
        review = self._reviews.get(run, {}).get(request.digest)
        return review.material if review and review.digest == digest else None

    def check_now(self) -> None:
        """Look again at the documents and at the server's copies of them."""
        self._next_check = self._next_renewal = 0.0
        self._wake.set()

    def run(self) -> None:
        for _ in self._rounds():
            # The publisher reports a server's faults, and what is not uploaded is tried again.
            with suppress(ServerFault):
                self._take_up_due()
                if time.monotonic() >= self._next_renewal:
                    self._renew()
                if time.monotonic() >= self._next_check:
                    self._check()
            if not self._due:
                self._wake.wait(_CHECK_PAUSE_S if self._reviews else None)
        self._server.close()

    def _take_up_due(self) -> None:
        for run in list(self._due):
            del self._due[run]
            before = self._reviews.get(run, {})
            now = {r.digest: before.get(r.digest) or _gathered(run, r) for r in self._wanted[run]}
            self._reviews[run] = now
            if not now:
                del self._reviews[run]
                self._publisher.offer_reviews(id_of(run), {})
            self._upload(run)
            self._server.run(*(("DEL", self._key(run, before[d])) for d in before.keys() - now))

    def _check(self) -> None:
        started = time.monotonic()
        for run in list(self._reviews):
            reviews = self._reviews.get(run, {})
            for digest, review in list(reviews.items()):
                if run.changed_names(review.request, review.material):
                    reviews[digest] = _gathered(run, review.request)
                    # If they are equal, only a withheld file changed.
                    if reviews[digest].digest != review.digest:
                        self._server.run(("DEL", self._key(run, review)))
            self._upload(run)
            self._take_up_due()  # A new prompt goes first.
        now = time.monotonic()
        self._next_check = now + (now - started) * _CHECK_SPACING

    def _renew(self) -> None:
        held = [(run, r) for run, reviews in self._reviews.items() for r in reviews.values()]
        expiries = (self._lease.expiry(self._key(run, r)) for run, r in held)
        found = self._server.checked(NUMBERS, self._server.run(*expiries))
        self._next_renewal = time.monotonic() + self._lease.renewal_pause
        for (run, review), is_there in zip(held, found, strict=True):
            review.is_uploaded = review.is_uploaded and bool(is_there)
            self._upload(run)

    def _upload(self, run: LocalRun) -> None:
        reviews = self._reviews.get(run, {})
        for review in reviews.values():
            if not review.is_uploaded:
                key, text = self._key(run, review), review.published.to_json()
                self._server.run(("SET", key, text.encode(), "PX", self._lease.lifetime))
                review.is_uploaded = True
                digests = {d: r.digest for d, r in reviews.items() if r.is_uploaded}
                self._publisher.offer_reviews(id_of(run), digests)

    def _key(self, run: LocalRun, review: _Review) -> str:
        return self._lease.keys.review(id_of(run), review.request.digest, review.digest)


def _gathered(run: LocalRun, request: WholeMessage) -> _Review:
    material = run.review_material(request)
    published = fit_to_publish(run, request, material)
    return _Review(request, material, published, material_digest(published))
