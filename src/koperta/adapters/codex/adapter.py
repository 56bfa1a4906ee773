"""Each conversation is a run called `codex-<session>`."""

from koperta.adapters.codex.agent import AGENT
from koperta.adapters.codex.transcript import CodexTranscript
from koperta.adapters.coding.runs import ConversationAdapter

ADAPTER = ConversationAdapter(AGENT, CodexTranscript())
