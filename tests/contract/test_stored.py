"""What a user has stored must open in every later release. The samples are never rewritten."""

import os
import shutil
import stat
import time

from support.commands import ROOT, example, posix_only
from support.reviewing import review_of
from support.runs import approval, summary

from koperta.protocol.comments import Comment
from koperta.review.saved import drafts, snapshots
from koperta.review.saved.editor_files import EditorFile
from koperta.store import receipts
from koperta.supervisor.rule_engine import is_countdown_stopped
from koperta.ui.settings import load_settings, remember_theme
from koperta.ui.themes import load_themes

STORED = ROOT / "tests" / "stored" / "format-1"
RUN = "run"


def install(home):
    shutil.copytree(STORED, home, dirs_exist_ok=True, copy_function=shutil.copyfile)


def test_a_stored_draft_opens_whole(home):
    install(home)
    draft = drafts.load_draft(RUN, "etap2", "q1")
    assert (draft.note, draft.choice, draft.value("Which?")) == (
        "Zażółć\ngęślą",
        "rejected",
        "A, my own",
    )
    assert draft.comments == [Comment("plan.md", 2, 3, "b\nc", "Why?")]


def test_a_stored_countdown_stays_stopped(home):
    install(home)
    assert is_countdown_stopped((RUN, "001.json", "0" * 64))
    assert not is_countdown_stopped((RUN, "001.json", "1" * 64))


def test_stored_notes_keep_their_decisions(home):
    install(home)
    older, newer = (drafts.load_draft(RUN, "etap2", name) for name in ("q1", "q3"))
    assert older.note_for == "rejected"
    assert (newer.note_for, newer.set_aside) == ("approved", {"rejected": "Not on a Friday."})


def test_a_stored_edit_and_a_note_left_in_an_editor_open(home):
    install(home)
    draft = drafts.load_draft(RUN, "etap2", "q2")
    assert draft.edited == "make deploy --dry-run"
    assert draft.note == "Try it first, on żółw"


def test_a_stored_snapshot_and_receipt_open(home, run):
    install(home)
    review = review_of(run, plan="new")
    assert snapshots.last_reviewed(RUN, review) == {"payload.plan": "old"}
    assert receipts.find(RUN, summary(approval(), "run.jsonl:1")) == ("Rejected. No.", "No.")


def test_stored_settings_and_themes_open(home):
    install(home)
    settings = load_settings()
    assert (settings.faults, settings.theme, settings.popup, settings.bell) == (
        [],
        "mine",
        False,
        False,
    )
    assert (settings.desktop, settings.command, settings.silence_minutes) == ("osc9", ["push"], 9)
    assert settings.keys == {"send": "f2"}
    assert load_themes()[0]["mine"].primary == "#123456"


def test_the_manuals_settings_are_valid(home):
    (home / "settings.toml").write_text(example("settings.md", "toml", "[keys]"), "utf-8-sig")
    assert load_settings().faults == []


def test_a_faulty_setting_costs_only_itself(home):
    text = 'theme = 5\n[prompts]\npopup = false\n[notifications]\ncommand = "rm x"\n[keys]\n'
    (home / "settings.toml").write_text(
        text + 'send = "enter"\napprove = "r"\nquit = "nokey"\nraw = "J"'
    )
    settings = load_settings()
    assert (settings.popup, settings.command, settings.keys) == (False, [], {"raw": "J"})
    assert len(settings.faults) == 5


def test_remembering_a_theme_keeps_the_rest(home):
    (home / "settings.toml").write_text("[prompts]\npopup = false  # mine\n")
    remember_theme("light")
    assert (load_settings().theme, load_settings().popup) == ("light", False)
    assert "# mine" in (home / "settings.toml").read_text()


def test_a_draft_from_a_later_format_is_set_aside_not_overwritten():
    path = drafts.Draft(RUN, "etap2", "q1").path
    path.parent.mkdir(parents=True)
    path.write_text('{"format": 99, "note": "precious"}')
    drafts.load_draft(RUN, "etap2", "q1").save()
    assert ["precious" in kept.read_text() for kept in path.parent.iterdir()] == [True]


def test_a_note_left_in_the_editor_is_recovered():
    draft = drafts.Draft(RUN, "etap2", "q1", note="short")
    draft.save()
    draft.path.with_suffix(".md").write_bytes(b"long\r\nnote\r\n")
    assert drafts.load_draft(RUN, "etap2", "q1").note == "long\nnote"


def test_pruning_removes_old_files_but_never_unsent_words(home):
    draft = drafts.Draft(RUN, "etap2", "q1", note="typed")
    draft.save()
    untouched = EditorFile.create(draft.first_path, "plan", is_note=False)
    EditorFile.create(draft.first_path, "plan", is_note=False).path.write_bytes(b"edited")
    for path in home.rglob("*"):
        os.utime(path, (time.time() - 400 * 86_400,) * 2)
    drafts.prune()
    assert sorted(draft.note for draft in drafts.all_drafts()) == ["edited", "typed"]
    assert not untouched.path.exists()


@posix_only
def test_drafts_are_private():
    draft = drafts.Draft(RUN, "etap2", "../q1", note="x")
    draft.save()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (draft.path, draft.path.parent)] == [
        0o600,
        0o700,
    ]
