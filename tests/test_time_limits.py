"""The time limits that the tests lift are still where `support/clocks.py` looks for them."""

import pkgutil

import pytest
from support.clocks import TIME_LIMITS
from support.commands import PATIENCE


@pytest.mark.parametrize("limit", TIME_LIMITS)
def test_a_time_limit_is_lifted(limit):
    assert pkgutil.resolve_name(limit) == PATIENCE
