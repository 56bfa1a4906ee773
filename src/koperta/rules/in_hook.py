"""Applies the user's rules inside a coding agent's hook, so that they hold with no app running."""

from koperta.home import rules_path
from koperta.protocol.answer import Answer
from koperta.protocol.payload import Json
from koperta.protocol.prompts import ToolCall
from koperta.rules.book import RuleBook
from koperta.rules.candidates import candidate_of, unwritten_request
from koperta.store.location import Location


def decide_call(location: Location, fields: Json) -> tuple[str, Answer] | None:
    """The author and answer of the rule that decides a tool call at once, if one does.

    `fields` are those of the request, which is not yet written. A countdown is left to the app,
    where the user can see it and stop it.
    """
    candidate = candidate_of(location, unwritten_request(fields))
    rule, answer = RuleBook(rules_path()).refresh().first_fit(candidate)
    if rule and answer and not rule.after and isinstance(candidate.prompt, ToolCall):
        return rule.author, answer
    return None
