"""An argument loses its row only if the prompt draws its value elsewhere."""

import pytest
from pydantic import ValidationError

from koperta.protocol.file_changes import FileChange
from koperta.protocol.prompts import ToolCall

WRITE = {"file_changes": [{"path": "a", "content": "x\n"}]}
EDIT = {"file_changes": [{"path": "a", "replacements": [{"old": "1", "new": ""}]}]}
PATCHED = {"file_changes": [{"path": "a", "hunks": "-1\n+2\n"}]}
PATCH = "*** Begin Patch\n*** Update File: a\n-1\n+2\n*** End Patch\n"


@pytest.mark.parametrize(
    ("drawn", "name", "same", "other"),
    [
        ({"command": "ls"}, "command", "ls", "ls; rm -r ~"),
        ({"purpose": "Look"}, "description", "Look", "Look away"),
        (WRITE, "body", "x\n", ["x\n"]),
        (WRITE, "file_path", "a", "b"),
        (EDIT, "new_string", "", "2"),
        (EDIT, "replace_all", False, True),
        (EDIT, "edits", [{"old_string": "1", "new_string": ""}], [{"old_string": "1", "x": ""}]),
        (PATCHED, "patch", PATCH, PATCH.replace("+2", "+2\n*** Delete File: b")),
    ],
)
def test_only_an_equal_value_is_covered(drawn, name, same, other):
    def covered(value):
        return ToolCall(
            text="?", tool="t", arguments={name: value}, covered=[name], **drawn
        ).covered

    assert covered(same) == (name,)
    assert covered(other) == ()


def test_a_deletion_cannot_carry_a_text_that_would_not_be_drawn():
    with pytest.raises(ValidationError):
        FileChange(path="a", content="hidden", deleted=True)
