"""The envelopes that the user sends: a reply, an abort, and a message for a stage.

Only the fields that do not depend on where the envelope lands are made here.
"""

from koperta.errors import KopertaError
from koperta.protocol.address import USER
from koperta.protocol.answer import Answer, Result, user_answer
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import Json
from koperta.protocol.prompts import read_prompt
from koperta.protocol.vocabulary import REPLY_ACTION, YES, Action, Decision, MessageType, Status

Target = WholeMessage | str
"""The request that is answered, or else the stage that is told something or asked to stop.

A message for "" is for whoever leads the run.
"""


def user_fields(to: Target, answer: Answer, by: str) -> Json:
    """Raises KopertaError if the answer does not fit its target."""
    if not isinstance(to, str):
        return _reply(to, answer, by)
    if answer.decision is Decision.ABORTED:
        return _event(Action.STAGE_ABORTED, Status.FAILED, to, answer, by)
    if answer.decision is not Decision.MESSAGE:
        raise KopertaError(f"Only a prompt can be {answer.decision}.")
    if not answer.text.strip():
        raise KopertaError("The message is empty.")
    return _event(Action.USER_MESSAGE, Status.DONE, to, answer, by)


def _reply(request: WholeMessage, answer: Answer, by: str) -> Json:
    prompt = read_prompt(request)
    prompt.check(answer)
    return {
        "corr_id": request.id,
        "type": MessageType.RESPONSE,
        "from": USER,
        "action": REPLY_ACTION[prompt.kind],
        "status": Status.DONE if answer.decision in YES else Status.FAILED,
        "payload": {
            "user_answer": user_answer(answer, prompt.form_text(answer.values)),
            "result": Result.of(answer, by, request.digest).to_dict(),
        },
    }


def _event(action: Action, status: Status, stage: str, answer: Answer, by: str) -> Json:
    return {
        "type": MessageType.EVENT,
        "from": USER,
        "action": action,
        "status": status,
        "payload": {
            "stage": stage,
            "user_answer": user_answer(answer),
            "result": Result.of(answer, by).to_dict(),
        },
    }
