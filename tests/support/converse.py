"""The fixture `converse`, for tests that need several conversations at once."""

import os
import time

import pytest

from koperta.demo.agents.transcripts import ClaudeCodeLog
from koperta.store import conversations
from koperta.supervisor.sources import DAY_S
from support.conversations import FakeClient, bash


class Conversation(FakeClient):
    """One of several conversations of Claude Code's, each with a session of its own."""

    def __init__(self, project, session):
        super().__init__("claude-code", project)
        self.session = session
        self.path = conversations.folder_of(project) / f"claude-{session}"
        self.log = ClaudeCodeLog(project.parent / "transcripts" / f"{session}.jsonl")
        """Its transcript is there only once a test writes to this."""

    def event(self, name, **fields):
        own = {"session_id": self.session, "transcript_path": str(self.log.path)}
        return super().event(name, **own | fields)

    def run_command(self, command, output="", code=0):
        """Makes a call that needs no permission, in the transcript and through the hooks."""
        call = bash(command, call_id=os.urandom(4).hex())
        self.log.call(call["tool_use_id"], "Bash", call["tool_input"])
        self.fire("PreToolUse", **call)
        self.log.result(call["tool_use_id"], output, code)
        self.fire("PostToolUseFailure" if code else "PostToolUse", **call)

    def grow_old(self, days=3):
        for path in (*self.path.iterdir(), self.path):
            os.utime(path, (time.time() - days * DAY_S,) * 2)


@pytest.fixture
def converse(tmp_path):
    """Starts a conversation in a project. With an `answer`, its turn has ended."""
    started = []

    def start(request, answer=None, project="shop"):
        (tmp_path / project).mkdir(exist_ok=True)
        conversation = Conversation((tmp_path / project).resolve(), f"s{len(started)}")
        started.append(conversation)
        conversation.request(request)
        if answer is not None:
            conversation.end_turn(answer)
        return conversation

    yield start
    for conversation in started:
        conversation.close()
