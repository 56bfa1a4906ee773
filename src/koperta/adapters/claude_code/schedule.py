"""Tells a prompt that Claude Code has scheduled for itself from one that the person has typed.

Their events are alike, and only the transcript differs. As a task fires, that gets a record of the
firing and another of the queued prompt. A third names the firing once the prompt has been taken.
None of that is documented. So until a transcript has shown a firing, a stop holds against every
prompt that the hooks have seen being scheduled.
"""

import time
import zlib

from koperta.adapters.coding.events import HookEvent, text_at
from koperta.adapters.coding.transcript_tail import records_with, tail_of

_WRITING_LAG_S = 0.3  # The transcript is written a little behind the hooks.
_SAME_MOMENT_S = 2
_ANY_TEXT = -1


def checksum(prompt: str) -> int:
    """The client puts words of its own for a placeholder, such as `<<autonomous-loop>>`."""
    prompt = prompt.strip()
    return _ANY_TEXT if prompt.startswith("<<") else zlib.crc32(prompt.encode("utf-8", "replace"))


def is_scheduled(event: HookEvent, must_be_sure: bool, known: list[int]) -> bool:
    if must_be_sure:
        time.sleep(_WRITING_LAG_S)
    # A task that has fired may wait behind a whole turn.
    tail = tail_of(event.text("transcript_path"), whole_turn=must_be_sure)
    records = records_with("scheduled_task_fire", tail)
    firings = [record for record in records if record.get("subtype") == "scheduled_task_fire"]
    if not firings:
        return must_be_sure and (_ANY_TEXT in known or checksum(event.text("prompt")) in known)
    taken = {text_at(record, "scheduledFireId") for record in records_with("scheduledFireId", tail)}
    firings = [firing for firing in firings if text_at(firing, "uuid") not in taken]
    if not firings:
        return False
    from koperta.adapters.transcripts.format import time_of  # Few requests need this import.

    # The firing's own copy of the prompt is cut short, and for a loop it is another text.
    return any(
        abs(time_of(queued) - time_of(firing)) < _SAME_MOMENT_S
        for queued in records_with("enqueue", tail)
        if text_at(queued, "content").strip() == event.text("prompt").strip()
        for firing in firings
    )
