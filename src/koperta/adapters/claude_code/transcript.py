"""Claude Code's transcript, as release 2.1 writes it. The format is not documented."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from koperta.adapters.claude_code import agent
from koperta.adapters.coding import wording
from koperta.adapters.coding.events import SHELL_TOOLS, Json, plumbing_in, text_at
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
    SHAPE_ERRORS,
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
from koperta.system import files

_EXIT_CODE = re.compile(r"Exit code (\d{1,9})\n?")
_BACKGROUND_EXIT_CODE = re.compile(r"exit code (\d{1,9})\)?$")
_INTERRUPTED = "[Request interrupted by user"
_NOT_WRITTEN_BY_HAND = (
    *agent.FROM_THE_CLIENT,
    "<local-command-",
    "<bash-stdout>",
    "<system-reminder>",
)
_ENDINGS = {"completed": Outcome.DONE, "failed": Outcome.FAILED}
_COUNTS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
_LARGEST_NOTE = 2**20


class ClaudeCodeTranscript(TranscriptFormat):
    marks = (b'"user"', b'"assistant"', b'"queue', b'"compact_boundary"')
    usage_mark = b'"usage"'
    counts_total = False

    def items_in(self, record: Json, key: str, folder: Path) -> Iterator[Entry | CallResult]:
        time = time_of(record)
        match record:
            case {"isMeta": True} | {"attachment": {"isMeta": True}} | {"isCompactSummary": True}:
                pass
            case {"type": "assistant", "isApiErrorMessage": True}:
                yield Remark(key, time, safe(text_in(record["message"]["content"])), "failure")
            case {"type": "assistant"}:
                yield from _response(record["message"]["content"], key, time, folder)
            case {"type": "user"}:
                yield from _users_turn(record, key, time)
            case {"attachment": {"type": "queued_command", "prompt": prompt}}:
                yield from _request(text_in(prompt), key, time)  # It was typed during a turn.
            case {"type": "queue-operation", "operation": "enqueue", "content": str(text)}:
                yield from _end_of_background_work(text)
            case {"type": "system", "subtype": "compact_boundary"}:
                yield Remark(key, time, wording.COMPACTED)

    def spent_in(self, record: Json) -> Spent | None:
        if record["type"] != "assistant":
            return None
        message = record["message"]
        tokens = sum(whole_number(message["usage"].get(name)) or 0 for name in _COUNTS)
        return Spent(message["id"], Usage(tokens, tokens)) if tokens > 0 else None

    def subagent_file(self, transcript: Path, agent_id: str) -> Path | None:
        is_plain = re.fullmatch(r"[A-Za-z0-9_-]{1,100}", agent_id)
        return _subagents_of(transcript) / f"agent-{agent_id}.jsonl" if is_plain else None

    def subagent_of(self, transcript: Path, call_key: str) -> str:
        for note in _subagents_of(transcript).glob("agent-*.meta.json"):
            with suppress(OSError, files.TooLarge, *SHAPE_ERRORS):
                if json.loads(files.read_regular(note, _LARGEST_NOTE)[0])["toolUseId"] == call_key:
                    return note.name.removeprefix("agent-").removesuffix(".meta.json")
        return ""


def _subagents_of(transcript: Path) -> Path:
    return transcript.parent / transcript.stem / "subagents"


def _response(blocks: list[Json], key: str, time: float, folder: Path) -> Iterator[Entry]:
    for index, block in enumerate(blocks):
        if block["type"] == "tool_use":
            if not plumbing_in(block["name"], block["input"]):
                yield _call(block, time, folder)
        elif block["type"] == "text" and (text := safe(block["text"])):
            yield Words(f"{key}-{index}", time, text)


def _call(block: Json, time: float, folder: Path) -> Call:
    tool, arguments = block["name"], block["input"]
    if tool in SHELL_TOOLS:
        details = text_at(arguments, "command")
    elif tool == agent.PLAN_TOOL:
        details = text_at(arguments, "plan")
    else:
        is_told_otherwise = tool in agent.FILE_TOOLS or tool in agent.SUBAGENT_TOOLS
        details = "" if is_told_otherwise else listed(arguments)
    call = call_entry(str(block["id"]), time, agent.describe(tool, arguments, folder), details)
    return call._replace(is_subagent=tool in agent.SUBAGENT_TOOLS)


def _users_turn(record: Json, key: str, time: float) -> Iterator[Entry | CallResult]:
    """The client speaks in the user's role too, with results and with news of its own."""
    content = record["message"]["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    results = [block for block in blocks if block["type"] == "tool_result"]
    for block in results:
        yield _result(block, record)
    if not results:
        yield from _request(text_in(blocks), key, time)


def _request(text: str, key: str, time: float) -> Iterator[Entry]:
    text = text.strip()
    if text.startswith(_INTERRUPTED):
        yield Remark(key, time, wording.INTERRUPTED)
    elif text.startswith(("<command-name>", "<command-message>")):
        yield Request(key, time, safe(f"{_tag('command-name', text)} {_tag('command-args', text)}"))
    elif text.startswith("<bash-input>"):
        yield Request(key, time, safe(f"! {_tag('bash-input', text)}"))
    elif text and not text.startswith(_NOT_WRITTEN_BY_HAND):
        yield Request(key, time, safe(text))


def _tag(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _result(block: Json, record: Json) -> CallResult:
    key, output = str(block["tool_use_id"]), text_in(block.get("content") or "")
    if block.get("is_error"):
        if exited := _EXIT_CODE.match(output):
            return CallResult(key, Outcome.FAILED, int(exited[1]), safe(output[exited.end() :]))
        is_refused = "toolDenialKind" in record or wording.is_refusal(output)
        output = _tag("tool_use_error", output) or output
        return CallResult(
            key, Outcome.REFUSED if is_refused else Outcome.FAILED, None, safe(output)
        )
    facts = object_at(record, "toolUseResult")
    if facts.get("isAsync") or facts.get("backgroundTaskId"):
        # News of its end may be written before this, if it was quick.
        return CallResult(key, Outcome.RUNNING, output="It runs in the background.", is_weak=True)
    if diff := _diff(facts):
        return CallResult(key, Outcome.DONE, diff=safe(diff))
    return CallResult(key, Outcome.DONE, output=safe(_without_reminder(output)))


def _without_reminder(output: str) -> str:
    """Drop what the client has added to the end of a result, for the model alone."""
    start, separator, _ = output.rpartition("\n<system-reminder>")
    return start if separator and output.rstrip().endswith("</system-reminder>") else output


def _diff(facts: Json) -> str:
    if facts.get("type") == "create":
        return whole_file_diff(facts["content"], "+")
    return "\n".join(
        line
        for hunk in facts.get("structuredPatch", ())
        for line in (f"@@ -{hunk['oldStart']} +{hunk['newStart']} @@", *hunk["lines"])
    )


def _end_of_background_work(text: str) -> Iterator[CallResult]:
    if text.startswith(agent.NOTIFICATION) and (key := _tag("tool-use-id", text)):
        summary, status = _tag("summary", text), _tag("status", text)
        exited = _BACKGROUND_EXIT_CODE.search(summary)
        code = int(exited[1]) if exited else None
        outcome = Outcome.FAILED if code else _ENDINGS.get(status, Outcome.UNKNOWN)
        if status:
            yield CallResult(key, outcome, code, safe(_tag("result", text) or summary))


FORMAT = ClaudeCodeTranscript()
