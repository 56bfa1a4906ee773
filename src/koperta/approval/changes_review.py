"""A run's changes while the user reviews them with no prompt open."""

import time

from koperta.approval.run_actions import RunActions
from koperta.control import proposals, steering
from koperta.errors import Changed
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import Decision
from koperta.review.anchors import moved
from koperta.review.pages.changed_files import changed_files
from koperta.review.pages.page import PageMaker
from koperta.review.saved import snapshots
from koperta.review.saved.draft_saver import DraftSaver
from koperta.review.saved.drafts import Draft
from koperta.review.saved.viewed import ViewedMarks
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.text import listed

_DRAFT_KEY = ("", "changes")  # It stands in place of a request's sender and id.


class ChangesReview:
    """Making one blocks, as does every method but `forget`. Each may raise KopertaError."""

    def __init__(
        self, run: FollowedRun, saver: DraftSaver | None, draft: Draft | None = None
    ) -> None:
        """`draft` is that of the review that this replaces. With no `saver` it is read-only."""
        self._run = run
        self._read_only = saver is None
        self._can_land = proposals.has_worktree(run) and not self._read_only
        self._occasion = f"changes at {time.time()}"
        self._material = material = run.review_material(None)
        texts = material.texts
        before = snapshots.texts_before(run.key, texts, self._occasion)
        self.files = changed_files(material, before, ViewedMarks(run.key), PageMaker())
        self.files.marks_undeclared = False
        self._has_checkpoints = any(comparison.checkpoint for comparison in material.comparisons)
        self._can_redo = isinstance(run, LocalRun) and RunActions(run).can_redo()
        if draft is None:
            draft = saver.load(run.key, *_DRAFT_KEY) if saver else Draft("", *_DRAFT_KEY)
        self.draft = draft
        self.draft.asked = "Your review of the changes"
        comments = (comment for comment in self.draft.comments if comment.text.strip())
        self.draft.comments = [moved(c, material.present_text(c.file)) for c in comments]

    @property
    def possible_actions(self) -> list[str]:
        """What can be done with the changes as they are shown. It does not block."""
        actions = ["merge", "discard"] if self._can_land else []
        if self._has_checkpoints and not self._read_only:
            shown = self.files.current.comparison
            actions += ["undo", "commit"]
            actions += ["redo"] if self._can_redo else []
            actions += ["undo_file"] if shown.checkpoint and shown.changes else []
        return actions

    def changed_names(self) -> list[str]:
        """The files that the agent has changed again since they were read."""
        return self._run.changed_names(None, self._material)

    def remember(self, opened: set[str]) -> None:
        """Make these files the ones that were last reviewed."""
        if not self._read_only:
            kept = {*opened, self._material.listing_name}
            texts = {name: text for name, text in self._material.texts.items() if name in kept}
            snapshots.remember_texts(self._run.key, texts, self._occasion)

    def propose_merge(self) -> proposals.Proposal:
        """Raises Changed unless the files that it would take are still as they were reviewed."""
        proposal = proposals.propose_merge(self._run)
        if names := self.changed_names():
            raise Changed(f"{listed(names)} changed since you looked, so nothing was merged.")
        return proposal

    def propose_discard(self) -> proposals.Proposal:
        return proposals.propose_discard(self._run)

    def send(self, draft: Draft) -> str:
        """Send a draft's note and comments as one message. Returns what to say of that."""
        lead = "" if draft.note.strip() else "Comments on the changes so far:\n\n"
        return steering.tell(self._run, "", lead + draft.text)

    def forget(self, sent: Draft) -> None:
        """Take out of the draft what was sent. What was typed meanwhile stays."""
        comments = tuple(sent.comments)
        self.draft.forget(Answer(decision=Decision.MESSAGE, text=sent.note, comments=comments))
