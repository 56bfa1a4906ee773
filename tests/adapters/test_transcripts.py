"""Reading the clients' transcripts.

Those in `recorded/` are from the real clients with a scripted model, less their system prompts.
"""

import json
import random
from pathlib import Path

import pytest

from koperta.adapters.codex import recent_calls
from koperta.adapters.registry import adapter_named
from koperta.adapters.transcripts import file_lines
from koperta.adapters.transcripts.entries import Call, Usage, safe
from koperta.adapters.transcripts.reader import NOT_UNDERSTOOD, TranscriptReader
from koperta.demo.agents.transcripts import ClaudeCodeLog

RECORDED = Path(__file__).parent / "recorded"
CLIENTS = ("claude-code", "codex")
FAILING = (
    "$ printf 'test_total PASSED\\ntest_rounding FAILED\\n'; echo 'assert 1.23 == 1.24' >&2; exit 1"
)
LAST_WORDS = "Shall I also rename the column?"


def reader_of(client, path=None):
    format = adapter_named(client).transcript_format()
    return TranscriptReader(format, path or RECORDED / f"{client}.jsonl", Path("/home/user/shop"))


def read_all(reader):
    reader.read_newer()
    while reader.has_earlier:
        reader.read_earlier()
    while reader.is_counting:
        reader.count_tokens()
    return reader.entries


def told(entries):
    return [
        (e.title, e.outcome, e.exit_code) if isinstance(e, Call) else (type(e).__name__, e.text)
        for e in entries
    ]


def call_in(entries, title):
    return next(entry for entry in entries if isinstance(entry, Call) and entry.title == title)


def test_a_conversation_of_claude_codes():
    reader = reader_of("claude-code")
    entries = read_all(reader)
    assert told(entries) == [
        ("Request", "Fix the VAT"),
        ("Words", "I will read the file **first**."),
        ("Read src/vat.py", "done", None),
        ("Words", "The rate is out of date."),
        ("Edit src/vat.py", "done", None),
        ("Write notes.md", "done", None),
        ("Subagent: Find the callers", "done", None),
        ("Words", "Now the tests."),
        (FAILING, "failed", 1),
        ("Words", "The rounding test still fails, so I will run that one alone."),
        ("$ python3 -m unittest -k rounding", "refused", None),
        ("$ git push", "refused", None),
        ("$ sleep 6; exit 3", "failed", 3),  # It ran in the background.
        ("Words", "I will report when it is built."),
        ("Words", f"## Done\n\n- The rate is `23`.\n- The build fails.\n\n{LAST_WORDS}"),
        ("Request", "Yes, rename it"),
        ("$ sleep 4", "done", None),
        ("Request", "Mind the invoices"),  # It was typed during the turn.
        ("Words", "Noted."),
        ("Request", "Go on"),
        ("$ curl localhost:1", "refused", None),
        ("Remark", "You interrupted it in its own window."),
        ("Remark", "The conversation was compacted."),
        ("Request", "/compact"),
    ]
    assert call_in(entries, FAILING).output.endswith("test_rounding FAILED\nassert 1.23 == 1.24")
    assert call_in(entries, "Edit src/vat.py").diff == "@@ -1 +1 @@\n-RATE = 22\n+RATE = 23"
    assert call_in(entries, "Write notes.md").line_counts == (3, 0)
    assert reader.usage == Usage(total=13 * 1050, in_context=1050)


def test_a_subagent_has_a_transcript_of_its_own():
    reader = reader_of("claude-code")
    call = call_in(read_all(reader), "Subagent: Find the callers")
    subagent = reader.subagent(reader.format.subagent_of(reader.path, call.key))
    assert told(read_all(subagent))[1:] == [
        ("Words", "I will look for RATE."),
        ("$ grep -rn RATE src", "done", None),
        ("Words", "Only `src/vat.py` uses it."),
    ]
    assert subagent.entries[0].is_task and not reader.entries[0].is_task
    assert reader.subagent("../../elsewhere") is None


def test_a_conversation_of_codexs():
    reader = reader_of("codex")
    entries = read_all(reader)
    assert told(entries) == [
        ("Request", "Fix the VAT"),
        ("Words", "I will read the file **first**."),
        ("$ cat src/vat.py", "done", 0),
        ("Words", "Now the tests."),
        (FAILING, "failed", 1),
        ("Words", "The rate is out of date."),
        ("Edit src/vat.py, notes.md", "done", None),
        ("$ touch y", "refused", None),
        ("$ git push", "refused", None),
        ("$ sleep 2; echo late; exit 4", "failed", 4),  # It ended during the next call.
        ("$ sleep 3", "done", 0),
        ("Words", f"## Done\n\n{LAST_WORDS}"),
        ("Request", "Yes, rename it"),
        ("$ sleep 20", "unknown", None),
        ("Remark", "You interrupted it in its own window."),
    ]
    patch = call_in(entries, "Edit src/vat.py, notes.md")
    assert patch.diff == "=== notes.md\n+# VAT\n=== src/vat.py\n@@ -1 +1 @@\n-RATE = 22\n+RATE = 23"
    assert reader.usage.text == "9.45k tokens · context <1% of 258k"
    failed = [e.title for e in entries if recent_calls.has_failed(e.key, str(reader.path))]
    assert failed == [FAILING, "$ sleep 2; echo late; exit 4"]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("seed", range(8))
