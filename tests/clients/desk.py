"""One person's machine: a new home, a repository, both clients set up, and their windows."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import tomlkit
from support.commands import KOPERTA, koperta
from support.git import commit, git
from support.terminal import Terminal

from clients.models import ClaudeModel, CodexModel

TASK = "Fix the VAT"
TIMEOUT_S = 60
# The clients take keys that come closer together than this for a paste.
KEY_GAP_S = 0.7
KEY = "made-up-key-for-a-scripted-model"
ENTER = "\r"


class Window(Terminal):
    """A terminal at a desk. While a test waits on one, the others are read too."""

    def __init__(self, desk, program, *arguments, size=(110, 45), cwd=None):
        super().__init__(*arguments, program=program, size=size, cwd=cwd or desk.project)
        self._desk = desk
        # Codex asks the terminal where its cursor is, and waits for the answer.
        self.screen.write_process_input = self.send

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def until(self, condition):
        return self._desk.until(condition)

    def press(self, *keys):
        """Sends each key or text by itself, at a person's pace."""
        for key in keys:
            self._desk.pause(KEY_GAP_S)
            self.send(key)

    def take_output(self):
        self._read()


class Desk(ExitStack):
    """`claude` and `codex` are the models. `project` is a repository with one commit."""

    def __init__(self, monkeypatch):
        super().__init__()
        # pytest's own folders have paths that are too long for the sockets that are made here.
        root = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.home, self.project = root / "home", root / "shop"
        self.claude = self.enter_context(closing(ClaudeModel()))
        self.codex = self.enter_context(closing(CodexModel()))
        self._windows = []
        self._set_environment(monkeypatch, root)
        self._make_home()
        self._make_project()
        self.callback(subprocess.run, ["tmux", "kill-server"], capture_output=True)

    # Starting things.

    def connect(self, agent, *options):
        """Writes koperta's hooks for `claude-code` or `codex`, and commits them."""
        self.koperta("init", agent, "--write", *options)
        commit(self.project)

    def open_window(self, program, *arguments, **options):
        window = self.enter_context(Window(self, program, *arguments, **options))
        self._windows.append(window)
        return window

    def open_app(self, *arguments, **options):
        """A hook asks in koperta only while the app, or another watcher, is open."""
        app = self.open_window(KOPERTA, *arguments, **options)
        app.sees("koperta")
        return app

    def start_claude(self, *turns, task=TASK, mode="manual", flags=(), connect=True, **options):
        """Claude Code in its window, once it has asked its model. `-p` may be among the flags."""
        if connect:
            self.connect("claude-code")
        command = ("claude", task, "--permission-mode", mode, *flags)
        return self._start(self.claude, task, turns, command, options)

    def start_codex(self, *turns, task=TASK, flags=(), connect=True, **options):
        """Codex in its window, once it has asked its model. The first flag may be `exec`."""
        if connect:
            self.connect("codex")
        command = ("codex", *flags, "--dangerously-bypass-hook-trust", task)
        return self._start(self.codex, task, turns, command, options)

    def _start(self, model, task, turns, command, options):
        model.script(task, *turns)
        asked_before = len(model.requests)
        if options.pop("tmux", False):
            command = ("tmux", "-u", "new-session", *command)
        window = self.open_window(*command, **options)
        self.until(lambda: len(model.requests) > asked_before)
        return window

    # Acting as the person, through koperta's commands.

    def koperta(self, *arguments, code=0, cwd=None):
        """Runs a command in the project. Returns its output, or its error if `code` is not 0."""
        done = koperta(*arguments, cwd=cwd or self.project, stdin=subprocess.DEVNULL)
        assert done.returncode == code, f"koperta {arguments}: {done.stdout}{done.stderr}"
        return done.stderr if code else done.stdout

    def runs(self):
        """As `status` gives them, each with its `path` made absolute."""
        runs = json.loads(self.koperta("status", ".", "--json"))["runs"]
        return [run | {"path": self.project / run["path"]} for run in runs]

    def run(self, title="", **expected):
        """Waits for a run with this in its title and these fields, such as `state="done"`."""

        def fits(run):
            return title in (run.get("title") or "") and expected.items() <= run.items()

        return self.until(lambda: next(filter(fits, self.runs()), None))

    def prompts(self, text=""):
        """The open prompts with this text, each with the `path` of its run."""
        return [
            prompt | {"path": run["path"]}
            for run in self.runs()
            for prompt in run["prompts"]
            if text in prompt["text"]
        ]

    def prompt(self, text=""):
        return self.until(lambda: self.prompts(text))[0]

    def reply(self, *flags, to=""):
        """Waits for a prompt with the text `to`, and answers it."""
        prompt = self.prompt(to)
        self.koperta("reply", prompt["path"], prompt["msg_id"], *flags)

    # Waiting.

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT_S
        while not (result := condition()):
            assert time.monotonic() < deadline, f"The condition never held.\n{self._screens()}"
            self.pause(0.2)
        return result

    def result_with(self, text):
        """Waits until a model is told this as the result of a call, and returns that result."""

        def found():
            results = self.claude.results() + self.codex.results()
            return next((result for result in results if text in result), None)

        return self.until(found)

    def pause(self, seconds):
        """Lets time pass. A program whose window is not read would block on its output."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for window in self._windows:
                window.take_output()
            time.sleep(0.005)

    def has(self, name):
        return (self.project / name).exists()

    def _screens(self):
        return "\n".join(f"{'=' * 20}\n{window.text}" for window in self._windows)

    # Setting up.

    def _set_environment(self, monkeypatch, root):
        # koperta finds its folders from the home here, as it does for a user.
        monkeypatch.delenv("KOPERTA_HOME")
        (root / "tmp").mkdir(mode=0o700)
        for name in ("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR", "TMUX_TMPDIR"):
            monkeypatch.setenv(name, os.fspath(root / "tmp"))
        monkeypatch.setenv("HOME", os.fspath(self.home))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", self.claude.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        monkeypatch.setenv("SCRIPTED_MODEL_KEY", KEY)

    def _make_home(self):
        """Both clients are past their welcome, and trust the project."""
        (self.home / ".codex").mkdir(parents=True)
        claude = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        provider = {
            "name": "scripted",
            "base_url": f"{self.codex.url}/v1",
            "env_key": "SCRIPTED_MODEL_KEY",
            "wire_api": "responses",
        }
        codex = {
            "model": "scripted",
            "model_provider": "scripted",
            "approval_policy": "on-request",
            "sandbox_mode": "read-only",
            "check_for_update_on_startup": False,
            "model_providers": {"scripted": provider},
            "projects": {str(self.project): {"trust_level": "trusted"}},
        }
        (self.home / ".claude.json").write_text(json.dumps(claude))
        (self.home / ".codex" / "config.toml").write_text(tomlkit.dumps(codex))
        git(self.home, "config", "--global", "user.name", "test")
        git(self.home, "config", "--global", "user.email", "test@example.invalid")

    def _make_project(self):
        (self.project / "src").mkdir(parents=True)
        (self.project / "src" / "vat.py").write_text("RATE = 22\n")
        commit(self.project)
