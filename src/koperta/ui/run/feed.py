"""The message feed. It follows the end only while the user is at the end."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.text import Text
from textual import events

from koperta.inbox.story import stand_ins_of
from koperta.protocol.message import Message, WholeMessage
from koperta.supervisor.followed import FollowedRun
from koperta.ui.render.rows import fitted
from koperta.ui.render.words import unseen_rule
from koperta.ui.run.feed_rows import entry_rows, protocol_row
from koperta.ui.widgets.line_view import ItemList

_RETOLD_WITHIN_ROWS = 200  # A question follows its call at once.


class Listing(NamedTuple):
    """What a feed shows."""

    run: FollowedRun
    messages: Sequence[Message]  # It is the same list for as long as it only grows.
    is_raw: bool = False  # Raw messages are as the protocol has them, not in plain words.
    is_filtered: bool = False
    is_complete: bool = True

    @property
    def shows_bookkeeping(self) -> bool:
        return self.is_raw or self.is_filtered


class Feed(ItemList[Message]):
    def __init__(self, id: str, classes: str) -> None:
        super().__init__(id, classes)
        self.is_at_end = True
        self._listing: Listing | None = None
        self._taken = 0  # This many of the listing's messages have been looked at.
        self._unseen: Message | None = None
        self._wanted = ""  # The cursor goes to the message at this place, once it is listed.

    def item_rows(self, index: int, width: int) -> list[Text]:
        listing, message = self._listing, self.items[index]
        if listing and not listing.is_raw:
            entry = entry_rows(listing.run.owner_of(message), message, width)
            if listing.is_filtered:
                del entry[1:]  # A reply that matches is listed by itself.
            rows = [line for item in entry for line in fitted(item, width)]
        else:
            rows = fitted(protocol_row(message, width), width)
        if message is self._unseen:
            return [unseen_rule(width), *rows]
        return rows

    def follow(self, listing: Listing, first_unseen: Message | None) -> None:
        before, self._listing = self._listing, listing
        if before is None or before.run is not listing.run:
            self._start_over(keep_place=False)
        elif before.messages is not listing.messages or before.is_raw != listing.is_raw:
            self._start_over(keep_place=True)
        if first_unseen is not self._unseen:
            self._unseen = first_unseen
            self.repaint(items_changed=True)
        if self._taken < len(listing.messages):
            self._take_new(listing)
        if listing.is_complete:
            self._wanted = ""

    def select(self, message: Message | None) -> bool:
        """Put the cursor on a message. False if it is not listed."""
        if message and self._listing and not self._listing.shows_bookkeeping:
            message = stand_ins_of(self._listing.run).get(message, message)
        if message is None or message not in self.items:
            return False
        self.go_to(self.items.index(message), rows_above=2)
        return True

    def _start_over(self, keep_place: bool) -> None:
        if not keep_place:
            self._wanted = ""
        elif self.selected and not self.is_at_end:
            self._wanted = self.selected.where
        self.items, self._taken, self.is_at_end = [], 0, True
        self.repaint(items_changed=True)

    def _take_new(self, listing: Listing) -> None:
        new, self._taken = listing.messages[self._taken :], len(listing.messages)
        if not listing.shows_bookkeeping:
            new = [message for message in new if not listing.run.kind.is_bookkeeping(message)]
        self.items += new
        if not listing.shows_bookkeeping and any(message.corr_id for message in new):
            self._drop_retold(stand_ins_of(listing.run), len(new) + _RETOLD_WITHIN_ROWS)
        if self._wanted and self.select(next((m for m in new if m.where == self._wanted), None)):
            self._wanted = ""
        if self.is_at_end:
            self.cursor = len(self.items)
        # A new message may have settled an earlier question. The other rows are kept for the
        # benchmark's "Write of a line to visible row".
        self.lay_out_again(lambda index: isinstance(self.items[index], WholeMessage))

    def _drop_retold(self, stand_ins: Collection[Message], among_last: int) -> None:
        """Take out what a later message tells better, and keep the cursor where it is."""
        start = max(0, len(self.items) - among_last)
        last = self.items[start:]
        kept = [message for message in last if message not in stand_ins]
        if len(kept) < len(last):
            first_moved = start + next(i for i, m in enumerate(last) if m in stand_ins)
            self.cursor -= sum(m in stand_ins for m in last[: max(0, self.cursor - start)])
            self.items[start:] = kept
            self.lay_out_again(lambda index: index >= first_moved)

    def go_to(self, index: int, *, rows_above: int | None = None) -> None:
        super().go_to(index, rows_above=rows_above)
        self.is_at_end = self.cursor >= len(self.items) - 1

    def scroll_rows(self, count: int) -> None:
        super().scroll_rows(count)
        in_view = self.rows_in_view()
        if count > 0 and in_view and in_view[-1][0] == len(self.items) - 1:
            self.action_last()

    def on_click(self, event: events.Click) -> None:
        if (index := self.item_at(event)) is not None:
            self.go_to(index)
            if event.chain == 2:
                self.action_choose()
