"""One rule of `rules.toml`: what it may say, which prompts it fits, and what it answers."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from koperta.adapters.coding.agent import agent_names
from koperta.errors import KopertaError
from koperta.masking import masked
from koperta.protocol.answer import Answer
from koperta.protocol.message import Message
from koperta.protocol.prompts import PromptModel, ToolCall
from koperta.protocol.vocabulary import Decision
from koperta.rules.calls import telling_arguments
from koperta.rules.when import When
from koperta.system.paths import user_path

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


@dataclass(frozen=True)
class Candidate:
    """An open prompt, with all that a rule may ask about it."""

    request: Message
    prompt: PromptModel
    agent: str
    """A coding agent's name, or `script:` and the stage that asks."""
    project: str
    """The project's real path."""
    folder: str
    """The real path of the folder in which a tool call would run."""
    words_of: Callable[[Message], str]


class Rule(BaseModel):
    """A decision for every prompt that meets all of the rule's conditions."""

    # Strict, and with no unknown keys: a misspelt condition would otherwise widen the rule.
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)

    name: str = Field(max_length=100)
    when: str | None = None
    agent: str | None = None
    tool: str | None = None
    command: str | None = None
    arguments: str | None = None
    """The call's other arguments, as JSON, since TOML cannot hold a null."""
    project: str | None = None
    folder: str | None = None
    decide: Literal["approve", "reject", "answer", "ack"]
    text: str = ""
    after: float = Field(default=0, ge=0, le=MAX_SECONDS, allow_inf_nan=False)

    @field_validator("name", "when", "tool", "command", "project", "folder")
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

    @field_validator("arguments")
    @classmethod
    def _is_a_json_object(cls, arguments: str) -> str:
        try:
            if isinstance(json.loads(arguments), dict):
                return arguments
        except (ValueError, RecursionError):
            pass
        raise ValueError("""must be a JSON object in a string, such as '{"url": "…"}'""")

    @field_validator("project")
    @classmethod
    def _is_a_full_path(cls, project: str) -> str:
        is_full = PurePosixPath(project).is_absolute() or PureWindowsPath(project).is_absolute()
        if "\0" in project or not (is_full or project.startswith("~")):
            raise ValueError("must be a full path")
        return project

    @model_validator(mode="after")
    def _can_decide_something(self) -> Self:
        if self.when is None and not self.is_about_calls:
            raise ValueError("`when` is missing: a rule needs it, or a `command`")
        if self.decide == "answer" and not self.text.strip():
            raise ValueError("`text` is missing: it is the answer")
        if self.is_about_calls and self.decide in ("answer", "ack"):
            raise ValueError('`decide` must be "approve" or "reject" for a tool call')
        if self.is_about_calls and self.decide == "approve" and not self._names_exact_call:
            raise ValueError("`command` is missing: a tool call is approved only if it is exact")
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
        return any((self.tool, self.command, self.arguments, self.folder))

    @property
    def _names_exact_call(self) -> bool:
        return bool(self.command or (self.tool and self.arguments))

    @cached_property
    def doubt(self) -> str:
        """Why it will never fit what its author had in mind. Empty if there is no such reason."""
        # An Always has a folder, and holds a command that was really asked for, star and all.
        is_pattern = not self.folder and _WILDCARD.search(_QUOTED.sub("x", self.command or ""))
        if key := "command" if is_pattern else "tool" if "*" in (self.tool or "") else "":
            advice = "use `when`" if self.decide == "reject" else f"write out each {key}"
            return f"rule {self.shown_name}: * in `{key}` is no wildcard; {advice}."
        return ""

    @cached_property
    def filter(self) -> When:
        return When(self.when or "")

    def answer_for(self, candidate: Candidate) -> Answer | None:
        """What this rule replies, or None if it does not fit. It may read links on disk."""
        if self.agent not in (None, candidate.agent):
            return None
        if not (self._fits_project(candidate) and self._fits_call(candidate)):
            return None
        if not self.filter.matches(candidate.request, candidate.words_of):
            return None
        answer = self._answer(candidate.prompt)
        try:
            candidate.prompt.check(answer)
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

    def _fits_project(self, candidate: Candidate) -> bool:
        if self.project is None:
            return True
        return _is_same_path(os.path.realpath(user_path(self.project)), candidate.project)

    def _fits_call(self, candidate: Candidate) -> bool:
        call = candidate.prompt
        if not isinstance(call, ToolCall):
            return not self.is_about_calls
        if self.tool not in (None, call.tool) or self.command not in (None, call.command):
            return False
        # Links in the rule's folder are not followed: one that is bent later must not widen it.
        folder = os.path.join(candidate.project, user_path(self.folder or ""))
        if self.folder and not _is_same_path(folder, candidate.folder):
            return False
        if self.decide != "approve":
            return self.arguments is None or self._has_same_arguments(call)
        is_exact = self._names_exact_call and self.command == call.command
        return is_exact and not call.file_changes and self._has_same_arguments(call)

    def _has_same_arguments(self, call: ToolCall) -> bool:
        written = json.loads(self.arguments or "{}")
        # Compared as JSON, since to Python `true`, `1` and `1.0` are equal.
        allowed, asked = (
            json.dumps(telling_arguments(call.tool, call.command, arguments), sort_keys=True)
            for arguments in (written, call.arguments)
        )
        return allowed == asked


def _is_same_path(first: str, second: str) -> bool:
    return os.path.normcase(os.path.normpath(first)) == os.path.normcase(os.path.normpath(second))
