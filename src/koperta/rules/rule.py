"""One rule of `rules.toml`: what it may say, which prompts it fits, and what it answers."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from koperta.adapters.coding.agent import agent_names
from koperta.errors import KopertaError
from koperta.masking import masked
from koperta.protocol.answer import Answer
from koperta.protocol.message import Message
from koperta.protocol.prompts import PromptModel, ToolCall
from koperta.protocol.vocabulary import Decision
from koperta.rules.calls import NEVER_BY_PREFIX, SHELL_TOOL_NAMES, arguments_key
from koperta.rules.command_line import Command, simple_commands
from koperta.rules.site import Site, is_spelt_alike, site_of
from koperta.rules.when import When
from koperta.system.paths import user_path
from koperta.system.programs import SHELL_IS_POSIX

AUTHOR_PREFIX = "rule:"
SCRIPT_PREFIX = "script:"
MAX_SECONDS = 30 * 86_400

_DECISIONS = {
    "approve": Decision.APPROVED,
    "reject": Decision.REJECTED,
    "answer": Decision.ANSWERED,
    "ack": Decision.ACKNOWLEDGED,
}
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\\.""")
# As in `git push *` and `npm test:*`. In `build/*` and `*.py` the star is meant for the shell.
_WILDCARD = re.compile(r"^\*|\s\*\s|(?:(?<![/*$])\*)$")
_PREFIX = re.compile(r"(?!\s*\w+=)[\w ./\\:=+@,%-]+")


@dataclass(frozen=True)
class Candidate:
    """An open prompt, with all that a rule may ask about it. Most is worked out only if asked."""

    request: Message
    prompt: PromptModel
    agent: str
    """A coding agent's name, or `script:` and the stage that asks."""
    conversation: str | None
    """The name of the conversation's run, if a coding agent asks."""
    project: Path
    words_of: Callable[[Message], str]
    edit: ToolCall | None = None
    """The call with what it does to files, if it is known to change any."""

    @cached_property
    def site(self) -> Site:
        folder = self.prompt.folder if isinstance(self.prompt, ToolCall) else ""
        return site_of(self.project, folder)

    @cached_property
    def commands(self) -> tuple[Command, ...]:
        """The simple commands of a shell's line. Empty unless all of it is understood."""
        if not (call := self._shell_call):
            return ()
        return simple_commands(call.command or "", self._is_powershell(call))

    @cached_property
    def programs_run(self) -> list[tuple[str, ...]]:
        """All the programs that can be made out in a shell's line, for a rule that rejects."""
        from koperta.marks.commands import programs_run

        call = self._shell_call
        return list(programs_run(call.command or "", self._is_powershell(call))) if call else []

    @cached_property
    def commands_are_in_bounds(self) -> bool:
        from koperta.rules.bounds import Bounds

        if not (call := self._shell_call):
            return False
        if self._is_powershell(call):
            call = call.model_copy(update={"tool": "PowerShell"})  # The marks go by this name.
        return Bounds(self.site).hold_for_commands(call, self.commands)

    @cached_property
    def edit_is_in_bounds(self) -> bool:
        from koperta.rules.bounds import Bounds

        return self.edit is not None and Bounds(self.site).hold_for_edit(self.edit)

    @property
    def leaves_sandbox(self) -> bool:
        return isinstance(self.prompt, ToolCall) and self.prompt.runs_unsandboxed

    @property
    def _shell_call(self) -> ToolCall | None:
        call = self.prompt
        return (
            call if isinstance(call, ToolCall) and call.tool.lower() in SHELL_TOOL_NAMES else None
        )

    def _is_powershell(self, call: ToolCall) -> bool:
        """On Windows only Claude Code means bash by `Bash`. Codex runs PowerShell by that name."""
        return call.tool.lower() == "powershell" or not (
            SHELL_IS_POSIX or self.agent == "claude-code"
        )


