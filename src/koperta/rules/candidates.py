"""Describes a prompt to the rules: what it asks, who asks, and where."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from koperta.adapters.coding.agent import CodingAgent, agent_names
from koperta.adapters.coding.events import HookEvent
from koperta.protocol.message import WholeMessage, read_message
from koperta.protocol.payload import Json
from koperta.protocol.prompts import PromptModel, ToolCall, read_prompt
from koperta.rules.calls import SHELL_TOOL_NAMES, changes_files, telling_arguments
from koperta.rules.command_line import Command, simple_commands
from koperta.rules.site import Site, site_of
from koperta.run.query import searchable
from koperta.store.conversations import Place
from koperta.store.location import Location
from koperta.system.programs import SHELL_IS_POSIX
from koperta.text import to_json, words_in

SCRIPT_PREFIX = "script:"


@dataclass(frozen=True)
class Candidate:
    """An open prompt, with all that a rule may ask about it. Most is worked out only if asked."""

    request: WholeMessage
    prompt: PromptModel
    agent: str
    """A coding agent's name, or `script:` and the stage that asks."""
    conversation: str | None
    """The name of the conversation's run, if a coding agent asks."""
    project: Path
    edit: PromptModel | None
    """The prompt that says what the call does to files, if it is known to change any."""

    @cached_property
    def call(self) -> ToolCall | None:
        return self.prompt if isinstance(self.prompt, ToolCall) else None

    @cached_property
    def words(self) -> str:
        """What `when` searches. Of a call that is what it does, without its stated purpose."""
        if not (call := self.call):
            return searchable(self.request, self.request.fields)
        arguments = telling_arguments(call.tool, call.command, call.arguments)
        changes = [change.model_dump(exclude_defaults=True) for change in call.file_changes]
        # A script words its own question. A coding agent's is koperta's wording of the call.
        is_scripted = self.agent.startswith(SCRIPT_PREFIX)
        question = call.text.removeprefix(call.purpose) if is_scripted else ""
        return words_in(call.tool, call.command, call.folder, arguments, changes, question)

    @cached_property
    def site(self) -> Site:
        return site_of(self.project, self.call.folder if self.call else "")

    @cached_property
    def commands(self) -> tuple[Command, ...]:
        """The simple commands of a shell's line. Empty unless all of it is understood."""
        return simple_commands(self._line, self._is_powershell)

    @cached_property
    def programs_run(self) -> list[tuple[str, ...]]:
        """All the programs that can be made out in a shell's line, for a rule that rejects."""
        from koperta.marks.commands import programs_run

        return list(programs_run(self._line, self._is_powershell))

    @cached_property
    def commands_are_in_bounds(self) -> bool:
        from koperta.rules.bounds import Bounds

        if not (self.call and self.commands):
            return False
        tool = "PowerShell" if self._is_powershell else self.call.tool  # The marks go by this name.
        call = self.call.model_copy(update={"tool": tool})
        return Bounds(self.site).hold_for_commands(call, self.commands)

    @cached_property
    def edit_is_in_bounds(self) -> bool:
        from koperta.rules.bounds import Bounds

        return isinstance(self.edit, ToolCall) and Bounds(self.site).hold_for_edit(self.edit)

    @property
    def _line(self) -> str:
        """The command line, if the call is a shell's."""
        call = self.call
        return (call.command or "") if call and call.tool.lower() in SHELL_TOOL_NAMES else ""

    @property
    def _is_powershell(self) -> bool:
        """On Windows only Claude Code means bash by `Bash`. Codex runs PowerShell by that name."""
        has_bash = SHELL_IS_POSIX or self.agent == "claude-code"
        return not has_bash or bool(self.call and self.call.tool.lower() == "powershell")


def candidate_of(location: Location, request: WholeMessage) -> Candidate:
    """Describe a prompt that a run holds."""
    script = SCRIPT_PREFIX + (request.sender.stage or request.sender.name)
    agent = location.adapter if location.adapter in agent_names() else script
    # An agent could make a run of any name in its project, but none in the state folder.
    conversation = location.name if location.is_in_state_folder else None
    prompt = read_prompt(request)
    edit = prompt if isinstance(prompt, ToolCall) and prompt.file_changes else None
    return Candidate(request, prompt, agent, conversation, location.project, edit)


def candidate_for_call(agent: CodingAgent, event: HookEvent, place: Place) -> Candidate:
    """Describe a coding agent's call about which nobody has asked yet."""
    tool, arguments, folder = event.tool, dict(event.tool_input), str(event.folder)
    command = arguments.pop("command") if isinstance(arguments.get("command"), str) else None
    call = ToolCall(text=tool, tool=tool, command=command, arguments=arguments, folder=folder)
    heading = call.model_copy(update={"arguments": {}}).envelope_fields()
    request = unwritten_request(heading | {"from": agent.sender_of(event)})
    edit = None
    if changes_files(tool, None):
        permission = agent.permission(event)
        permission.began_in = event.folder
        edit = permission.prompt()
    return Candidate(request, call, agent.name, place.folder.name, place.project, edit)


def unwritten_request(fields: Json) -> WholeMessage:
    request = read_message(to_json({"to": "user"} | fields).encode(), "", "request")
    assert isinstance(request, WholeMessage), "the fields are those of a prompt"
    return request
