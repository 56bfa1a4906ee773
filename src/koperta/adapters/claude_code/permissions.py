"""Claude Code's calls, plans and questions as prompts, and replies as its decisions."""

from koperta.adapters.claude_code.agent import AGENT, PLAN_TOOL, QUESTIONS_TOOL
from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.events import SHELL_TOOLS, HookEvent, Json, text_at
from koperta.adapters.coding.permission import Allowed, Permission, note_in
from koperta.adapters.coding.settings import read_settings
from koperta.errors import KopertaError
from koperta.protocol import payload
from koperta.protocol.answer import Result
from koperta.protocol.file_changes import FileChange, Replacement
from koperta.protocol.payload import Option, Question
from koperta.protocol.prompts import Approval, Form, ToolCall

SKIPPED = "(The user skipped this question.)"
_MODES = (
    Option("default", "Ask me before each edit"),
    Option("acceptEdits", "Accept edits without asking"),
)
_AUTO_MODE = Option("auto", "Let auto mode decide")
_EDIT_ARGUMENTS = ("old_string", "new_string", "replace_all")


def permission_for(event: HookEvent) -> Permission:
    kinds = {QUESTIONS_TOOL: _Questions, PLAN_TOOL: _Plan}
    return kinds.get(event.tool, _Call)(event)


class _Call(Permission):
    def prompt(self) -> ToolCall:
        call = self._tool_call(AGENT.title, SHELL_TOOLS)
        if call.command:
            is_editable = call.tool in SHELL_TOOLS
            return call.model_copy(update={"edits": "command" if is_editable else None})
        known: Json = {}
        if path := text_at(call.arguments, "file_path"):
            shown = wording.short_path(path, AGENT.start_folder(self.event))
            known["text"] = f"Claude Code wants to use {call.tool} on {shown}."
        change, covered = _file_change(call.tool, call.arguments)
        if change:
            known |= {"file_changes": (change,), "covered": covered}
        return call.model_copy(update=known)

    def allowing(self, result: Result, text: str) -> Allowed:
        asked = self.event.command
        if not result.edited or result.edited == asked:
            # With an input, even the same one, Claude Code ignores a yes under an `ask` rule.
            return super().allowing(result, text)
        output = outputs.allowed(updatedInput=self.event.tool_input | {"command": result.edited})
        return Allowed(output, note_in(result), (asked, result.edited))


def _file_change(tool: str, arguments: Json) -> tuple[FileChange | None, tuple[str, ...]]:
    """What the call does to a file, and the arguments that say so. Odd ones stay arguments."""
    path = text_at(arguments, "file_path")
    if path and tool == "Write" and isinstance(content := arguments.get("content"), str):
        return FileChange(path=path, content=content), ("file_path", "content")
    edits = {"Edit": [arguments], "MultiEdit": payload.list_at(arguments, "edits")}.get(tool, [])
    replacements = tuple(filter(None, map(_replacement, edits)))
    if not (path and edits and len(replacements) == len(edits)):
        return None, ()
    covered = (
        [name for name in _EDIT_ARGUMENTS if name in arguments] if tool == "Edit" else ["edits"]
    )
    change = FileChange(path=path, replacements=replacements, replaced_as="claude-code")
    return change, ("file_path", *covered)


def _replacement(edit: object) -> Replacement | None:
    match edit:
        case {"old_string": str(old), "new_string": str(new), **rest}:
            everywhere = rest.get("replace_all", False)
            if isinstance(everywhere, bool):
                return Replacement(old=old, new=new, everywhere=everywhere)
    return None


class _Plan(Permission):
    refusal = wording.PLAN_REFUSAL

    def prompt(self) -> Approval:
        return Approval(
            text="Claude Code has a plan. May it start?",
            edits="plan",
            modes=self._modes(),
            text_names_documents=False,
        )

    def _modes(self) -> tuple[Option, ...]:
        """Any one of the settings files can forbid `auto`, at its top or among its permissions."""
        files = map(read_settings, AGENT.settings_files(AGENT.start_folder(self.event)))
        places = (p for file in files for p in (file, payload.object_at(file, "permissions")))
        is_forbidden = any(place.get("disableAutoMode") for place in places)
        return _MODES if is_forbidden else (*_MODES, _AUTO_MODE)

    def more_payload(self) -> Json:
        plan = text_at(self.event.tool_input, "plan")
        if not plan.strip():
            raise KopertaError("The event holds no plan to show.")
        return payload.plan_fields(plan)

    def allowing(self, result: Result, text: str) -> Allowed:
        """Claude Code tells its model by itself that a plan was edited."""
        edit = {"plan": result.edited} if result.edited else {}
        decision: Json = {"updatedInput": self.event.tool_input | edit}
        if result.mode:
            change = {"type": "setMode", "mode": result.mode, "destination": "session"}
            decision["updatedPermissions"] = [change]
        return Allowed(outputs.allowed(**decision), note_in(result))


class _Questions(Permission):
    def prompt(self) -> Form:
        asked = self._questions()
        text = asked[0].text if len(asked) == 1 else "Claude Code has some questions."
        return Form(text=text, questions=asked, text_names_documents=False)

    def allowing(self, result: Result, text: str) -> Allowed:
        asked = [question.text for question in self._questions()]
        values, note = result.values, note_in(result)
        if not values and len(asked) == 1:
            values, note = {asked[0]: text}, ""
        elif not values:
            note = text
        answers: Json = {"answers": {question: values.get(question, SKIPPED) for question in asked}}
        if note:
            answers["annotations"] = {asked[-1]: {"notes": note}}
        return Allowed(outputs.allowed(updatedInput=self.event.tool_input | answers))

    def _questions(self) -> tuple[Question, ...]:
        asked = payload.list_at(self.event.tool_input, "questions")
        if not asked or not all(isinstance(q, dict) and text_at(q, "question") for q in asked):
            raise KopertaError("The event holds no questions to show.")
        return tuple(
            Question(q["question"], payload.options_at(q, "options"), q.get("multiSelect") is True)
            for q in asked
        )
