"""Files in a code page are read by what is declared, and by nothing else."""

import pytest
from support.git import commit, needs_git
from support.runs import approval

pytestmark = needs_git
POLISH = "// zażółć gęślą\n"


def material(run, attributes="", new=POLISH.encode("cp1250")):  # noqa: B008
    run.document(".gitattributes", attributes)
    run.document("Fakt.cs", "// żółw\n".encode("cp1250"))
    run.document("Opis.cs", POLISH.encode("cp1250"))
    commit(run.project)
    run.document("Fakt.cs", new)
    run.add(approval(payload={"zmienione_pliki": ["Fakt.cs"], "pliki": ["Opis.cs"]}))
    followed = run.follow()
    return followed.review_material(followed.open_prompts[0].request)


@pytest.mark.parametrize(
    ("attributes", "setting"),
    [
        ("*.cs encoding=cp1250", "cp1251"),
        ("*.cs working-tree-encoding=windows-1250", ""),
        ("", "cp1250"),
    ],
)
def test_a_declared_code_page_decodes_documents_and_both_versions(run, home, attributes, setting):
    (home / "settings.toml").write_text(f'encoding = "{setting}"')
    found = material(run, attributes)
    (change,), (document,) = found.changes, found.documents
    assert (change.old_text, change.text, document.text) == ("// żółw\n", POLISH, POLISH)
    assert not (change.remarks or document.is_garbled)


@pytest.mark.parametrize("name", ["", "klingon", "cp037", "rot13", "unicode_escape", "ascii"])
def test_with_no_code_page_that_fits_the_page_names_the_setting(run, name):
    (change,) = material(run, name and f"*.cs encoding={name}").changes
    assert "// za\\xbf" in change.text and "encoding = " in " ".join(change.remarks)


def test_a_file_that_was_saved_as_utf8_is_read_so_and_says_it(run):
    (change,) = material(run, "*.cs encoding=cp1250", POLISH.encode()).changes
    assert (change.text, change.remarks) == (
        POLISH,
        ("Its encoding has changed from cp1250 to UTF-8.",),
    )


def test_plain_ascii_is_no_change_of_encoding(run):
    (change,) = material(run, "*.cs encoding=cp1250", b"// turtle\n").changes
    assert not change.remarks
