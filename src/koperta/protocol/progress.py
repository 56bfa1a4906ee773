"""How far a stage has come, as a payload tells it: the iteration and the quality gates."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from koperta.protocol.payload import Json, count_of, object_at, text_of

# Models make up their own keys, so each fact is sought under the names that they are apt to use.
_CURRENT_KEYS = ("biezaca", "iteracja", "iteration", "current_iteration", "biezaca_iteracja")
_PLANNED_KEYS = (
    *("zaplanowane", "iteracje_planowane", "liczba_iteracji", "iteracje", "iterations"),
    *("total_iterations", "planned_iterations", "iterations_total", "iterations_planned"),
)
_LOOP_KEYS = ("iteracje", "stan_iteracji", "iteracja", "iterations", "iteration")
_ALL_KEYS = frozenset(
    {*_CURRENT_KEYS, *_PLANNED_KEYS, *_LOOP_KEYS, "wejscie", "quality_gate", "quality_gate_step1"}
)
_ONE_OF_SOME = re.compile(r" *([0-9]{1,9}) *(?:/|of|z) *([0-9]{1,9}) *")


class Gate(msgspec.Struct, frozen=True, gc=False):
    status: str  # It is `passed`, `failed`, `not run`, or else as written.
    build: str
    passed: int | None
    total: int | None


class Progress(msgspec.Struct, frozen=True, gc=False):
    iteration: int | None
    iterations: int | None
    gate: Gate | None
    first_step_gate: Gate | None


def read_progress(payload: Json) -> Progress | None:
    """Equal results are shared, which the benchmark's rows for memory and `status` need."""
    loop = payload.get("iteracje")
    if isinstance(loop, dict) and loop.get("biezaca") is not None and "zaplanowane" in loop:
        current, planned = loop["biezaca"], loop["zaplanowane"]  # The harness writes these.
    elif _ALL_KEYS.isdisjoint(payload):
        return None
    else:
        current, planned = _find_iterations(payload)
    gate, first_step_gate = payload.get("quality_gate"), payload.get("quality_gate_step1")
    written = (
        current,
        planned,
        _gate_fields(gate) if gate else (),
        _gate_fields(first_step_gate) if first_step_gate else (),
    )
    try:
        return _progress(*written)
    except TypeError:  # A list or an object cannot be a cache key.
        return Progress(count_of(current), count_of(planned), *map(_gate.__wrapped__, written[2:]))


def _find_iterations(payload: Json) -> tuple[Any, Any]:
    """The current iteration and the planned number, as they are written."""
    loop = payload.get("iteracje") or object_at(payload.get("wejscie"), "iteracje")
    loops = [inner for inner in (loop, *map(payload.get, _LOOP_KEYS)) if isinstance(inner, dict)]
    current = _first_plain(loops, (*_CURRENT_KEYS, "current"))
    planned = _first_plain(loops, (*_PLANNED_KEYS, "planned", "total"))
    current = _first_plain([payload], _CURRENT_KEYS) if current is None else current
    planned = _first_plain([payload], _PLANNED_KEYS) if planned is None else planned
    if isinstance(current, str) and (both := _ONE_OF_SOME.fullmatch(current)):
        return both[1], both[2]
    return current, planned


def _first_plain(objects: list[Json], keys: Iterable[str]) -> str | float | None:
    """The first text or number under any of the keys."""
    values = (fields.get(key) for fields in objects for key in keys)
    return next((value for value in values if isinstance(value, str | int | float)), None)


def _gate_fields(gate: object) -> tuple[Any, ...]:
    if not isinstance(gate, dict):
        return ()
    build, tests = object_at(gate, "build"), object_at(gate, "testy")
    return gate.get("status"), build.get("wynik"), tests.get("przeszlo"), tests.get("wszystkich")


@lru_cache(maxsize=256, typed=True)
def _progress(current: Any, planned: Any, gate: Any, first_step_gate: Any) -> Progress:
    return Progress(count_of(current), count_of(planned), _gate(gate), _gate(first_step_gate))


@lru_cache(maxsize=256)
def _gate(fields: tuple[Any, ...]) -> Gate | None:
    if not fields:
        return None
    written, build, passed, total = fields
    status = text_of(written).strip().lower().replace("nie_wykonany", "not run")
    return Gate(status, text_of(build), count_of(passed), count_of(total))
