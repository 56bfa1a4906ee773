"""Describes a prompt to the rules: what it asks, who asks, and where. A hook then applies them."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from koperta.adapters.coding.agent import CodingAgent, agent_names
from koperta.adapters.coding.events import HookEvent
from koperta.home import rules_path
from koperta.protocol.answer import Answer
from koperta.protocol.message import Message, WholeMessage, read_message
from koperta.protocol.payload import Json
from koperta.protocol.prompts import PromptModel, ToolCall, read_prompt
from koperta.rules.book import RuleBook
from koperta.rules.calls import changes_files, telling_arguments
from koperta.rules.rule import SCRIPT_PREFIX, Candidate
from koperta.run.query import searchable
from koperta.store.conversations import Place
from koperta.store.location import Location
from koperta.text import to_json, words_in


def candidate_of(location: Location, request: WholeMessage) -> Candidate:
    """Describe a prompt that a run holds."""
    script = SCRIPT_PREFIX + (request.sender.stage or request.sender.name)
    agent = location.adapter if location.adapter in agent_names() else script
    # An agent could make a run of any name in its project, but none in the state folder.
    conversation = location.name if location.is_in_state_folder else None
    return _candidate(agent, conversation, location.project, request, read_prompt(request))


def candidate_for_call(agent: CodingAgent, event: HookEvent, place: Place) -> Candidate:
    """Describe a coding agent's call about which nobody has asked yet."""
    tool, arguments, folder = event.tool, dict(event.tool_input), str(event.folder)
    command = arguments.pop("command") if isinstance(arguments.get("command"), str) else None
    call = ToolCall(text=tool, tool=tool, command=command, arguments=arguments, folder=folder)
    heading = call.model_copy(update={"arguments": {}}).envelope_fields()
    request = unwritten_request(heading | {"from": agent.sender_of(event)})
    candidate = _candidate(agent.name, place.folder.name, place.project, request, call)
    if not changes_files(tool, None):
        return candidate
    permission = agent.permission(event)
    permission.began_in = event.folder
    edit = permission.prompt()
    return replace(candidate, edit=edit if isinstance(edit, ToolCall) else None)


def unwritten_request(fields: Json) -> WholeMessage:
    request = read_message(to_json({"to": "user"} | fields).encode(), "", "request")
    assert isinstance(request, WholeMessage), "the fields are those of a prompt"
    return request


def _candidate(
    agent: str, conversation: str | None, project: Path, request: WholeMessage, prompt: PromptModel
) -> Candidate:
    @cache  # Each rule with words in it asks for them.
    def words_of(message: Message) -> str:
        if isinstance(prompt, ToolCall):
            return _words_of_call(prompt, is_scripted=agent.startswith(SCRIPT_PREFIX))
        return searchable(message, request.fields)

    edit = prompt if isinstance(prompt, ToolCall) and prompt.file_changes else None
    return Candidate(request, prompt, agent, conversation, project, words_of, edit)


def _words_of_call(call: ToolCall, is_scripted: bool) -> str:
    """What the call does, without the purpose that is stated for it."""
    arguments = telling_arguments(call.tool, call.command, call.arguments)
    changes = [change.model_dump(exclude_defaults=True) for change in call.file_changes]
    # A script words its own question. A coding agent's is koperta's wording of the call.
    question = call.text.removeprefix(call.purpose) if is_scripted else ""
    return words_in(call.tool, call.command, call.folder, arguments, changes, question)


def decide_call(location: Location, fields: Json) -> tuple[str, Answer] | None:
    """The author and answer of the rule that decides a tool call at once, if one does.

    `fields` are those of the request, which is not yet written. So rules hold with no app running.
    A countdown is left to the app, where the user can see it and stop it.
    """
    candidate = candidate_of(location, unwritten_request(fields))
    rule, answer = RuleBook(rules_path()).refresh().first_fit(candidate)
    if rule and answer and not rule.after and isinstance(candidate.prompt, ToolCall):
        return rule.author, answer
    return None
