"""A conversation as one page follows it. It is rendered off the loop, and only when it changes."""

from markupsafe import Markup

from koperta.adapters.transcripts.entries import Call
from koperta.inbox.transcript import FollowedTranscript
from koperta.supervisor.followed import FollowedRun
from koperta.threads import off_loop
from koperta.web import rendering

_MOST_STEPS = 20  # This bounds the reading for one update. The next goes on with it.


class TranscriptView:
    def __init__(self, run: FollowedRun, count: int, unfolded: str) -> None:
        """It shows the last `count` entries, and the work of the subagent whose key is given."""
        self.html = Markup()
        self.has_earlier = False
        self._transcript = FollowedTranscript(run)
        self._count = count
        self._transcript.toggle(Call(unfolded, 0, ""))

    async def update(self) -> None:
        transcript = self._transcript
        has_changed = await transcript.update()
        for _ in range(_MOST_STEPS):
            if transcript.page.has_earlier and len(transcript.page.entries) < self._count:
                has_changed |= await transcript.read_earlier()
            elif transcript.page.has_more_to_do:
                has_changed |= await transcript.update()
        if has_changed:
            page = transcript.page
            self.has_earlier = page.has_earlier or len(page.entries) > self._count
            context = {"page": page, "shown": page.entries[-self._count :], "count": self._count}
            self.html = Markup(await off_loop(rendering.render, "transcript.html", context))
