"""Codex's transcript, as release 0.177 writes it. The format is not documented."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from koperta.adapters.codex.agent import PATCH_TOOL, SHELL_TOOL, describe
from koperta.adapters.coding import wording
from koperta.adapters.coding.events import Json, text_at
from koperta.adapters.transcripts.entries import (
    Call,
    Entry,
    Outcome,
    Remark,
    Request,
    Usage,
    Words,
    safe,
)
from koperta.adapters.transcripts.format import (
    CallResult,
    Spent,
    TranscriptFormat,
    call_entry,
    listed,
    text_in,
    time_of,
    whole_file_diff,
    whole_number,
)
from koperta.protocol.payload import object_at

# The model is told a command's result as a few lines of facts, and then this.
_OUTPUT_HEADING = "\nOutput:\n"
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_STILL_RUNNING = "Process running with session ID"
_FAULT = re.compile(r"\w+ (?:verification )?failed\b|failed to parse|unsupported call")
_REFUSED = re.compile(r"blocked by \w+ hook|rejected by user|Rejected\(")
_PATCH_IN_SHELL = re.compile(r"\s*(?:cd [^\n&]{1,500}&& *)?apply_patch\b")
_OUTCOMES = {"completed": Outcome.DONE, "failed": Outcome.FAILED, "declined": Outcome.REFUSED}


class CodexTranscript(TranscriptFormat):
    marks = (b'"event_msg"', b'"function_call', b'"custom_tool_call')
    usage_mark = b'"token_count"'
    counts_total = True

    def items_in(self, record: Json, key: str, folder: Path) -> Iterator[Entry | CallResult]:
        time, body = time_of(record), object_at(record, "payload")
        match body:
            case {"type": "item_completed", "item": item}:
                yield from _completed(item, key, time, folder)
            case {"type": "function_call"}:
                arguments = json.loads(body["arguments"])
                # A mere look at a running command is left out, as that command's end tells all.
                if body["name"] != "write_stdin" or arguments.get("chars"):
                    yield _call(body, arguments, time, folder)
            case {"type": "custom_tool_call"}:
                yield _call(body, {"input": body["input"]}, time, folder)
            case {"type": "function_call_output" | "custom_tool_call_output"}:
                yield _as_the_model_was_told(str(body["call_id"]), text_in(body["output"]))
            case {"type": "turn_aborted"}:
                yield Remark(key, time, wording.INTERRUPTED)
            case {"type": "error", "message": str(message)}:
                yield Remark(key, time, safe(message), "failure")

    def spent_in(self, record: Json) -> Spent | None:
        if record["payload"]["type"] != "token_count":
            return None
        info = record["payload"]["info"]
        usage = Usage(
            total=whole_number(info["total_token_usage"]["total_tokens"]),
            in_context=whole_number(info["last_token_usage"]["total_tokens"]),
            context_size=whole_number(info.get("model_context_window")),
        )
        return Spent("", usage)


def _call(body: Json, arguments: Json, time: float, folder: Path) -> Call:
    tool, details = body["name"], text_at(arguments, "cmd") or text_at(arguments, "input")
    if tool == PATCH_TOOL or _PATCH_IN_SHELL.match(details):
        tool = PATCH_TOOL
    elif "cmd" in arguments:
        tool = SHELL_TOOL
    description = describe(tool, details, folder)
    return call_entry(str(body["call_id"]), time, description, details or listed(arguments))


def _completed(item: Json, key: str, time: float, folder: Path) -> Iterator[Entry | CallResult]:
    outcome = _OUTCOMES.get(text_at(item, "status"), Outcome.UNKNOWN)
    match item["type"]:
        case "UserMessage":
            yield Request(key, time, safe(text_in(item["content"])))
        case "AgentMessage" if text := safe(text_in(item["content"])):
            yield Words(key, time, text)
        case "CommandExecution":
            code, output = whole_number(item.get("exit_code")), text_at(item, "aggregated_output")
            yield CallResult(str(item["id"]), outcome, code, safe(output))
        case "FileChange" if outcome is Outcome.DONE:
            yield CallResult(str(item["id"]), outcome, diff=safe(_diff(item["changes"], folder)))
        case "FileChange":
            yield CallResult(str(item["id"]), outcome, output=safe(text_at(item, "stderr")))
        case "McpToolCall" if outcome is not Outcome.DONE:
            told = listed({name: item[name] for name in ("error", "result") if item.get(name)})
            yield CallResult(str(item["id"]), outcome, output=safe(told))
        case "WebSearch":
            description = f"Searching the web for {wording.first_line(text_at(item, 'query'))}"
            yield call_entry(key, time, description)._replace(outcome=Outcome.DONE)
        case "ContextCompaction":
            yield Remark(key, time, wording.COMPACTED)


def _diff(changes: Json, folder: Path) -> str:
    parts = []
    for path, change in changes.items():
        moved = text_at(change, "move_path")
        if len(changes) > 1 or moved:
            names = (wording.short_path(name, folder) for name in (path, moved) if name)
            parts.append(f"=== {' → '.join(names)}")
        if change["type"] == "update":
            parts.append(change["unified_diff"].rstrip("\n"))
        else:
            sign = "+" if change["type"] == "add" else "-"
            parts.append(whole_file_diff(text_at(change, "content"), sign))
    return "\n".join(parts)


def _as_the_model_was_told(key: str, told: str) -> CallResult:
    """This is all that is written of a call that never ran, or of a tool that is no command."""
    facts, has_facts, output = told.partition(_OUTPUT_HEADING)
    exited = _EXIT_CODE.search(facts) if has_facts else None
    code = int(exited[1]) if exited else None
    if has_facts and _STILL_RUNNING in facts:
        outcome = Outcome.RUNNING
    elif has_facts:
        outcome = Outcome.FAILED if code else Outcome.DONE
    elif wording.is_refusal(told) or _REFUSED.search(told, endpos=200):
        outcome = Outcome.REFUSED
    elif "aborted by user" in told[:200]:
        outcome = Outcome.UNKNOWN
    else:
        outcome = Outcome.FAILED if _FAULT.match(told) else Outcome.DONE
    return CallResult(key, outcome, code, safe(output if has_facts else told), is_weak=True)


FORMAT = CodexTranscript()
