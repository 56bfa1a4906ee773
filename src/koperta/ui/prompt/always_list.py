"""The list from which the user picks what an Always allows."""

from textual.widgets import OptionList

from koperta.approval.open_prompt import OpenPrompt
from koperta.protocol.payload import Option
from koperta.ui.prompt.layout import Offer
from koperta.ui.prompt.options import Options
from koperta.ui.widgets.fields import DraftChanged
from koperta.ui.widgets.pane import set_border_titles


class AlwaysList(Options):
    """One choice is picked at all times, and the pick moves with the cursor."""

    def __init__(self, prompt: OpenPrompt) -> None:
        self._prompt, self._choices = prompt, prompt.version.always_choices
        offers = [Offer(Option(choice.label, ""), choice.key) for choice in self._choices]
        super().__init__(offers, [], is_multiple=False, is_read_only=False)
        self.id = "always"
        self.styles.min_height = len(offers) + 2  # The box makes room for this before any layout.

    def sync(self) -> None:
        always = self._prompt.always
        self.display = always is not None
        if always:
            self.show_picked({always.key})
            self.list.highlighted = self._choices.index(always)
            set_border_titles(self, "Allow from now on", always.remark)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if self._prompt.always and event.option_index == self.list.highlighted:
            self._toggle(event.option_index)

    def _toggle(self, index: int) -> None:
        self._prompt.always = self._choices[index]
        self.sync()
        self.post_message(DraftChanged())
