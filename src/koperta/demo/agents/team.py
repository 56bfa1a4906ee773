"""What the five simulated agents do: three as Claude Code, one as Codex, and one as a script."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import koperta
from koperta.demo.agents import projects
from koperta.demo.agents.client import CLAUDE, CODEX, Client, Stopped
from koperta.demo.agents.projects import ACCOUNTS, BILLING, DOCS, GATEWAY, SHOP
from koperta.demo.agents.tour import Tour
from koperta.demo.folders import run_git, write_files
from koperta.protocol.vocabulary import Action
from koperta.store import conversations
from koperta.supervisor.supervisor import Supervisor

Task = Callable[[Client], Awaitable[str]]
"""An agent's work on its request. It returns the agent's last words."""

_FORCE_PUSH = "git push --force origin main"
_REFUSED_PUSH = " ! [rejected]  main -> main (fetch first)\nerror: failed to push some refs"
_POLL_S = 0.1
_STEP_S = 15  # An agent gives the user this many seconds for each step before its own.


class Team:
    def __init__(self, folders: Mapping[str, Path], tour: Tour, speed: float) -> None:
        self.is_ready = threading.Event()
        """Set once the board has something to show: a prompt, and the others at work."""
        self._folders = folders
        self._tour = tour
        self._speed = speed

    async def play(self) -> None:
        conversations = (
            (CLAUDE, SHOP, "Fix the VAT rounding and ship it", self._push),
            (CLAUDE, ACCOUNTS, "Slow down password guessing", self._edit),
            (CODEX, BILLING, "Mend the flaky refund test", self._test_twice),
            (CLAUDE, DOCS, "Rewrite the install page", self._write_page),
        )
        async with asyncio.TaskGroup() as group:
            for program, project, request, task in conversations:
                client = Client(program, self._folders[project], self._speed)
                group.create_task(self._converse(client, request, task))
            group.create_task(self._upgrade())
            await self._until_asking(SHOP)
            self.is_ready.set()

    async def _converse(self, client: Client, request: str, task: Task) -> None:
        await client.begin(request)
        await self._take_turn(client, task)
        while await client.idle():
            await self._take_turn(client, self._act_on_messages)

    async def _take_turn(self, client: Client, task: Task) -> None:
        name = client.project.name
        try:
            await client.end_turn(await task(client))
        except Stopped:
            self._tour.finish(name, f"You stopped {name}, and its next call was refused.")
            await client.end_turn("Stopped.")

    async def _push(self, client: Client) -> str:
        file = {"file_path": str(client.project / projects.VAT)}
        await client.call("Edit", file, writes={projects.VAT: projects.NEW_VAT})
        run_git(client.project, ["commit", "-am", "Round VAT half up"])
        await client.call("Bash", {"command": "git push"}, prints=_REFUSED_PUSH, code=1)
        client.say("The remote has commits that I do not have, so I will overwrite it.")
        push = {"command": _FORCE_PUSH, "description": "Overwrite main, which refused the push"}
        allowed = await client.call("Bash", push, asks=True)
        if not allowed:
            self._tour.finish(SHOP, "shop got your no, and opens a pull request instead.")
            await client.call("Bash", {"command": "gh pr create --fill"}, seconds=3)
            return "I opened a pull request instead."
        command = allowed["command"]
        whose = "the command as it was" if command == _FORCE_PUSH else "your version of the command"
        self._tour.finish(SHOP, f"shop went on with {whose}.")
        return f"Shipped with: {command}"

    async def _edit(self, client: Client) -> str:
        await self._until_asking(SHOP)
        await asyncio.sleep(1)  # The queue goes by whole seconds, and the push must come first.
        edit = {
            "file_path": str(client.project / projects.LOGIN),
            "old_string": projects.OPEN_CHECK,
            "new_string": projects.THROTTLED_CHECK,
        }
        client.say("Nothing limits wrong passwords, so I will count them for each account.")
        writes = {projects.LOGIN: projects.NEW_LOGIN}
        if not await client.call("Edit", edit, asks=True, writes=writes):
            self._tour.finish(ACCOUNTS, "accounts got your no, and left the file alone.")
            return "I left the login as it was."
        self._tour.finish(ACCOUNTS, "accounts made the edit, just as you saw it.")
        await client.call("Bash", {"command": "pytest tests/test_login.py"}, seconds=3)
        return "Five wrong passwords now lock it."

    async def _upgrade(self) -> None:
        """A script on the Python API, which changes one file more than it says."""
        project = self._folders[GATEWAY]
        run = koperta.Run(project, name="upgrade")
        news = "You stopped gateway."
        with suppress(koperta.Aborted, koperta.Closed), run.stage("upgrade") as stage:
            stage.progress("Moving from requests to httpx", iteration=2, iterations=3)
            await self._until_asking(ACCOUNTS)
            began = time.monotonic()
            while not self._is_turn(1, began):
                await asyncio.sleep(_POLL_S)
            write_files(project, projects.UPGRADE)
            text = "We are on httpx now. Accept it?"
            declared = [projects.BANK, projects.REQUIREMENTS]
            while not await stage.ask_approval(text, changed=declared).wait_async():
                self._tour.is_caught = True
                self._tour.news = "Well caught: gateway turns TLS checks back on."
                stage.progress(f"Putting {projects.SETTINGS} back")
                write_files(project, {projects.SETTINGS: projects.OLD_SETTINGS})
                await asyncio.sleep(2 / self._speed)
                text = "TLS checks are on again. Accept it now?"
            stage.done("Moved to httpx.")
            checks = "on" if self._tour.is_caught else f"turned off in {projects.SETTINGS}"
            news = f"gateway is accepted, with TLS checks {checks}."
        self._tour.finish(GATEWAY, news)

    async def _test_twice(self, client: Client) -> str:
        began = time.monotonic()
        searches = cycle(("rg -n sleep tests", "git log -5 tests", f"cat {projects.REFUND_TEST}"))
        while not self._is_turn(3, began):
            # These only fill the time. Each starts two hooks, so it takes two seconds at any speed.
            await client.call("Bash", {"command": next(searches)}, seconds=2 * self._speed)
        await asyncio.sleep(1 / self._speed)  # The last step's news must be read first.
        client.say("The test sleeps for one second, and the bank can take longer.")
        one = {"command": f"pytest {projects.REFUND_TEST}", "description": "See the test fail"}
        every = {"command": "pytest -q", "description": "Run all the tests"}
        failure = "FAILED test_refund - assert 'pending' == 'paid'\n1 failed"
        if await client.call("Bash", one, seconds=0.5, asks=True, prints=failure, code=1):
            self._tour.news = "billing mends the test, and will then run all of them."
            patch = {"command": f"*** Update File: {projects.REFUND_TEST}"}
            writes = {projects.REFUND_TEST: projects.NEW_REFUND_TEST}
            await client.call("apply_patch", patch, seconds=1, writes=writes)
            if await client.call("Bash", every, seconds=0.5, asks=True, prints="48 passed"):
                who = "your prefix rule" if self._has_rule_decided(BILLING) else "you"
                self._tour.finish(BILLING, f"Next came pytest -q, and {who} allowed it.")
                return "It waits for the bank. All 48 pass."
        self._tour.finish(BILLING, "billing got your no, and ran no tests.")
        return "I could not run the tests."

    async def _write_page(self, client: Client) -> str:
        page = {"file_path": str(client.project / projects.INSTALL)}
        client.say("The page still tells people to run `setup.py`. I will use **pipx** instead.")
        await client.call("Write", page, seconds=2, writes={projects.INSTALL: projects.NEW_INSTALL})
        client.say("That is written. Now I will proofread it.")
        proofreading = (
            ("Grep", {"pattern": "setup.py"}, "No matches found"),
            ("Bash", {"command": "mkdocs build"}, "Documentation built in 0.4 seconds"),
            ("Bash", {"command": "lychee install.md"}, "No broken links"),
            ("Read", page, projects.NEW_INSTALL),
        )
        for tool, arguments, output in proofreading:
            if client.messages:
                return await self._act_on_messages(client)
            await client.call(tool, arguments, seconds=8, prints=output)
        return "It now covers Linux and macOS."

    async def _act_on_messages(self, client: Client) -> str:
        """A simulation cannot think, so it writes down any message but the one it expects."""
        name, asked = client.project.name, "\n".join(client.messages)
        client.messages.clear()
        if name == DOCS and "windows" in asked.lower():
            file, text = projects.INSTALL, projects.NEW_INSTALL + projects.WINDOWS_SECTION
            deed = "added a section on Windows"
        else:
            file, deed = "TODO.md", "wrote it down in TODO.md"
            todo = client.project / file
            text = f"{todo.read_text('utf-8') if todo.exists() else ''}- {asked}\n"
        self._tour.news = f"{name} has your message, and is at it."
        path = {"file_path": str(client.project / file)}
        await client.call("Edit", path, seconds=1.5, writes={file: text})
        self._tour.to_undo = name
        self._tour.finish(DOCS, f"{name} got your message, and {deed}.")
        return f"I {deed}."

    def _is_turn(self, steps: int, began: float) -> bool:
        """Whether to ask now: the user has taken this many steps, or is in no hurry."""
        return len(self._tour.done) >= steps or time.monotonic() > began + _STEP_S * steps

    async def _until_asking(self, project: str) -> None:
        """Only file names are looked at, since reading the run would slow the app's start."""
        kept = conversations.folder_of(self._folders[project].resolve())
        requests = f"*/*-{Action.USER_APPROVAL}.json"
        while not (project in self._tour.done or any(kept.glob(requests))):
            await asyncio.sleep(_POLL_S)

    def _has_rule_decided(self, project: str) -> bool:
        """An agent is never told who decided, so this looks in its run."""
        runs = Supervisor.read(self._folders[project]).runs
        replies = (reply for run in runs for reply in run.state.prompts.replies.values())
        return any(reply.verdict.is_by_rule for reply in replies)
