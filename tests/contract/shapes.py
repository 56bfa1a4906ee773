"""Compares JSON with its released form, allowing for keys that were added since."""


class Some:
    """Stands for any value of a type."""

    def __init__(self, kind):
        self.kind = kind

    def __eq__(self, other):
        return isinstance(other, self.kind)

    def __repr__(self):
        return f"some {self.kind.__name__}"


TEXT = Some(str)


def assert_holds(actual, released):
    assert _without_additions(actual, released) == released


def _without_additions(actual, released):
    if isinstance(actual, dict) and isinstance(released, dict):
        kept = actual.keys() & released.keys()
        return {key: _without_additions(actual[key], released[key]) for key in kept}
    if isinstance(actual, list) and isinstance(released, list) and len(actual) == len(released):
        return [_without_additions(*pair) for pair in zip(actual, released, strict=True)]
    return actual
