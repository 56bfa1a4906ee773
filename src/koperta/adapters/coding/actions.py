"""The actions that only a conversation's messages have."""

from enum import StrEnum


class AgentAction(StrEnum):
    CALL_BEGAN = "tool.start"
    CALL_ENDED = "tool.end"
    SAID = "agent.said"  # It has said its last words, but its work goes on in the background.
    RESUMED = "agent.resumed"
    WAITING = "agent.waiting"  # It waits in the client's own window.
    IDLE = "agent.idle"  # It is still idle, with news of when a message would be delivered.
