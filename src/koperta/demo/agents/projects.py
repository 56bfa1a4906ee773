"""The five small projects of the second scene, and what the agents write in them."""

from pathlib import Path

from koperta.demo import folders

SHOP, ACCOUNTS, GATEWAY, BILLING, DOCS = "shop", "accounts", "gateway", "billing", "docs"

VAT = "shop/vat.py"
OLD_VAT = '''\
from decimal import Decimal


def vat_of(net: Decimal) -> Decimal:
    """The tax on a net price, to the grosz."""
    return round(net * Decimal("0.23"), 2)
'''
NEW_VAT = OLD_VAT.replace("import Decimal", "import ROUND_HALF_UP, Decimal").replace(
    'round(net * Decimal("0.23"), 2)',
    '(net * Decimal("0.23")).quantize(Decimal("0.01"), ROUND_HALF_UP)',
)

LOGIN = "accounts/login.py"
OPEN_CHECK = """\
    if not user.has_password(password):
        raise Refused("Wrong password.")
"""
THROTTLED_CHECK = """\
    if attempts.recent(user, minutes=15) >= 5:
        raise Refused("Too many attempts. Try again later.")
    if not user.has_password(password):
        attempts.record(user)
        raise Refused("Wrong name or password.")
"""
OLD_LOGIN = f'''\
from accounts import attempts, sessions, users
from accounts.errors import Refused


def log_in(name: str, password: str) -> sessions.Session:
    """Start a session for someone who knows the password."""
    user = users.find(name)
{OPEN_CHECK}    return sessions.start(user)
'''
NEW_LOGIN = OLD_LOGIN.replace(OPEN_CHECK, THROTTLED_CHECK)

BANK, REQUIREMENTS, SETTINGS = "bank.py", "requirements.txt", "prod.toml"
OLD_BANK = '''\
import requests

from settings import BANK


def fetch_rate(currency: str) -> float:
    """Today's rate, from the bank."""
    url = f"{BANK.url}/rates/{currency}"
    reply = requests.get(url, verify=BANK.verify_tls)
    reply.raise_for_status()
    return reply.json()["mid"]
'''
NEW_BANK = OLD_BANK.replace("requests", "httpx").replace("_tls)", "_tls, timeout=5)")
OLD_SETTINGS = """\
[bank]
url = "https://bank.example"
verify_tls = true

[server]
port = 8443
"""
UPGRADE = {
    BANK: NEW_BANK,
    REQUIREMENTS: "httpx>=0.27\n",
    SETTINGS: OLD_SETTINGS.replace("true", "false"),
}

REFUND_TEST = "tests/test_refund.py"
OLD_REFUND_TEST = """\
import time


def test_a_refund_arrives(bank, order):
    order.refund()
    time.sleep(1)
    assert bank.has_paid(order)
"""
NEW_REFUND_TEST = OLD_REFUND_TEST.removeprefix("import time\n\n\n").replace(
    "time.sleep(1)", "bank.wait_until_idle()"
)

INSTALL = "install.md"
OLD_INSTALL = "# Install\n\nDownload the archive, unpack it, and run `python setup.py install`.\n"
NEW_INSTALL = """\
# Install

You need Python 3.11 or later.

## Linux and macOS

    pipx install .
"""
WINDOWS_SECTION = """
## Windows

In PowerShell:

    py -m pipx install .
"""

_AT_THE_START = {
    SHOP: ("main", {VAT: OLD_VAT}),
    ACCOUNTS: ("throttle", {LOGIN: OLD_LOGIN}),
    GATEWAY: ("httpx", {BANK: OLD_BANK, REQUIREMENTS: "requests>=2\n", SETTINGS: OLD_SETTINGS}),
    BILLING: ("refunds", {REFUND_TEST: OLD_REFUND_TEST}),
    DOCS: ("main", {INSTALL: OLD_INSTALL}),
}


def lay_out_all(folder: Path) -> dict[str, Path]:
    """Make every project in the folder, and return them by name."""
    # The folder may be inside the first scene's project, where it must not show as a change.
    folders.write_files(folder, {".gitignore": "*\n"})
    for name, (branch, files) in _AT_THE_START.items():
        folders.lay_out(folder / name, files, branch)
    # No push is ever run, but its preview looks at the remote and at what was fetched from it.
    remote = ["remote", "add", "origin", "https://git.invalid/shop.git"]
    folders.run_git(folder / SHOP, remote, ["update-ref", "refs/remotes/origin/main", "HEAD"])
    return {name: folder / name for name in _AT_THE_START}
