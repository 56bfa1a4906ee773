"""Writes a simulated agent's transcript, with the least of what its real client would write."""

import difflib
import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from koperta.adapters.coding import wording
from koperta.adapters.coding.events import Json

CONTEXT_SIZE = 200_000
_FIRST_TOKENS, _TOKENS_EACH = 21_000, 1_700


class ClaudeCodeLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._in_context = _FIRST_TOKENS

    def request(self, text: str) -> None:
        self._add(type="user", message={"content": text})

    def say(self, text: str) -> None:
        self._respond({"type": "text", "text": text})

    def call(self, call_id: str, tool: str, arguments: Json) -> None:
        self._respond({"type": "tool_use", "id": call_id, "name": tool, "input": arguments})

    def result(
        self, call_id: str, output: str = "", code: int = 0, old_and_new: tuple[str, str] = ("", "")
    ) -> None:
        text = f"Exit code {code}\n{output}" if code else output
        old, new = map(str.splitlines, old_and_new)
        lines = list(difflib.unified_diff(old, new, n=99))[3:]
        hunks = [{"oldStart": 1, "newStart": 1, "lines": lines}] if lines else []
        self._add_result(call_id, text, code > 0, toolUseResult={"structuredPatch": hunks})

    def refusal(self, call_id: str) -> None:
        self._add_result(call_id, wording.REFUSAL, is_error=True)

    def _add_result(self, call_id: str, text: str, is_error: bool, **more: object) -> None:
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text}
        self._add(type="user", message={"content": [block | {"is_error": is_error}]}, **more)

    def _respond(self, block: Json) -> None:
        self._in_context += _TOKENS_EACH
        usage = {"input_tokens": self._in_context}
        message = {"id": uuid.uuid4().hex, "content": [block], "usage": usage}
        self._add(type="assistant", message=message)

    def _add(self, **fields: object) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **fields}), file=file)


class CodexLog(ClaudeCodeLog):
    _total = 0

    def request(self, text: str) -> None:
        self._complete(type="UserMessage", content=text)

    def say(self, text: str) -> None:
        self._complete(type="AgentMessage", content=text)

    def call(self, call_id: str, tool: str, arguments: Json) -> None:
        name = "exec_command" if tool == "Bash" else tool
        command = json.dumps({"cmd": arguments["command"]})
        call = {"type": "function_call", "name": name, "arguments": command}
        self._add(type="response_item", payload=call | {"call_id": call_id})
        self._in_context += _TOKENS_EACH
        self._total += self._in_context
        info = {
            "total_token_usage": {"total_tokens": self._total},
            "last_token_usage": {"total_tokens": self._in_context},
            "model_context_window": CONTEXT_SIZE,
        }
        self._add(type="event_msg", payload={"type": "token_count", "info": info})

    def result(
        self, call_id: str, output: str = "", code: int = 0, old_and_new: tuple[str, str] = ("", "")
    ) -> None:
        end = {"status": "failed" if code else "completed", "exit_code": code}
        self._complete(type="CommandExecution", id=call_id, **end, aggregated_output=output)

    def refusal(self, call_id: str) -> None:
        self._complete(type="CommandExecution", id=call_id, status="declined")

    def _complete(self, **item: object) -> None:
        self._add(type="event_msg", payload={"type": "item_completed", "item": item})
