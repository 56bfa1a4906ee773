"""The `corr_id` chain that a message belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from koperta.protocol.message import Message
from koperta.run.ids import IdIndex


class ThreadLink(NamedTuple):
    message: Message
    branches: tuple[bool, ...]  # Each says whether more siblings follow at a fork above.
    starts_branch: bool
    delay: float | None  # It counts seconds from the message that this one names.


def thread_of(chosen: Message, messages: Sequence[Message]) -> list[ThreadLink]:
    """The whole tree, depth first. It indents only at a fork, so a long chain stays narrow.

    A `corr_id` only ever points back, so there can be no cycle.
    """
    ids = IdIndex()
    parents: dict[Message, Message] = {}
    children: defaultdict[Message, list[Message]] = defaultdict(list)
    for message in messages:
        if parent := ids.correlated(message):
            parents[message] = parent
            children[parent].append(message)
        ids.add(message)
    root = chosen
    while root in parents:
        root = parents[root]
    links, stack = [], [ThreadLink(root, (), False, None)]
    while stack:
        link = stack.pop()
        links.append(link)
        below, start = children[link.message], link.message.time
        forks = len(below) > 1
        for child in reversed(below):
            branches = (*link.branches, child is not below[-1]) if forks else link.branches
            delay = None if start is None or child.time is None else child.time - start
            stack.append(ThreadLink(child, branches[-12:], forks, delay))
    return links
