from support.app import opened
from support.runs import dispatch

from koperta.review.saved.drafts import Draft, all_drafts
from koperta.review.saved.editor_files import EditorFile


async def test_drafts_are_removed_one_at_a_time_and_only_when_confirmed(run):
    run.add(dispatch("etap2"))
    for name in ("q1", "q2"):
        draft = Draft("gone", "etap2", name, note="same words")
        draft.save()
    EditorFile.create(draft.first_path, "", is_note=False).path.write_bytes(b"same words")
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("w")
        await app.sees("Left in your editor", "Del Remove")
        await app.press("delete", "escape", "ctrl+s")
        for left in (3, 2, 1):
            await app.until(lambda left=left: app.text.count("  same words") == left)
            assert len(all_drafts()) == left
            await app.press("delete", "ctrl+s")
        await app.sees("No drafts")