def test_it_reads_the_same_however_the_file_grows_and_is_paged(client, seed, tmp_path, monkeypatch):
    whole, chance = reader_of(client), random.Random(seed)
    expected, data = read_all(whole), whole.path.read_bytes()
    monkeypatch.setattr(file_lines, "_BLOCK", chance.choice([7, 500, 5000]))
    reader = reader_of(client, tmp_path / "growing.jsonl")
    reader.page_size = chance.randint(1, 5)
    for size in [*sorted(chance.sample(range(len(data)), 6)), len(data)]:
        with reader.path.open("ab") as file:
            file.write(data[file.tell() : size])
        reader.read_newer()
        if chance.random() < 0.5:
            reader.read_earlier()
    assert read_all(reader) == expected
    assert reader.usage == whole.usage


@pytest.fixture
def log(tmp_path):
    return ClaudeCodeLog(tmp_path / "log.jsonl")


def test_another_agents_words_are_not_shown_as_the_users(log):
    queued = [
        {"prompt": "Mine"},
        {"prompt": "Its", "isMeta": True},
        {"prompt": "<teammate-message"},
    ]
    records = ({"attachment": {"type": "queued_command"} | fields} for fields in queued)
    log.path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert told(read_all(reader_of("claude-code", log.path))) == [("Request", "Mine")]


def test_opening_reads_only_the_end(log):
    for number in range(500):
        log.say(f"Step {number}")
    reader = reader_of("claude-code", log.path)
    reader.read_newer()
    assert (len(reader.entries), reader.entries[-1].text) == (reader.page_size, "Step 499")
    assert reader.has_earlier
    assert reader.usage.total is None and reader.usage.in_context


@pytest.mark.parametrize(
    "line",
    [
        b'{"type": "assistant", "message": {"cont',
        b'{"type": "assistant", "message": 7}',
        b'{"type": "assistant", "message": {"content": [{"type": "text", "text": 7}]}}',
        b'{"type": "assistant", "message": {"content": [{"type": "tool_use", "name": 7}]}}',
        b'{"type": "user", "message": {"content": "\xff"}}',
        b'{"type": "user", "message": ' + b"[" * 100_000,
    ],
    ids=lambda line: str(len(line)),
)
def test_a_line_that_is_not_understood_is_named_and_costs_no_other(log, line):
    log.say("Before")
    log.path.write_bytes(log.path.read_bytes() + (line + b"\n") * 2)
    log.say("After")
    texts = [entry.text for entry in read_all(reader_of("claude-code", log.path))]
    assert texts == ["Before", NOT_UNDERSTOOD, "After"]


@pytest.mark.parametrize("is_followed", [False, True])
def test_a_line_that_is_too_long_is_passed_over(log, monkeypatch, is_followed):
    monkeypatch.setattr(file_lines, "LONGEST_LINE", 1000)
    reader = reader_of("claude-code", log.path)
    log.say("Before")
    if is_followed:
        reader.read_newer()
    log.say("x" * 5000), log.say("After")
    before, remark, after = read_all(reader)
    assert (before.text, after.text) == ("Before", "After")
    assert "too long" in remark.text


@pytest.mark.parametrize("client", CLIENTS)
def test_line_ends_and_a_byte_order_mark_change_nothing(client, tmp_path):
    data = (RECORDED / f"{client}.jsonl").read_bytes()
    (tmp_path / "windows.jsonl").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"))
    saved_on_windows = read_all(reader_of(client, tmp_path / "windows.jsonl"))
    assert told(saved_on_windows) == told(read_all(reader_of(client)))


@pytest.mark.parametrize("is_followed", [False, True])
def test_a_whole_last_line_needs_no_line_end_and_counts_once(log, is_followed):
    reader = reader_of("claude-code", log.path)
    log.say("First")
    if is_followed:
        reader.read_newer()
    log.say("Second")
    log.path.write_bytes(log.path.read_bytes().rstrip())
    assert [entry.text for entry in read_all(reader)] == ["First", "Second"]
    log.path.write_bytes(log.path.read_bytes() + b"\n")
    log.say("Third")
    assert [entry.text for entry in read_all(reader)] == ["First", "Second", "Third"]


def test_a_file_that_is_replaced_is_read_afresh(log):
    log.say("A long first version of the file")
    reader = reader_of("claude-code", log.path)
    reader.read_newer()
    log.path.write_text("")
    log.say("Second")
    assert [entry.text for entry in read_all(reader)] == ["Second"]


def test_words_and_output_are_masked_and_hold_no_escape_sequence(log):
    token, key_line = "ghp_" + "a1" * 15, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    key = f"1\t-----BEGIN PRIVATE KEY-----\n2\t{key_line}\n3\t-----END PRIVATE KEY-----"
    log.request(f"Use {token}"), log.say(f"I use {token}\x1b]0;title\a")
    log.call("a", "Bash", {"command": f"true\nexport TOKEN={token}"})
    log.result("a", f"\x1b[31m{token[:9]}\x1b[0m{token[9:]}\n{key}\x1b[2J")
    log.call("b", "mcp__db__connect", {"password": "hunter2"})
    shown = json.dumps(read_all(reader_of("claude-code", log.path)))
    assert not any(secret in shown for secret in (token[9:], key_line, "hunter2", "\\u001b"))


def test_a_long_text_keeps_both_ends_and_no_half_of_a_secret():
    token = "ghp_" + "a1" * 15
    shown = safe("first\n" + f"{token} and some words\n" * 20_000 + "last")
    assert shown.startswith("first") and shown.endswith("last") and "leaves out" in shown
    assert len(shown) < 60_000 and "a1" not in shown
