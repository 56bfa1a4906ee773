"""Files that another program writes to, or holds."""

import os
import sys
import threading

import pytest
from support.platforms import not_under_wine, windows_only

from koperta.system import files

APPENDER = """
import os, sys
from koperta.system.files import open_for_append
descriptor = open_for_append(sys.argv[1])
print(flush=True)
input()
for number in range(3000):
    os.write(descriptor, f"{sys.argv[2]} {number}\\n".encode())
"""


@not_under_wine("Wine imitates the right to append by reading the size and then writing")
def test_two_appenders_overwrite_nothing(tmp_path, spawn):
    path = tmp_path / "żółć.jsonl"
    children = [spawn("-c", APPENDER, path, name, program=sys.executable) for name in "ab"]
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    assert [child.wait(30) for child in children] == [0, 0]
    expected = {f"{name} {number}".encode() for name in "ab" for number in range(3000)}
    assert set(path.read_bytes().split(b"\n")) == expected | {b""}


def test_the_system_puts_each_write_at_the_end(tmp_path):
    path = tmp_path / "żółć.jsonl"
    descriptor = files.open_for_append(path)
    path.write_bytes(b"theirs\n")
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, b"ours\n")
    os.close(descriptor)
    assert path.read_bytes() == b"theirs\nours\n"


def test_an_appended_file_can_be_measured_and_synced(tmp_path):
    descriptor = files.open_for_append(tmp_path / "run.jsonl")
    os.write(descriptor, b"{}\n")
    os.fsync(descriptor)
    assert os.fstat(descriptor).st_size == 3
    os.close(descriptor)


def test_a_file_that_stays_locked_is_given_up(monkeypatch):
    def refuse():
        raise PermissionError

    monkeypatch.setattr(files, "_LONGEST_HOLD_S", 0.1)
    with pytest.raises(PermissionError):
        files.retry_if_locked(refuse)


@windows_only
def test_a_held_file_is_replaced_once_it_is_let_go(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    new.write_text("new")
    threading.Timer(0.2, old.open("w").close).start()
    files.replace(new, old)
    assert old.read_text() == "new"