class Rule(BaseModel):
    """A decision for every prompt that meets all of the rule's conditions."""

    # Strict, and with no unknown keys: a misspelt condition would otherwise widen the rule.
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)

    name: str = Field(max_length=100)
    when: str | None = None
    agent: str | None = None
    tool: str | None = None
    command: str | None = None
    prefix: str | None = None
    readers: bool = False
    outside_sandbox: bool = False
    edits: bool = False
    arguments: str | None = None
    """The call's other arguments, as JSON, since TOML cannot hold a null."""
    project: str | None = None
    conversation: str | None = None
    folder: str | None = None
    decide: Literal["approve", "reject", "answer", "ack"]
    text: str = ""
    after: float = Field(default=0, ge=0, le=MAX_SECONDS, allow_inf_nan=False)

    @field_validator(
        "name", "when", "tool", "command", "prefix", "project", "conversation", "folder"
    )
    @classmethod
    def _is_not_blank(cls, value: str) -> str:
        if not value.strip():
            raise ValueError("is empty")
        return value

    @field_validator("decide", mode="before")
    @classmethod
    def _in_any_case(cls, decide: object) -> object:
        return decide.lower() if isinstance(decide, str) else decide

    @field_validator("agent")
    @classmethod
    def _is_an_agent(cls, agent: str) -> str:
        if agent.startswith(SCRIPT_PREFIX):
            return agent
        if agent.lower() not in agent_names():
            raise ValueError(f"must be {', '.join(agent_names())} or {SCRIPT_PREFIX}STAGE")
        return agent.lower()

    @field_validator("name")
    @classmethod
    def _is_one_line(cls, name: str) -> str:
        if not name.isprintable():
            raise ValueError("must be one line of plain text")
        return name

    @field_validator("when")
    @classmethod
    def _is_a_filter(cls, when: str) -> str:
        if fault := When(when).fault:
            raise ValueError(fault)
        return when

    @field_validator("prefix")
    @classmethod
    def _is_plain_words(cls, prefix: str) -> str:
        if not _PREFIX.fullmatch(prefix):
            raise ValueError(
                'must be the first words of one command, such as "git diff", with no *'
            )
        return prefix

    @field_validator("arguments")
    @classmethod
    def _is_a_json_object(cls, arguments: str) -> str:
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(arguments), dict):
                return arguments
        raise ValueError("""must be a JSON object in a string, such as '{"url": "…"}'""")

    @field_validator("project")
    @classmethod
    def _is_a_full_path(cls, project: str) -> str:
        is_full = project.startswith(("/", "~")) or PureWindowsPath(project).is_absolute()
        if "\0" in project or not is_full:
            raise ValueError("must be a full path")
        return project

    @model_validator(mode="after")
    def _can_decide_something(self) -> Self:
        if self.when is None and not self.is_about_calls:
            raise ValueError("`when` is missing: a rule needs it, or a `command` or `prefix`")
        if self.decide == "answer" and not self.text.strip():
            raise ValueError("`text` is missing: it is the answer")
        if self.is_about_calls and self.decide in ("answer", "ack"):
            raise ValueError('`decide` must be "approve" or "reject" for a tool call')
        if sum(map(bool, (self.command, self.prefix, self.edits))) > 1:
            raise ValueError("only one of `command`, `prefix` and `edits` goes in a rule")
        is_approving = self.decide == "approve"
        names_what_it_allows = self._names_exact_call or self.prefix or self.edits
        if self.is_about_calls and is_approving and not names_what_it_allows:
            raise ValueError("`command` is missing: to approve a call, name that or a `prefix`")
        if self.edits and not is_approving:
            raise ValueError('`edits` goes only with "approve"; reject by `tool` or `when`')
        if (self.readers or self.outside_sandbox) and not (self.prefix and is_approving):
            raise ValueError(
                "`readers` and `outside_sandbox` go only with a `prefix` that approves"
            )
        if self.prefix and self.tool and self.tool.lower() not in SHELL_TOOL_NAMES:
            raise ValueError("`tool` must be a shell, such as Bash, in a rule with a `prefix`")
        return self

    @property
    def decision(self) -> Decision:
        return _DECISIONS[self.decide]

    @property
    def shown_name(self) -> str:
        return masked(self.name)

    @property
    def author(self) -> str:
        """What stands in `by` of the replies that it sends."""
        return AUTHOR_PREFIX + self.shown_name

    @property
    def is_about_calls(self) -> bool:
        return any((self.tool, self.command, self.prefix, self.edits, self.arguments, self.folder))

    @property
    def _names_exact_call(self) -> bool:
        return bool(self.command or (self.tool and self.arguments))

    @cached_property
    def prefix_words(self) -> tuple[str, ...]:
        return tuple((self.prefix or "").replace("\\", "/").split())

    @cached_property
    def parsed_arguments(self) -> dict[str, Any]:
        return dict(json.loads(self.arguments or "{}"))

    @cached_property
    def doubt(self) -> str:
        """Why it will never fit what its author had in mind. Empty if there is no such reason."""
        if self.prefix:
            is_idle = self.decide == "approve" and self.prefix_words[0] in NEVER_BY_PREFIX
            why = f"no prefix approves {self.prefix_words[0]}; use `command`"
            return f"rule {self.shown_name}: {why}." if is_idle else ""
        # An Always has a folder, and holds a command that was really asked for, star and all.
        is_pattern = not self.folder and _WILDCARD.search(_QUOTED.sub("x", self.command or ""))
        if key := "command" if is_pattern else "tool" if "*" in (self.tool or "") else "":
            advice = "use `when`" if self.decide == "reject" else f"write out each {key}"
            return f"rule {self.shown_name}: * in `{key}` is no wildcard; {advice}."
        return ""

    @cached_property
    def filter(self) -> When:
        return When(self.when or "")

    def applies_to(self, candidate: Candidate) -> bool:
        """Whether all conditions hold but `command`, `prefix` and `edits`. It may read links."""
        return (
            self.agent in (None, candidate.agent)
            and self.conversation in (None, candidate.conversation)
            and (self.when is None or self.filter.matches(candidate.request, candidate.words_of))
            and self._fits_call(candidate)
            and (self.project is None or _is_project_of(self.project, candidate.site))
        )

    def names_whole(self, candidate: Candidate) -> bool:
        """Whether it is about this prompt as a whole. A prefix is about one command in it."""
        call = candidate.prompt
        if not isinstance(call, ToolCall):
            return True
        if self.edits:
            return candidate.edit_is_in_bounds
        if self.decide != "approve":
            return not self.prefix and self.command in (None, call.command)
        return self._names_exact_call and not self.prefix and self.command == call.command

    def is_prefix_of(self, words: Sequence[str]) -> bool:
        return tuple(words[: len(self.prefix_words)]) == self.prefix_words

    def answer_to(self, prompt: PromptModel) -> Answer | None:
        """What this rule replies, or None if the prompt cannot take that."""
        answer = self._answer(prompt)
        try:
            prompt.check(answer)
        except KopertaError:
            return None
        return answer

    def _answer(self, prompt: PromptModel) -> Answer:
        if self.decide == "answer" and len(prompt.questions) == 1:
            return Answer(decision=self.decision, values={prompt.questions[0].text: self.text})
        if self.decide == "reject" and not self.text.strip():
            reason = f"The user's rule {self.shown_name} refuses it."
            return Answer(decision=self.decision, text=reason)
        return Answer(decision=self.decision, text=self.text)

    def _fits_call(self, candidate: Candidate) -> bool:
        call = candidate.prompt
        if not isinstance(call, ToolCall):
            return not self.is_about_calls
        if self.tool not in (None, call.tool):
            return False
        if self.folder:
            site = candidate.site
            # Links in the rule's folder are not followed: one that is bent later must not widen it.
            meant = (os.path.join(top, user_path(self.folder)) for top in (site.project, site.root))
            if not any(is_spelt_alike(folder, site.folder) for folder in meant):
                return False
        if self.decide != "approve" or self.edits:
            return self.arguments is None or self._has_same_arguments(call)
        return not call.file_changes and self._has_same_arguments(call)

    def _has_same_arguments(self, call: ToolCall) -> bool:
        allowed = arguments_key(call.tool, call.command, self.parsed_arguments)
        return allowed == arguments_key(call.tool, call.command, call.arguments)


def _is_project_of(written: str, site: Site) -> bool:
    project = os.path.realpath(user_path(written))
    return is_spelt_alike(project, site.project) or is_spelt_alike(project, site.main_project)
