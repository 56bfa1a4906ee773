"""One rule of `rules.toml`: what it may say, which prompts it fits, and what it answers."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from koperta.adapters.coding.agent import agent_names
from koperta.errors import KopertaError
from koperta.masking import masked
from koperta.protocol.answer import Answer
from koperta.protocol.prompts import PromptModel, ToolCall
from koperta.protocol.vocabulary import Decision
from koperta.rules.calls import NEVER_BY_PREFIX, SHELL_TOOL_NAMES, arguments_key
from koperta.rules.candidates import SCRIPT_PREFIX, Candidate
from koperta.rules.when import When

AUTHOR_PREFIX = "rule:"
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
    def _is_sound_text(cls, text: str, field: ValidationInfo) -> str:
        if fault := _fault_in(field.field_name, text):
            raise ValueError(fault)
        return text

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

    @field_validator("arguments")
    @classmethod
    def _is_a_json_object(cls, arguments: str) -> str:
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(arguments), dict):
                return arguments
        raise ValueError("""must be a JSON object in a string, such as '{"url": "…"}'""")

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
            and (self.when is None or self.filter.matches(candidate))
            and self._fits_call(candidate)
            and (self.project is None or candidate.site.is_of(self.project))
        )

    def names_whole(self, candidate: Candidate) -> bool:
        """Whether it is about this prompt as a whole. A prefix is about one command in it."""
        if not (call := candidate.call):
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
        if not (call := candidate.call):
            return not self.is_about_calls
        if self.tool not in (None, call.tool):
            return False
        if self.folder and not candidate.site.is_in(self.folder):
            return False
        if self.decide != "approve" or self.edits:
            return self.arguments is None or self._has_same_arguments(call)
        return not call.file_changes and self._has_same_arguments(call)

    def _has_same_arguments(self, call: ToolCall) -> bool:
        allowed = arguments_key(call.tool, call.command, self.parsed_arguments)
        return allowed == arguments_key(call.tool, call.command, call.arguments)


def _fault_in(key: str | None, text: str) -> str:
    """What is wrong with the text of one key. Empty if nothing is."""
    if not text.strip():
        return "is empty"
    match key:
        case "when":
            return When(text).fault
        case "name" if not text.isprintable():
            return "must be one line of plain text"
        case "prefix" if not _PREFIX.fullmatch(text):
            return 'must be the first words of one command, such as "git diff", with no *'
        case "project":
            is_full = text.startswith(("/", "~")) or PureWindowsPath(text).is_absolute()
            return "" if is_full and "\0" not in text else "must be a full path"
    return ""
