"""Turns templates into responses. Each value is escaped, and its hidden characters spelt out."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import Response

from koperta.inbox import links, summary, wording
from koperta.inbox.markdown import plain_words
from koperta.masking import masked_line, masked_start
from koperta.protocol.times import clock_time
from koperta.protocol.vocabulary import word_for
from koperta.text import counted, duration, one_line, to_json, visible
from koperta.web import spans

Context = dict[str, Any]


def age(seconds: float | None) -> str:
    """It counts no seconds, since a row that changes would disturb a screen reader."""
    if seconds is None:
        return ""
    return duration(seconds // 60 * 60).removesuffix("00s") if seconds >= 60 else "now"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("koperta.web"),
        autoescape=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (age, clock_time, counted, duration, masked_line, masked_start, one_line, plain_words)
    environment.filters |= {function.__name__: function for function in (*filters, word_for)}
    environment.globals |= {"links": links, "spans": spans, "summary": summary, "wording": wording}
    return environment


def warm_up() -> None:
    """Compile the templates, for the benchmark's "Write to a prompt on the page". Blocks."""
    for name in _environment().list_templates():
        _environment().get_template(name)


def render(template: str, context: Context) -> str:
    return _environment().get_template(template).render(context)


def regions(template: str, context: Context) -> dict[str, str]:
    """Render the parts of a page that stay live. Each is a block, named `live_` and then its id."""
    page, frame = _environment().get_template(template), _environment().get_template("frame.html")
    shared = page.new_context(context)
    return {
        name.removeprefix("live_"): "".join(block(shared))
        for name, block in (frame.blocks | page.blocks).items()
        if name.startswith("live_")
    }


def html(text: str, status: int = 200) -> Response:
    return Response(text.encode("utf-8", "backslashreplace"), status, media_type="text/html")


def page(template: str, context: Context, status: int = 200) -> Response:
    return html(render(template, context), status)


def json(fields: Context, status: int = 200) -> Response:
    return Response(to_json(fields), status, media_type="application/json")


def refusal(request: Request, status: int, text: str) -> Response:
    """Say why not: as a page to a person who has opened it, and as JSON to a script."""
    if "text/html" in request.headers.get("accept", ""):
        return page("refusal.html", {"text": text, "status": status}, status)
    return json({"text": visible(text)}, status)
