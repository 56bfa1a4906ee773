"""A file of rules is used whole or not at all, and koperta's own changes keep the rest of it."""

import pytest
from support.commands import ROOT, example
from support.rules import rule

from koperta.errors import KopertaError
from koperta.rules.book import RuleBook
from koperta.rules.rule import Rule
from koperta.rules.rules_file import add_rules, as_toml, remove_rule

SOUND = rule("sound", when="action:*", decide="ack")


def edition_of(path):
    return RuleBook(path).refresh()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (rule(when="a", decide="aprove"), "`decide` must be"),
        (rule(when="a"), "`decide` is missing"),
        (rule(wehn="a", decide="ack"), "`wehn` is unknown (is it `when`?)"),
        (rule(decide="approve"), "`when` is missing"),
        (rule(when=" ", decide="approve"), "`when` is empty"),
        (rule(when="from:", decide="approve"), "`when` has nothing after from:"),
        (rule(when="-form:etap1", decide="approve"), "`when` has no field form"),
        (rule(when='"open', decide="approve"), "`when` has a quote"),
        (rule(when="a", decide="answer"), "`text` is missing"),
        (rule(when="a", decide="ack", after="600"), "`after` must be a number"),
        (rule(when="a", decide="ack", after=-1), "`after` must be a number"),
        (rule(when="a", decide="ack", after=True), "`after` must be a number"),
        (rule(tool="Bash", decide="approve"), "`command` is missing"),
        (rule(command=["ls"], decide="approve"), "`command` must be text"),
        (rule(command="ls", decide="approve", project="shop"), "`project` must be a full path"),
        (rule(command="ls", decide="approve", arguments="[]"), "`arguments` must be a JSON"),
        (rule(prefix="git *", decide="approve"), "`prefix` must be the first words"),
        (rule(prefix="a; b", decide="approve"), "`prefix` must be the first words"),
        (rule(prefix=" ", decide="approve"), "`prefix` is empty"),
        (rule(prefix="a", command="a", decide="approve"), "only one of"),
        (rule(prefix="a", tool="Write", decide="approve"), "`tool` must be a shell"),
        (rule(command="a", readers=True, decide="approve"), "only with a `prefix`"),
        (rule(edits="yes", decide="approve"), "`edits` must be true or false"),
        (rule(edits=True, decide="reject"), "`edits` goes only with"),
        (SOUND, "rule 2 (sound): `name` is also"),
        ("[[rules]]\n", "`rules` is unknown"),
        ("[[rule]]\nname = unquoted\n", "line 6, column 8): name = unquoted"),
        ('[[rule]]\r\nname =\xa0"a"\r\n', 'name =<U+00A0>"a".'),
        ("[[rule]]\n".encode("utf-16-le").decode(), "not UTF-8"),
    ],
)
def test_a_fault_is_named_and_puts_every_rule_out_of_use(rules, text, named):
    edition = edition_of(rules(SOUND + text))
    assert named in edition.fault
    assert edition.rules == ()


def test_a_file_saved_on_windows_gives_the_same_rules(rules):
    text = example("rules.md", "toml", "late-questions")
    expected = edition_of(rules(text)).rules
    path = rules("")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert len(expected) == 3
    assert edition_of(path).rules == expected


def test_another_encoding_is_named(rules):
    path = rules("")
    path.write_bytes(SOUND.encode("utf-16"))
    assert "not UTF-8" in edition_of(path).fault


@pytest.mark.parametrize("command", ['echo "a\\b"', "it's\nżółć\r\n\t\x1b\x7f", "[[rule]]\n'''"])
def test_an_added_rule_keeps_its_command_exactly(rules, command):
    path = rules(SOUND.rstrip())
    add_rules(path, [Rule(name="new", command=command, decide="approve")])
    assert edition_of(path).rules[1].command == command


def test_an_added_rule_takes_a_free_name(rules):
    path = rules(SOUND)
    new = [Rule(name="sound", command=command, decide="approve") for command in ("ls", "id")]
    assert [added.name for added in add_rules(path, new)] == ["sound-2", "sound-3"]


def test_the_same_rule_is_not_added_twice(rules):
    path = rules(SOUND)
    add_rules(path, [Rule(name="other", when="action:*", decide="ack")])
    assert path.read_text() == SOUND


def test_removing_a_rule_keeps_the_others_and_their_comments(rules):
    first = f"# Mine.\n{SOUND}text = '''\n[[rule]]\n'''\n\n"
    last = f"# About the last.\n{rule('last', when='b', decide='ack')}"
    path = rules(first + rule("gone", when="a", decide="ack") + "\n" + last)
    remove_rule(path, edition_of(path).rules[1])
    assert path.read_text() == first + last


def test_a_rule_that_has_changed_meanwhile_is_not_removed(rules):
    (seen,) = edition_of(rules(SOUND)).rules
    with pytest.raises(KopertaError, match="changed"):
        remove_rule(rules(SOUND + "after = 5\n"), seen)


def test_stored_rules_open():
    edition = edition_of(ROOT / "tests" / "stored" / "rules" / "rules.toml")
    assert [stored.name for stored in edition.rules] == [
        "late-questions",
        "always-make-test",
        "always-webfetch",
        "always-make",
    ]
    assert [stored.agent for stored in edition.rules] == [None, None, None, "codex"]


def test_stored_prefixes_and_edits_open_whole():
    path = ROOT / "tests" / "stored" / "rules" / "prefixes.toml"
    assert "\n".join(map(as_toml, edition_of(path).rules)) == path.read_text("utf-8")
