"""The benchmark's figures, and the rows of Markdown that report them."""

import math
from statistics import median, quantiles

HEADER = "| Measure | koperta | Against | Ratio | Target | Baseline |\n|---|---|---|---|---|---|"
_SCALES = {"ms": 1000, "MB": 1}


def p95(samples):
    return quantiles(samples, n=20)[-1]


def in_turns(rounds, *measures):
    """Medians after one warm-up, taken in turns so that a slow spell hits all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*results[1:], strict=True)]


def side_by_side(series):
    """The samples of each generator, drawn from them in turns for the same reason."""
    return list(zip(*zip(*series, strict=True), strict=True))


def report(measure, ours, theirs, peer, limit=None, unit="ms"):
    """`ours` is the figure of this koperta, followed by the baseline's if there is one."""

    def shown(value):
        return f"{value * _SCALES[unit]:,.{int(value * _SCALES[unit] < 10)}f} {unit}"

    ratio = ours[0] / theirs
    target = _verdict(ratio, limit, f"{limit}×")
    _print(
        measure,
        shown(ours[0]),
        f"{shown(theirs)} ({peer})",
        f"{ratio:.2f}×",
        target,
        *map(shown, ours[1:]),
    )


def report_share(measure, ours, limit):
    shown = [f"{share:.2%}" for share in ours]
    _print(measure, shown[0], "one core", "", _verdict(ours[0], limit, f"{limit:.1%}"), *shown[1:])


def report_wait(measure, ours, limit):
    shown = ["a key is lost" if s == math.inf else f"{s * 1000:,.0f} ms" for s in ours]
    _print(
        measure, shown[0], "", "", _verdict(ours[0], limit, f"{limit * 1000:.0f} ms"), *shown[1:]
    )


def _verdict(value, limit, written):
    return "" if limit is None else f"≤ {written} {'met' if value <= limit else '**missed**'}"


def _print(*cells):
    print("|", " | ".join([*cells, ""][:6]), "|", flush=True)
