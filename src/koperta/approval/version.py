"""One version of a request, with all that it puts before the user."""

from collections.abc import Mapping
from dataclasses import dataclass

from koperta.approval.call_sheet import call_sheet
from koperta.approval.context import PromptContext, context_of
from koperta.approval.form import Field, form_fields
from koperta.approval.sheet import Sheet
from koperta.protocol.comments import Comment
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import OWN_KEY, Option
from koperta.protocol.prompts import Approval, Editable, PromptModel, ToolCall, read_prompt
from koperta.review.anchors import moved
from koperta.review.model import Review
from koperta.review.pages.changed_files import ChangedFiles
from koperta.review.pages.diff import Difference
from koperta.review.pages.documents import review_pages
from koperta.review.pages.lines import remarks
from koperta.review.pages.page import DiffPage, Page
from koperta.review.saved import snapshots
from koperta.review.saved.drafts import Draft
from koperta.review.saved.viewed import ViewedMarks
from koperta.rules.always import AlwaysChoice, always_choices
from koperta.supervisor.followed import FollowedRun


@dataclass(frozen=True)
class PromptVersion:
    """One version of a request and its documents, ready to show with no further reading."""

    request: WholeMessage
    model: PromptModel
    review: Review
    sheet: Sheet
    """All the lines of a tool call, or the text of any other request."""
    fields: list[Field]
    pages: list[Page | ChangedFiles]
    before: Mapping[str, str]
    """The texts that the user last reviewed."""
    moved_comments: Mapping[Comment, Comment]
    """Where each of the draft's comments belongs in this version."""
    always_choices: tuple[AlwaysChoice, ...]
    """The ways in which rules can allow this call from now on, with the suggested one first."""
    context: PromptContext

    @property
    def is_call(self) -> bool:
        return isinstance(self.model, ToolCall)

    @property
    def lines_to_see(self) -> list[str]:
        """`file_of_line` for the lines that must be drawn before a yes, as only a call's must."""
        return self.sheet.file_of_line if self.is_call else []

    @property
    def has_details(self) -> bool:
        """Whether the asker's payload holds anything that the sheet does not show."""
        return not self.is_call and bool(self.review.payload.keys() - {OWN_KEY})

    @property
    def modes(self) -> tuple[Option, ...]:
        return self.model.modes if isinstance(self.model, Approval) else ()

    @property
    def editable(self) -> Editable | None:
        """What the user may edit before a yes, if the asker takes edits and it is there."""
        return self.model.edits if isinstance(self.model, Approval) and self.editable_text else None

    @property
    def editable_text(self) -> str:
        if isinstance(self.model, ToolCall) and self.model.edits == "command":
            return self.model.command or ""
        is_plan = isinstance(self.model, Approval) and self.model.edits == "plan"
        return next((d.text for d in self.review.material.documents), "") if is_plan else ""

    def page_of_edit(self, edited: str) -> Page | None:
        """Show what the user has made of the plan, if anything. Blocks."""
        if self.editable != "plan" or not edited.strip():
            return None
        lead = remarks("Your edit. An approval sends the plan with these changes:")
        page = DiffPage("", Difference(self.editable_text, edited, "md"), lead)
        page.title = "Your edit"
        return page


def read_version(
    run: FollowedRun,
    request: WholeMessage,
    draft: Draft,
    rejection: str,
    before: Mapping[str, str] | None = None,
) -> PromptVersion:
    """Read all that a prompt shows. Blocks.

    `rejection` is what the user said against the request before this one. `before` holds the
    texts on screen, if the prompt has changed while it was open.
    """
    review, has_changed = Review(request, run.review_material(request)), before is not None
    if before is None:
        before = snapshots.last_reviewed(run.key, review)
    pages = review_pages(review, before, rejection, has_changed, ViewedMarks(run.key))
    if pages and isinstance(pages[0], DiffPage):
        len(pages[0].lines)  # It is laid out on first use, which would be on the loop.
    # The review caches both of these, so that the loop need not make them.
    digest, texts = review.version, review.texts

    def text_of(name: str) -> str | None:
        return texts[name] if name in texts else review.material.present_text(name)

    outdated = draft.comments if draft.version != digest else []
    comments = {comment: moved(comment, text_of(comment.file)) for comment in outdated}
    model, sheet, context = read_prompt(request), Sheet(), context_of(run, request)
    if isinstance(model, ToolCall):
        sheet = call_sheet(model, review.material, review.payload)
    else:
        text = request.text.rstrip()
        sheet.add_text(text or "It came with no text.", "main" if text else "aside")
        context = context._replace(last_call=None)  # Above a plan or a question it is in the way.
    fields, choices = form_fields(model.questions, review), always_choices(run.location, request)
    return PromptVersion(
        request, model, review, sheet, fields, pages, before, comments, choices, context
    )
