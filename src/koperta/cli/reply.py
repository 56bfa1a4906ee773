"""`koperta reply`."""

from argparse import Namespace

from koperta.cli.given_files import STANDARD_INPUT, read_text
from koperta.cli.output import if_printable, say, say_outcome
from koperta.cli.sources import read_runs_to_answer
from koperta.errors import Closed, KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.message import Message
from koperta.protocol.prompts import PromptModel, ToolCall, read_prompt
from koperta.protocol.vocabulary import Decision
from koperta.rules.always import Scope, What, find_choice, save_always
from koperta.rules.rule import Rule
from koperta.store.agents import require_person
from koperta.supervisor.delivery import reply_outlook
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.waiting import exact_name, find_prompt, find_silent_error
from koperta.text import one_line


def reply(options: Namespace) -> None:
    require_person("reply")
    if options.decision is None and options.answer is None and not options.value:
        raise KopertaError("Give one of --approve, --reject, --ack, --abort, --answer or --value.")
    if options.always and (options.decision != Decision.APPROVED or options.edit is not None):
        raise KopertaError("--always goes with --approve, and not with --edit.")
    if (options.allow or options.scope) and not options.always:
        raise KopertaError("--allow and --for go with --always.")
    runs = read_runs_to_answer(options).runs
    if error := find_silent_error(runs, options.msg_id):
        _answer_error(*error, options)
        return
    run, prompt = find_prompt(runs, exact_name(runs, options.msg_id, options.path))
    if why := run.why_closed(prompt):
        raise Closed(f"{prompt.request.id} is closed: {why}.")
    answer = _answer(options, read_prompt(prompt.request))
    what: What = options.allow or "call"
    scope: Scope = options.scope or "project"
    always = find_choice(run.location, prompt.request, what, scope) if options.always else None
    rules: list[Rule] = []

    def save_rule(_: object) -> None:
        rules[:] = save_always(always) if always else []

    # The rule is saved just before the reply, so that it is there when the agent asks again.
    written = run.send(prompt.request, answer, before_write=save_rule if options.always else None)
    if answer.decision is Decision.ABORTED:
        from koperta.control.steering import follow_stop

        follow_stop(run)
    with if_printable():
        say(one_line(f"{answer.decision.title()} {prompt.request.id} in {written.where}"))
        if always:
            names = " and ".join(rule.name for rule in rules)
            say(f"Allowed from now on, by {names}: {always.short_label}.")
        if answer.decision is not Decision.ABORTED and (outlook := reply_outlook(run)):
            say(outlook)


def _answer_error(run: FollowedRun, error: Message, options: Namespace) -> None:
    """A critical error that is no prompt takes a message for its stage, or a stop."""
    text = "\n\n".join(filter(None, [options.answer, options.message]))
    is_stop = options.decision == Decision.ABORTED
    if not is_stop and options.answer is None:
        raise KopertaError(f"{error.id} is a critical error, which takes --answer or --abort.")
    written = run.send(error.stage, Answer.stop(text) if is_stop else Answer.message(text))
    say_outcome(one_line(f"{'Aborted' if is_stop else 'Answered'} {error.id} in {written.where}"))


def _answer(options: Namespace, prompt: PromptModel) -> Answer:
    asked = [question.text for question in prompt.questions]
    parts: dict[str, list[str]] = {}
    for question, text in (_field(given, asked) for given in options.value):
        parts.setdefault(question, []).append(text)
    values = prompt.form_values(parts)
    texts = [options.answer, options.message]
    if options.answer and len(asked) == 1 and not values:
        values[asked[0]] = texts.pop(0)
    decision = Decision(options.decision or Decision.ANSWERED)
    return Answer(
        decision=decision,
        text="\n\n".join(filter(None, texts)),
        values=values,
        edited=_piped_edit(prompt) if options.edit == "-" else options.edit,
        mode=options.mode,
    )


def _piped_edit(prompt: PromptModel) -> str:
    """Read `--edit -`. A command gets plain line ends, as to a shell a CR is part of a word."""
    text = read_text("--edit", STANDARD_INPUT)
    return text.replace("\r\n", "\n").removesuffix("\n") if isinstance(prompt, ToolCall) else text


def _field(given: str, asked: list[str]) -> tuple[str, str]:
    names = {str(number): text for number, text in enumerate(asked, 1)} | {q: q for q in asked}
    for name in sorted(names, key=len, reverse=True):
        if given.startswith(f"{name}="):
            return names[name], given[len(name) + 1 :]
    fields = "".join(f"\n  {number}. {text}" for number, text in enumerate(asked, 1))
    raise KopertaError(f"--value {given} names no field. The prompt has:{fields or ' none.'}")
