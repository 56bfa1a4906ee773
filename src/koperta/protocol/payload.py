"""What koperta understands in a payload. Every field is optional and may hold anything."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from koperta.text import to_json

Json = dict[str, Any]

FOLDED_KEYS = ("config",)
OWN_KEY = "koperta"
SECTION_WORDS = ("iteracja", "iteration")
# Models make up their own keys, so each fact is sought under the names that they are apt to use.
_QUESTIONS_KEYS = ("questions", "pytania", "open_questions", "otwarte_pytania", "pytania_otwarte")
_WORDING_KEYS = ("question", "pytanie", "text", "tekst", "tresc", "treść")
_OPTIONS_KEYS = ("options", "opcje", "choices", "warianty")
_SUBJECTS = {"plan": "plan", "wynik": "result", "podzial": "split"}


class Option(NamedTuple):
    label: str
    description: str = ""
    preview: str = ""


class Question(NamedTuple):
    text: str
    options: tuple[Option, ...] = ()
    multiple: bool = False
    place: str = ""  # A value to explain has its `file:line` here.

    def answer_for(self, option: Option) -> str:
        """What picking this option says: its label, and more if another has the same."""
        alike = [other for other in self.options if other.label == option.label]
        if len(set(alike)) <= 1:
            return option.label
        if option.description and sum(o.description == option.description for o in alike) == 1:
            return f"{option.label} ({option.description})"
        return f"{option.label} (option {self.options.index(option) + 1})"


class About(NamedTuple):
    """What a message tells about its run. None leaves a fact as it was."""

    title: str | None
    branch: str | None
    activity: str | None  # It names the running call, and is empty once that has ended.
    hears: str | None  # It ends a sentence that says when a message will be delivered.
    commit: str | None  # This was checked out when the stage began.
    folder: str | None  # The agent works in this checkout.
    pid: int | None  # This is the agent's own process, on `host`.
    host: str  # This tag stands for the sender's machine.
    request: str | None  # The agent was last asked to do this.
    awaits_user: bool | None  # If true, it has had its say, and waits for the user's.
    transcript: str | None  # This is the path of the client's own file, on `host`.
    context_size: int | None  # Its model's context holds this many tokens.


def object_at(value: object, key: str) -> Json:
    inner = value.get(key) if isinstance(value, dict) else None
    return inner if isinstance(inner, dict) else {}


def list_at(value: Json, key: str) -> list[Any]:
    """The list under `key`. PowerShell writes a list of one item as that item."""
    inner = value.get(key)
    return inner if isinstance(inner, list) else [] if inner is None else [inner]


def text_of(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def count_of(value: object) -> int | None:
    if isinstance(value, str):
        return int(value) if len(value) < 10 and value.strip().isdecimal() else None
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    return int(value) if 0 <= value < 1e9 else None


def reason(payload: Json) -> str:
    """The text for the user, where protocol 0.3 keeps it."""
    return text_of(payload.get("reason") or payload.get("error"))


def subject(payload: Json) -> str:
    """What is to be approved: `plan`, `result`, `split`, or nothing known."""
    return _SUBJECTS.get(text_of(payload.get("rodzaj")).strip().lower(), "")


def carried_plans(payload: Json) -> Json:
    """Plans inside the payload, by key: nested data, or Markdown as a string."""
    return {key: payload[key] for key in ("rozkaz", "plan") if payload.get(key)}


def documents(payload: Json) -> list[str]:
    return _paths(list_at(payload, "pliki"))


def changed_files(payload: Json) -> list[str]:
    result = object_at(payload, "wynik")
    return _paths(
        list_at(result, "pliki")
        + list_at(result, "zmienione_pliki")
        + list_at(payload, "zmienione_pliki")
    )


def _paths(items: list[Any]) -> list[str]:
    named = (i.get("sciezka") or i.get("nazwa") if isinstance(i, dict) else i for i in items)
    return [name.strip() for name in named if isinstance(name, str) and name.strip()]


def questions(payload: Json, message_text: str) -> list[Question]:
    """The fields of a form. Their texts differ, since they are the keys of the reply's `values`."""
    found = [_question(item) for item in list_at(payload, _key_in(payload, _QUESTIONS_KEYS))]
    if not found and list_at(payload, _key_in(payload, _OPTIONS_KEYS)):
        found.append(_question({**payload, "question": message_text}))
    found += [_literal(item) for item in list_at(payload, "literaly")]
    distinct: dict[str, Question] = {}
    for number, question in enumerate(found, 1):
        text = question.text or f"Question {number}"
        while text in distinct:
            text = f"{text} ({number})"
        distinct[text] = question._replace(text=text)
    return list(distinct.values())


