"""Stands in for Claude Code or Codex: it runs koperta's real hooks, and obeys what they print.

No model is called, and no command that it asks about is run.
"""

import asyncio
import json
import os
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from koperta import home
from koperta.adapters.coding import wording
from koperta.adapters.coding.events import HookEventType, Json
from koperta.demo.agents.transcripts import CONTEXT_SIZE, ClaudeCodeLog, CodexLog
from koperta.demo.folders import write_files
from koperta.protocol.vocabulary import UNDO_LEAD

CLAUDE, CODEX = "claude-code", "codex"
_HOOK_TIMEOUT_S = "86400"


class Stopped(Exception):
    """The user has stopped this agent."""


class Client:
    """One conversation in one project."""

    def __init__(self, program: str, project: Path, speed: float) -> None:
        self.project = project
        self.messages: list[str] = []  # The user sent these, and they are not yet acted on.
        self._program = program
        self._speed = speed
        self._session = str(uuid.uuid4())
        log_type = ClaudeCodeLog if program == CLAUDE else CodexLog
        self._log = log_type(home.config_folder() / "transcripts" / f"{self._session}.jsonl")

    async def begin(self, request: str) -> None:
        self._log.request(request)
        await self._tell(HookEventType.REQUEST, prompt=request)

    def say(self, words: str) -> None:
        self._log.say(words)

    async def call(
        self,
        tool: str,
        arguments: Json,
        *,
        seconds: float = 0,
        asks: bool = False,
        writes: Mapping[str, str] | None = None,
        prints: str = "",
        code: int = 0,
    ) -> Json | None:
        """Make a call that takes this long and writes these files. Raises Stopped.

        Returns its arguments, which the user may have edited, or None if it was refused.
        """
        call = {"tool_name": tool, "tool_input": arguments}
        call_id = uuid.uuid4().hex
        self._log.call(call_id, tool, arguments)
        await self._tell(HookEventType.BEFORE_CALL, **call, tool_use_id=call_id)
        if asks:
            decision = (await self._tell(HookEventType.PERMISSION, **call)).get("decision", {})
            if decision.get("behavior") != "allow":
                self._log.refusal(call_id)
                return None
            call["tool_input"] = arguments = decision.get("updatedInput", arguments)
        await asyncio.sleep(seconds / self._speed)
        change = "", ""
        for name, text in (writes or {}).items():
            path = self.project / name
            change = path.read_text("utf-8") if path.exists() else "", text
        write_files(self.project, writes or {})
        self._log.result(call_id, prints, code, change)
        await self._tell(HookEventType.AFTER_CALL, **call, tool_use_id=call_id)
        return arguments

    async def end_turn(self, last_words: str) -> None:
        self.say(last_words)
        await self._tell(HookEventType.TURN_END, last_assistant_message=last_words)

    async def idle(self) -> bool:
        """Wait for a message, as only Claude Code can. Returns whether there is one."""
        if not self.messages and self._program == CLAUDE:
            _, words = await self._run_hook("--listen", HookEventType.TURN_END, {})
            self._hear(words)
        return bool(self.messages)

    async def _tell(self, kind: HookEventType, **fields: object) -> Json:
        """Hand the hook an event, and return the part of its output that is about that event."""
        printed, _ = await self._run_hook("--connected", kind, fields)
        output = json.loads(printed or "{}")
        specific: Json = output.get("hookSpecificOutput", {})
        if output.get("continue") is False or specific.get("permissionDecision") == "deny":
            raise Stopped
        self._hear(specific.get("additionalContext") or output.get("reason", ""))
        return specific

    def _hear(self, words: str) -> None:
        texts = [text.strip() for text in words.split(wording.message(""))[1:]]
        self.messages += [text for text in texts if not text.startswith(UNDO_LEAD)]

    async def _run_hook(self, mode: str, kind: HookEventType, fields: Json) -> tuple[str, str]:
        """Returns the hook's standard output and standard error."""
        event = {
            "hook_event_name": kind,
            "session_id": self._session,
            "cwd": str(self.project),
            "transcript_path": str(self._log.path),
            "context_window": {"context_window_size": CONTEXT_SIZE},
        }
        # -P keeps a module in the user's current folder from being taken for one of Python's.
        koperta = (sys.executable, "-P", "-m", "koperta")
        hook = await asyncio.create_subprocess_exec(
            *(*koperta, "hook", self._program, mode, "--timeout", _HOOK_TIMEOUT_S),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=_environment(),
        )
        try:
            printed, complained = await hook.communicate(json.dumps(event | fields).encode())
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                hook.kill()
            await hook.communicate()
            raise
        return printed.decode(), complained.decode(errors="replace")


def _environment() -> dict[str, str]:
    """That of a client with a window. The demo may itself be run from a real one."""
    theirs = ("CLAUDE", "CODEX", "TMUX")
    others = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return others | {
        "CLAUDE_CONFIG_DIR": str(home.config_folder() / "claude"),
        "CLAUDE_CODE_ENTRYPOINT": "cli",
        "CLAUDE_CODE_SESSION_ATTENDED": "1",
    }
