"""koperta with the real Claude Code and Codex. Only `.ci/clients` starts these tests.

A test writes what the model will say and call (`turns.py`), starts a client at a `Desk`
(`desk.py`), and acts as the person. The model is a local server that plays that script
(`models.py`), so a test shows what a model receives, and not whether a real one obeys.
"""

import pytest

pytest.register_assert_rewrite("clients.desk")
