"""Finds the first rule that fits a prompt, without trying those that cannot.

A command line may need several rules, one for each command in it. The rules are gone through in
their order, and it is approved when the last of its commands is allowed, unless a rule has
rejected it by then.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from koperta.protocol.answer import Answer
from koperta.rules.calls import arguments_key
from koperta.rules.candidates import Candidate
from koperta.rules.command_line import Command
from koperta.rules.rule import Rule

Fit = tuple[Rule, Answer] | tuple[None, None]

READERS = (
    *("cat", "cd", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc"),
    *("git diff", "git log", "git show", "git status"),
)
"""With `readers`, a rule also allows these in the same line as its own command."""


class RuleIndex:
    """It is there for the benchmark's "200 waiting prompts with 2,000 rules"."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._places: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._by_word: list[tuple[str, int]] = []
        for place, rule in enumerate(rules):
            if key := _key_of(rule):
                self._places[rule.conversation, key].append(place)
            else:
                self._by_word.append((rule.filter.longest_word, place))
        self._longest_prefix = max((len(rule.prefix_words) for rule in rules), default=0)
        self._rejects_by_prefix = any(rule.prefix and rule.decide == "reject" for rule in rules)

    def first_fit(self, candidate: Candidate, counts: Callable[[Rule], bool] | None = None) -> Fit:
        """Only a rule that `counts` is tried. Blocks."""
        needs: _Needs | None = None
        for rule in self._that_may_fit(candidate):
            if (counts and not counts(rule)) or not rule.applies_to(candidate):
                continue
            deciding = rule if rule.names_whole(candidate) else None
            if not deciding and (rule.prefix or rule.command) and self._longest_prefix:
                needs = needs or _Needs(candidate)
                deciding = needs.offer(rule)
            if deciding and (answer := deciding.answer_to(candidate.prompt)):
                return deciding, answer
        return None, None

    def _that_may_fit(self, candidate: Candidate) -> Iterator[Rule]:
        places = {
            place
            for key in self._keys_for(candidate)
            for conversation in {None, candidate.conversation}
            for place in self._places.get((conversation, key), ())
        }
        words = candidate.words if self._by_word else ""
        places.update([place for word, place in self._by_word if word in words])
        return (self._rules[place] for place in sorted(places))

    def _keys_for(self, candidate: Candidate) -> Iterator[Hashable]:
        if not (call := candidate.call):
            return
        yield from ("edits", ("tool", call.tool), ("command", call.command))
        yield "arguments", call.tool, arguments_key(call.tool, call.command, call.arguments)
        if not self._longest_prefix:
            return
        yield from (("command", command.source) for command in candidate.commands)
        programs = [command.texts for command in candidate.commands]
        for texts in programs + (candidate.programs_run if self._rejects_by_prefix else []):
            for length in range(1, min(len(texts), self._longest_prefix) + 1):
                yield "prefix", texts[:length]


def _key_of(rule: Rule) -> Hashable:
    """What a call must have for the rule to fit. None for a rule that goes by `when` alone."""
    if rule.prefix:
        return "prefix", rule.prefix_words
    if rule.command:
        return "command", rule.command
    if rule.edits:
        return "edits"
    if rule.tool and rule.arguments and rule.decide == "approve":
        return "arguments", rule.tool, arguments_key(rule.tool, None, rule.parsed_arguments)
    return ("tool", rule.tool) if rule.tool else None


class _Needs:
    """The commands of one line that no rule has allowed yet."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        self._left = list(candidate.commands)
        self._allowed: list[tuple[str, ...]] = []
        self._allowing: list[Rule] = []

    def offer(self, rule: Rule) -> Rule | None:
        """Try the next rule. Returns the one in whose name the line is decided, once it is."""
        if rule.decide == "reject":
            return rule if self._runs_what_is_refused(rule) else None
        allowed = [command for command in self._left if self._allows(rule, command)]
        if not allowed:
            return None
        if rule.readers:
            allowed += filter(only_reads, self._left)
        self._left = [command for command in self._left if command not in allowed]
        self._allowed += [command.texts for command in allowed]
        self._allowing.append(rule)
        # Exact rules alone allow only the very line that they name.
        if self._left or not any(allowing.prefix for allowing in self._allowing):
            return None
        if not self._candidate.commands_are_in_bounds:
            return None
        return max(self._allowing, key=lambda allowing: allowing.after)

    def _runs_what_is_refused(self, rule: Rule) -> bool:
        is_allowed = self._allowed if self._left else []  # With none left, it was out of bounds.
        run = (texts for texts in self._candidate.programs_run if texts not in is_allowed)
        return bool(rule.prefix) and any(map(rule.is_prefix_of, run))

    def _allows(self, rule: Rule, command: Command) -> bool:
        from koperta.rules.programs import does_only_what_it_says

        call = self._candidate.call
        if call and call.runs_unsandboxed and not rule.outside_sandbox:
            return False
        if not rule.prefix:
            # The folder of an exact rule is that of the call, which a `cd` would leave.
            has_cd = any(other.texts[0].lower() == "cd" for other in self._candidate.commands)
            return rule.command == command.source and command.before != "|" and not has_cd
        return rule.is_prefix_of(command.texts) and does_only_what_it_says(
            command, len(rule.prefix_words)
        )


def only_reads(command: Command) -> bool:
    from koperta.rules.programs import does_only_what_it_says

    length = 2 if command.texts[0] == "git" else 1
    return " ".join(command.texts[:length]) in READERS and does_only_what_it_says(command, length)
