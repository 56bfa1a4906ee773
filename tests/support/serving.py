"""The real `koperta serve` on a pseudo-terminal, and a paired device that is no browser."""

import http.client
import json
import re
import time
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from koperta.inbox.links import prompt_link
from support.commands import PATIENCE, eventually
from support.terminal import Terminal

_LINK = re.compile(rb"(https?://\S+)/pair#([\w-]+)\s")


class Server(Terminal):
    def __init__(self, *arguments, command="serve", port=0):
        super().__init__(command, *arguments, "--port", port, size=(100, 50))
        self.until(lambda: b"Enter shows" in self.output)
        self.url = _LINK.findall(self.output)[-1][0].decode()
        self.port = urlsplit(self.url).port

    def new_code(self):
        before = self.output.count(b"Enter shows")
        self.send("\n")
        self.until(lambda: self.output.count(b"Enter shows") > before)
        return _LINK.findall(self.output)[-1][1].decode()

    def device(self, name="Pixel", **options):
        device = Device(self.port, **options)
        assert device.pair(self.new_code(), name).status == 200
        return device


def link_of(run):
    """Wait for a prompt to be open in a run, and return the path of the newest one's page."""
    followed = eventually(lambda: (found := run.follow()).open_prompts and found)
    return prompt_link(followed, followed.open_prompts[-1].request)


def first_prompt_link(device):
    return eventually(lambda: re.search(r"/runs/\w+/prompts/\w+", device.get("/").text))[0]


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Device:
    """With no `pair` it is a stranger. A header that is given as None is left out."""

    def __init__(self, port, tls=None):
        self.port, self.tls = port, tls
        self.headers = {"Origin": f"http{'s' if tls else ''}://127.0.0.1:{port}"}

    @contextmanager
    def asking(self, method, path, body=None, headers=None):
        if self.tls:
            kind, options = http.client.HTTPSConnection, {"context": self.tls}
        else:
            kind, options = http.client.HTTPConnection, {}
        connection = kind("127.0.0.1", self.port, timeout=PATIENCE, **options)
        given = {k: v for k, v in (self.headers | (headers or {})).items() if v is not None}
        try:
            connection.request(method, path, body, given)
            yield connection.getresponse()
        finally:
            connection.close()

    def ask(self, method, path, body=None, headers=None):
        with self.asking(method, path, body, headers) as response:
            return Response(response.status, response.headers, response.read().decode())

    def get(self, path, headers=None):
        return self.ask("GET", path, None, headers)

    def post(self, path, fields, headers=None):
        return self.ask("POST", path, json.dumps(fields), headers)

    def pair(self, code, name="Pixel", headers=None):
        response = self.post("/pair", {"code": code, "name": name}, headers)
        if response.status == 200:
            self.headers["Cookie"] = response.headers["Set-Cookie"].partition(";")[0]
            self.headers["Koperta-Key"] = response.json["key"]
        return response

    def open(self, run):
        return Opened(self, self.wait_for(link_of(run)))

    def wait_for(self, link):
        eventually(lambda: link in self.get("/").text)
        return link


class Opened:
    """A prompt's page, which reports as its script would for a user who has seen all of it."""

    def __init__(self, device, link):
        self.device, self.link, self.text = device, link, device.get(link).text
        self.facts = json.loads(re.search(r'application/json">(.*?)</script>', self.text, re.S)[1])

    def send(self, decision, words=None, age=0, headers=None, **changes):
        act = {"digest": self.facts["digest"], "decision": decision}
        act |= {
            "seen": [[0, self.facts["lineCount"]]],
            "painted_at": 1,
            "chosen_at": 3,
            "sent_at": 4,
        }
        body = {"act": act | changes, "words": words or {}, "stamp": 1, "clock": time.time() - age}
        body["digest"] = self.facts["digest"]
        return self.device.post(f"{self.facts['view']}/send", body, headers)
