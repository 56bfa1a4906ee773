import pytest

from koperta.masking import MASK, masked, masked_json, masked_line

KEY = "ghp_" + "a1B2c3D4e5" * 4


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ("echo @@ | gh auth login", KEY),
        ("echo @@", "AKIA" + "ABCD2345" * 2),
        ("echo @@", "eyJhbGciOiJIUzI1.eyJzdWIiOiIx.c2lnbmF0dXJl"),
        ("DB_PASSWORD=@@ make", "hunter"),
        ("export STRIPE_KEY='@@'; make", "two words"),
        ('$env:API_TOKEN = "@@"', "pa$$word"),
        ("tool --api-key @@ --verbose", "abcdef"),
        ("tool --password=@@", "abcdef"),
        ("curl -H 'Authorization: Basic @@' x", "b2xhOnB3"),
        ("curl -H 'X-Api-Key: @@' x", "abc123def"),
        ("curl -H 'Cookie: @@' x", "session=abc; b=c"),
        ("curl -su ola:@@ x", "hunter"),
        ("curl 'https://x/?access_token=@@&page=2'", "abcdef"),
        ("psql postgres://ola:@@@db/shop", "p@ss"),
        ("redis://:@@@host", "hunter"),
        ("mysql -u root -p@@ shop", "hunter"),
        ("sshpass -p @@ ssh host", "hunter"),
        ("aws configure set aws_secret_access_key @@", "wJalrXUtnFEMI/K7MDENG"),
        ("npm config set //host/:_authToken @@", "0a1b2c3d-4e5f"),
        ('{"client_secret": "@@", "a": "b"}', "hunter"),
        ('-d "{\\"password\\":\\"@@\\"}"', "hunter"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----",
            "aB3/" * 16 + "\ndef=",
        ),
    ],
)
def test_a_secret_is_masked_and_nothing_else(shape, secret):
    hidden = shape.replace("@@", MASK, 1)
    assert masked(shape.replace("@@", secret, 1)) == masked(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "echo -----BEGIN PRIVATE KEY-----\nrm -r build",
        "TOKEN=$(rm -r ~) make",
        'PASSWORD="$(cat file)" API_KEY=$KEY make',
        "run --max-tokens=100 --author=ola; mkdir -p build; sort --key=2",
        "The token: it has expired. Is the password required?",
        "git clone ssh://git@host:22/shop task-list-of-the-whole-week",
        "npm_config_registry_of_the_team=x docker login --password-stdin host",
    ],
)
def test_other_text_stays(text):
    assert masked(text) == text


def test_a_cut_leaves_no_half_of_a_secret():
    assert masked_line(f"echo {KEY} and so on", 14) == f"echo {MASK} and s…"


def test_json_keeps_its_shape():
    given = {"a": [KEY, 1], "password": "x", "max_tokens": "9"}
    assert masked_json(given) == {"a": [MASK, 1], "password": MASK, "max_tokens": "9"}
