"""The `corr_id` chain that a message belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from koperta.protocol.message import Message


class Link(NamedTuple):
    message: Message
    branches: tuple[bool, ...]  # for each fork above it, whether more siblings follow
    starts_branch: bool
    delay: float | None  # seconds after the message that it names


def thread_of(chosen: Message, messages: Sequence[Message]) -> list[Link]:
    """The whole tree, depth first. It indents only at a fork, so a long chain stays narrow.

    A `corr_id` only ever points back, so there can be no cycle.
    """
    latest: dict[str | None, Message] = {}
    parents: dict[Message, Message] = {}
    children: defaultdict[Message, list[Message]] = defaultdict(list)
    for message in messages:
        if parent := latest.get(message.corr_id):
            parents[message] = parent
            children[parent].append(message)
        latest[message.id] = message
    root = chosen
    while root in parents:
        root = parents[root]
    links, stack = [], [Link(root, (), False, None)]
    while stack:
        link = stack.pop()
        links.append(link)
        below, start = children[link.message], link.message.time
        forks = len(below) > 1
        for child in reversed(below):
            branches = (*link.branches, child is not below[-1]) if forks else link.branches
            delay = None if start is None or child.time is None else child.time - start
            stack.append(Link(child, branches[-12:], forks, delay))
    return links
