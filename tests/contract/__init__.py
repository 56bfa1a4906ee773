"""What release 0.1.0 promised. A later release may add to it, but change none of it.

These tests know koperta only as its users do: by the installed command and `koperta.__all__`.
"""

import pytest

pytest.register_assert_rewrite("contract.shapes")
