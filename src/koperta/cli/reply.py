"""`koperta reply`."""

from argparse import Namespace

from koperta.agent.waiting import find_prompt
from koperta.cli.output import Exit, say
from koperta.cli.status import read_runs
from koperta.errors import Closed, KopertaError
from koperta.protocol import payload
from koperta.protocol.answer import Answer
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Decision
from koperta.store.discovery import is_message_file
from koperta.store.writing import send_reply
from koperta.text import one_line


def reply(options: Namespace) -> int:
    if options.decision is None and options.answer is None and not options.value:
        raise KopertaError("Give one of --approve, --reject, --ack, --abort, --answer or --value.")
    runs = read_runs(options.path)
    # A file means the very version that the caller has read, if the id is that file's.
    in_file = is_message_file(options.path) and any(
        (request.where, request.id) == (options.path.name, options.msg_id)
        for request in runs[0].state.prompts.all
    )
    run, prompt = find_prompt(runs, options.path.name if in_file else options.msg_id)
    if prompt.closure:
        raise Closed(f"{prompt.request.id} is closed: {prompt.why_closed}.")
    answer = _answer(options, prompt.request)
    written = send_reply(run, prompt.request, answer)
    say(one_line(f"{answer.decision.title()} {prompt.request.id} in {written.where}"))
    return Exit.OK


def _answer(options: Namespace, request: Message) -> Answer:
    questions = payload.questions(request.payload, request.text)
    asked = [question.text for question in questions]
    filled = [_field(given, asked) for given in options.value]
    values: dict[str, str] = {}
    for question in questions:
        parts = [text for name, text in filled if name == question.text and text.strip()]
        if not question.multiple and sum(option.label in parts for option in question.options) > 1:
            raise KopertaError(f"Only one option can be picked for: {question.text}")
        if parts:
            values[question.text] = ", ".join(parts)
    texts = [options.answer, options.message]
    if options.answer and len(asked) == 1 and not values:
        values[asked[0]] = texts.pop(0)
    decision = Decision(options.decision or Decision.ANSWERED)
    return Answer(decision, "\n\n".join(filter(None, texts)), values=values)


def _field(given: str, asked: list[str]) -> tuple[str, str]:
    names = {str(number): text for number, text in enumerate(asked, 1)} | {q: q for q in asked}
    for name in sorted(names, key=len, reverse=True):
        if given.startswith(f"{name}="):
            return names[name], given[len(name) + 1 :]
    fields = "".join(f"\n  {number}. {text}" for number, text in enumerate(asked, 1))
    raise KopertaError(f"--value {given} names no field. The prompt has:{fields or ' none.'}")
