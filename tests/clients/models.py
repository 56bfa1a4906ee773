"""Servers on the loopback interface that speak a model's API, and answer from scripts."""

import json
import re
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from clients.turns import FINISHED, PLAN_FILE, Call

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50


class ScriptedModel:
    """Plays, in each conversation, the script of the first task that the user's words name."""

    path = ""

    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._numbers = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def script(self, task, *turns):
        """Adds turns for the conversation or subagent that is given this task."""
        self._scripts.setdefault(task, deque()).extend(turns)

    def results(self):
        """What the model was told of each of its calls, in order."""
        by_call = {}
        for request in list(self.requests):
            by_call.update(self._results(request))
        return list(by_call.values())

    def user_texts(self):
        """Each text in the user's role in the newest request, with those that a client adds."""
        return self._user_texts(self.requests[-1]) if self.requests else []

    def has_heard(self, text):
        """Whether the text has reached the model in any way."""
        return json.dumps(text)[1:-1] in json.dumps(self.requests)

    def answer(self, request):
        """The events of the streamed response."""
        turn = self._next_turn(request)
        return self._events(request, turn if isinstance(turn, list) else [turn])

    def _next_turn(self, request):
        texts = self._user_texts(request)
        task = next((task for text in texts for task in self._scripts if task in text), None)
        if task is None or self._is_side_request(request):
            return "ok"
        self.requests.append(request)
        turn = self._scripts[task].popleft() if self._scripts[task] else FINISHED
        return turn() if callable(turn) else turn

    def _is_side_request(self, request):
        """Clients also ask their model for titles and the like, which must use up no turn."""
        return not request.get("tools")

    def _new_id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"


class ClaudeModel(ScriptedModel):
    """Anthropic's Messages API."""

    path = "/v1/messages"

    def _user_blocks(self, request):
        for message in request["messages"]:
            if message["role"] == "user":
                yield from _blocks(message["content"])

    def _user_texts(self, request):
        return [block["text"] for block in self._user_blocks(request) if "text" in block]

    def _results(self, request):
        results = (block for block in self._user_blocks(request) if "tool_use_id" in block)
        return {block["tool_use_id"]: _text(block.get("content", "")) for block in results}

    def _events(self, request, parts):
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {
            "id": self._new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": usage,
        }
        yield {"type": "message_start", "message": message}
        for index, part in enumerate(parts):
            empty_block, delta = self._block(part, request)
            yield {"type": "content_block_start", "index": index, "content_block": empty_block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "tool_use" if any(isinstance(part, Call) for part in parts) else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}

    def _block(self, part, request):
        if isinstance(part, str):
            return {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        arguments = json.dumps(part.input)
        if PLAN_FILE in arguments:
            named = re.search(r"/[\w./-]+/plans/[\w-]+\.md", json.dumps(request))
            arguments = arguments.replace(PLAN_FILE, named.group())
        block = {"type": "tool_use", "id": self._new_id("toolu"), "name": part.tool, "input": {}}
        return block, {"type": "input_json_delta", "partial_json": arguments}


class CodexModel(ScriptedModel):
    """OpenAI's Responses API."""

    path = "/v1/responses"

    def _user_texts(self, request):
        return [_text(item["content"]) for item in request["input"] if item.get("role") == "user"]

    def _results(self, request):
        results = (item for item in request["input"] if "output" in item)
        return {item["call_id"]: _text(item["output"]) for item in results}

    def _is_side_request(self, request):
        is_for_a_title = any("Generate a concise" in text for text in self._user_texts(request))
        return is_for_a_title or super()._is_side_request(request)

    def _events(self, request, parts):
        response = {"id": self._new_id("resp")}
        yield {"type": "response.created", "response": response}
        for part in parts:
            yield {"type": "response.output_item.done", "item": self._item(part)}
        usage = {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        yield {"type": "response.completed", "response": response | {"usage": usage}}

    def _item(self, part):
        if isinstance(part, str):
            message = {"type": "message", "role": "assistant", "id": self._new_id("msg")}
            return message | {"content": [{"type": "output_text", "text": part}]}
        call = {"call_id": self._new_id("call"), "name": part.tool}
        if isinstance(part.input, str):
            return call | {"type": "custom_tool_call", "input": part.input}
        return call | {"type": "function_call", "arguments": json.dumps(part.input)}


def _blocks(content):
    """Both APIs take a plain string in place of one block of text."""
    return [{"text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block.get("text", "") for block in _blocks(content))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.split("?")[0] != model.path:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in model.answer(request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        """Keeps each request out of the tests' output."""
