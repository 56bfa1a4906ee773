"""Each conversation is a run called `claude-<session>`."""

from koperta.adapters.claude_code.agent import AGENT
from koperta.adapters.claude_code.transcript import ClaudeCodeTranscript
from koperta.adapters.coding.runs import ConversationAdapter

ADAPTER = ConversationAdapter(AGENT, ClaudeCodeTranscript())
