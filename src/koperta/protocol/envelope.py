"""The eleven-field envelope as a pydantic model. Everything koperta writes passes through it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from koperta.protocol import dialects
from koperta.protocol.message import heading_fields, summarise
from koperta.protocol.payload import text_of
from koperta.protocol.vocabulary import Action, MessageType, Status


class Envelope(BaseModel):
    """One message between an orchestrator, its stages and the user (protocol 0.2.2)."""

    model_config = ConfigDict(extra="allow", frozen=True)

    msg_id: str = Field(description="Any string. A retried step may use its id again.")
    corr_id: str | None = Field(description="The msg_id that this message answers or follows.")
    type: MessageType
    sender: str = Field(alias="from", description="The orchestrator, a stage, a step or `user`.")
    to: str = Field(description="The orchestrator, a stage or a step.")
    action: Action | str = Field(union_mode="left_to_right", description="The list is open.")
    status: Status = Field(description="The sender's state.")
    requires_user_ack: bool = Field(description="The user must see user_message first.")
    user_message: str = Field(description="Shown to the user as written.")
    payload: dict[str, Any] = Field(description="Depends on the action.")
    timestamp: str = Field(description="Local time as `2026-10-05; 09-12-11`, or ISO 8601.")

    @model_validator(mode="before")
    @classmethod
    def _from_any_dialect(cls, written: Any) -> Any:
        """Accept versions 0.1 and 0.3 and the usual slips, just as the app does."""
        if not isinstance(written, dict):
            return written
        message = summarise(written)
        data = dialects.with_standard_keys(written, [])
        has_text = "user_message" in data
        return data | {
            **heading_fields(message),
            "requires_user_ack": dialects.read_flag("", data.get("requires_user_ack"), []),
            "user_message": text_of(data["user_message"]) if has_text else message.text,
            "payload": data.get("payload") or {},
            "timestamp": text_of(data.get("timestamp")),
        }

    def to_dict(self) -> dict[str, Any]:
        """The envelope under its field names on disk."""
        return self.model_dump(by_alias=True)