def _question(item: object) -> Question:
    if not isinstance(item, dict):
        return Question(text_of(item))
    multiple = text_of(item.get("multiple")).strip().lower() == "true"
    wording = text_of(item.get(_key_in(item, _WORDING_KEYS)))
    return Question(wording, options_at(item, _key_in(item, _OPTIONS_KEYS)), multiple)


def _key_in(fields: Json, keys: tuple[str, ...]) -> str:
    """The first of the keys that holds more than a number or a flag; else the usual one."""
    telling = (key for key in keys if fields.get(key) and not isinstance(fields[key], int | float))
    return next(telling, keys[0])


def options_at(value: Json, key: str) -> tuple[Option, ...]:
    return tuple(map(_option, list_at(value, key)))


def _option(item: object) -> Option:
    if not isinstance(item, dict):
        return Option(text_of(item))
    label = text_of(item.get(_key_in(item, ("label", "etykieta", "nazwa", "name")), item))
    description = text_of(item.get(_key_in(item, ("description", "opis"))))
    return Option(label, description, text_of(item.get("preview")))


def _literal(item: object) -> Question:
    if not isinstance(item, dict):
        return Question(text_of(item))
    value, place = text_of(item.get("wartosc")), text_of(item.get("miejsce"))
    return Question(f"{value} ({place})" if place else value, place=place)


def holds_tool_call(body: Json) -> bool:
    return isinstance(body.get("tool"), str) and isinstance(body.get("tool_input"), dict)


def text_names_documents(payload: Json) -> bool:
    """False where file names in the text are part of a command, not documents to review."""
    return object_at(payload, OWN_KEY).get("mentions") is not False


def about(payload: Json) -> About:
    own = object_at(payload, OWN_KEY)

    def told(key: str) -> str | None:
        value = own.get(key)
        return value if isinstance(value, str) else None

    return About(
        title=told("title"),
        branch=told("branch"),
        activity=told("activity"),
        hears=told("hears"),
        commit=told("commit"),
        folder=told("folder"),
        pid=count_of(own.get("pid")),
        host=text_of(own.get("host")),
        request=told("request"),
        awaits_user=awaits if isinstance(awaits := own.get("awaits_user"), bool) else None,
        transcript=told("transcript"),
        context_size=count_of(own.get("context_size")),
    )


def option_fields(option: Option) -> Json:
    extras = {"description": option.description, "preview": option.preview}
    return {"label": option.label} | {key: text for key, text in extras.items() if text}


def question_fields(asked: Iterable[Question]) -> Json:
    listed = [
        {"question": q.text, "options": list(map(option_fields, q.options)), "multiple": q.multiple}
        for q in asked
    ]
    return {"questions": listed} if listed else {}


def iteration_fields(iteration: int | None, iterations: int | None) -> Json:
    loop = {"biezaca": iteration, "zaplanowane": iterations}
    known = {key: value for key, value in loop.items() if value is not None}
    return {"iteracje": known} if known else {}


def file_fields(shown: list[str], changed: list[str]) -> Json:
    fields = {"pliki": [{"sciezka": path} for path in shown], "zmienione_pliki": changed}
    return {key: value for key, value in fields.items() if value}


def plan_fields(markdown: str) -> Json:
    return {"rodzaj": "plan", "plan": markdown}
