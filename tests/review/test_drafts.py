"""No typed word is lost between two apps, or to an outside editor."""

from koperta.review.saved.draft_saver import DraftSaver
from koperta.review.saved.drafts import all_drafts, load_draft
from koperta.review.saved.editor_files import EditorFile


def opened():
    return load_draft("run", "etap2", "q1")


def typed(draft, note):
    draft.note = note
    draft.save()
    return draft


def notes():
    return sorted(draft.note for draft in all_drafts())


def test_an_empty_draft_does_not_remove_what_another_app_has_typed():
    first, second = opened(), opened()
    typed(first, "objection")
    second.save()
    assert notes() == ["objection"]


def test_two_apps_that_type_in_turns_keep_a_draft_each():
    first, second = opened(), opened()
    for length in range(1, 4):
        typed(first, "a" * length)
        typed(second, "b" * length)
    assert notes() == ["aaa", "bbb"]


def test_the_newer_of_two_drafts_comes_back_with_the_prompt():
    first, second = opened(), opened()
    typed(first, "older")
    typed(second, "newer")
    assert opened().note == "newer"


def test_what_another_app_has_taken_over_and_dropped_is_restored():
    first = typed(opened(), "objection")
    typed(opened(), "")
    first.restore()
    assert notes() == ["objection"]


def test_a_draft_that_was_only_looked_at_is_not_restored():
    typed(opened(), "sent by the other")
    onlooker = opened()
    typed(opened(), "")
    onlooker.restore()
    assert notes() == []


def test_the_saver_writes_the_last_of_many_changes():
    draft, saver = opened(), DraftSaver()
    for length in range(200):
        draft.note = "x" * length
        saver.save(draft)
    saver.flush()
    assert notes() == ["x" * 199]


def test_the_saver_says_why_it_could_not_save_and_tries_again(home):
    (home / "state").write_bytes(b"")
    draft, saver = opened(), DraftSaver()
    draft.note = "words"
    saver.save(draft)
    saver.flush()
    assert saver.problem.startswith("Your draft cannot be saved: ")
    assert saver.unsaved == {draft}
    (home / "state").unlink()
    saver.flush()
    assert (notes(), saver.unsaved, saver.problem) == (["words"], set(), "")


def test_a_note_saved_in_the_editor_after_koperta_has_gone_comes_back():
    draft = typed(opened(), "short")
    EditorFile.create(draft.first_path, "short", is_note=True).path.write_bytes(b"long\r\n")
    assert opened().note == "long"


def test_an_editors_file_does_not_replace_what_was_typed_since():
    draft = typed(opened(), "short")
    EditorFile.create(draft.first_path, "short", is_note=True).path.write_bytes(b"from there")
    typed(draft, "typed here")
    assert opened().note == "typed here"
    assert notes() == ["from there", "typed here"]


def test_an_editors_file_with_only_a_line_end_added_is_no_draft():
    EditorFile.create(opened().first_path, "plan", is_note=False).path.write_bytes(b"plan\r\n")
    assert notes() == []
