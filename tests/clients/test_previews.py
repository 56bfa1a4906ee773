"""Previews against what the real clients write, for generated edits and patches.

Each test leaves its cases in a file in its `tmp_path` (see `--basetemp`). The files of the same
names in tests/hooks/recorded/ are such cases, and are replayed with no client.
"""

import json
import random
import subprocess

from support.previews import edit_is_foreseen, patch_is_foreseen

from clients.turns import FINISHED, Call, read

STRAIGHT = str.maketrans("“”‘’–", "\"\"''-")
LINES = ["a", "b", "a ", "  a", "\tb", "", "def f():", "def f():  ", "x – y", "x - y", "“q”", '"q"']
OLD_WORDS = ["a", "foo", " ", "\t", "\n", "\n", "“q”", "‘s’", "it’s", '"q"', "'s'", "$&", "ż", "("]
NEW_WORDS = ["X", " ", "\n", "  \n", "\r\n", '"', "'", '"z"', "don't", "$&", "(", "“", "—", "\\n"]


def with_line_ends(chance, text):
    ends = chance.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
    return "".join(chance.choice(ends) if sign == "\n" else sign for sign in text)


def some_patch(chance):
    """A file, and a patch that quotes it loosely."""

    def quoted(line):
        return chance.choice([line] * 5 + [line.strip(), f"{line} ", line.translate(STRAIGHT)])

    lines, body, position = chance.choices(LINES, k=chance.randint(0, 8)), [], 0
    for _ in range(chance.randint(1, 3)):
        has_anchor = position < len(lines) and chance.random() < 0.3
        body.append(f"@@ {quoted(lines[position])}" if has_anchor else "@@")
        start = position + has_anchor + chance.randint(0, 1)
        position = start + chance.randint(0, 3)
        body += [chance.choice(" -") + quoted(line) for line in lines[start:position]]
        body += chance.choices(["+new", "+", "+a "], k=chance.randint(0, 2))
        body += chance.choice([[]] * 5 + [[""], ["*** End of File"]])
    text = "\n".join(lines) + chance.choice(["\n", "\n", ""])
    patch = ["*** Begin Patch", "*** Update File: a.txt", *body, "*** End Patch"]
    return with_line_ends(chance, text), "\n".join(patch)


def some_edit(chance):
    """A file, its encoding, and an edit of a piece of it."""
    text = "".join(chance.choices(OLD_WORDS, k=chance.randint(1, 14)))
    start = chance.randrange(len(text))
    old = text[start : start + chance.randint(1, 9)]
    edit = {
        "old_string": chance.choice([old, old.translate(STRAIGHT)]),
        "new_string": "".join(chance.choices(NEW_WORDS, k=chance.randint(0, 4))),
        "replace_all": chance.random() < 0.3,
    }
    return (
        with_line_ends(chance, text),
        chance.choice(["utf-8"] * 6 + ["utf-8-sig", "utf-16"]),
        edit,
    )


def keep(path, cases):
    path.write_text("".join(f"{json.dumps(c, ensure_ascii=False)}\n" for c in cases), "utf-8")


def test_a_patch_is_drawn_as_codex_writes_it(desk, tmp_path):
    chance, file, cases = random.Random(0), desk.project / "a.txt", []
    for before, patch in (some_patch(chance) for _ in range(150)):
        file.write_bytes(before.encode())
        command = ["codex", "--codex-run-as-apply-patch", patch]
        done = subprocess.run(command, cwd=desk.project, capture_output=True, check=False)
        after = None if done.returncode else file.read_bytes().decode()
        cases.append({"before": before, "patch": patch, "after": after})
    keep(tmp_path / "codex-patches.jsonl", cases)
    for case in cases:
        assert patch_is_foreseen(desk.project, **case) == (case["after"] is not None), case


def test_an_edit_is_drawn_as_claude_code_writes_it(desk, tmp_path):
    chance, events = random.Random(0), tmp_path / "events.jsonl"
    edits = {str(desk.project / f"{number}.txt"): some_edit(chance) for number in range(150)}
    for path, (before, encoding, _) in edits.items():
        (desk.project / path).write_bytes(before.encode(encoding))
    # Claude Code tidies an edit before its hooks see it, so the cases hold what a hook is given.
    hook = {"matcher": "Edit", "hooks": [{"type": "command", "command": f"cat >> {events}"}]}
    claude = desk.start_claude(
        [read(path) for path in edits],
        [Call("Edit", {"file_path": path} | edit) for path, (_, _, edit) in edits.items()],
        mode="acceptEdits",
        flags=["-p", "--settings", json.dumps({"hooks": {"PreToolUse": [hook]}})],
        connect=False,
    )
    claude.sees(FINISHED)
    cases = []
    for given in (json.loads(line)["tool_input"] for line in events.read_bytes().splitlines()):
        path = given.pop("file_path")
        before, encoding, _ = edits[path]
        after = (desk.project / path).read_bytes().decode(encoding)
        cases.append({"before": before, "encoding": encoding, "input": given, "after": after})
    keep(tmp_path / "claude-code-edits.jsonl", cases)
    assert len(cases) > 100
    for case in cases:
        assert edit_is_foreseen(desk.project, **case), case
