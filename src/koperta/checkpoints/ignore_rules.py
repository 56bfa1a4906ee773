"""Joins a checkout's ignore files into one, so that git can go on using them as they once were."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase


def joined_rules(texts: Mapping[str, bytes]) -> str:
    """`texts` has each `.gitignore` by its name. A deeper one comes later, as it outranks."""
    rules = []
    for name in sorted(texts, key=lambda name: name.count("/")):
        folder = re.sub(r"([*?\[\\])", r"\\\1", name.removesuffix(".gitignore"))
        for sign, pattern, is_anchored in _patterns(texts[name]) if "\n" not in name else ():
            rules.append(f"{sign}/{folder}{'' if is_anchored else '**/'}{pattern}\n")
    return "".join(rules)


def rules_from_above(text: bytes, prefix: str) -> str:
    """Reword an ignore file for the folder that `prefix` leads to from the file's own."""
    folders, rules = prefix.split("/")[:-1], []
    for sign, pattern, is_anchored in _patterns(text):
        parts = pattern.split("/") if is_anchored else ["**", pattern]
        for folder in folders:
            if parts and parts[0] != "**":
                parts = parts[1:] if fnmatchcase(folder, parts[0]) else []
        if any(parts):
            rules.append(f"{sign}/{'/'.join(parts)}\n")
    return "".join(rules)


def _patterns(text: bytes) -> Iterator[tuple[str, str, bool]]:
    """Yield each line's `!`, its pattern, and whether that is bound to the file's own folder."""
    for line in text.decode("utf-8", "surrogateescape").removeprefix("\ufeff").split("\n"):
        # Git ends a line at a NUL, which is why a file saved as UTF-16 ignores nothing.
        line = re.sub(r"(?<!\\) +$", "", line.removesuffix("\r").partition("\0")[0])
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        if pattern.strip("/") and not line.startswith("#"):
            yield sign, pattern.removeprefix("/"), "/" in pattern.removesuffix("/")
