import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.settings.secrets import Secrets

ENCODERS = [
    str,
    repr,
    json.dumps,
    quote,
    quote_plus,
    lambda text: repr(text.encode()),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/").replace("&", "\\u0026"),
    lambda text: json.dumps(json.dumps(text)),
    lambda text: json.dumps(repr(text)),
    lambda text: quote(text, safe="!*'()"),
]


@given(st.text("a1 \"'\\/&@%+!\té😀", max_size=8), st.sampled_from(ENCODERS))
def test_a_password_is_hidden_however_it_is_escaped(middle, encode):
    password = f"left{middle}right"
    hidden = Secrets.find({"env": {"DB_PASSWORD": password}}, {}).hide(f"login {encode(password)} failed")
    assert hidden.replace("\\", "").replace('"', "").replace("'", "") in ("login *** failed", "login b*** failed")


@pytest.mark.parametrize(
    ("entry", "is_secret"),
    [
        ({"env": {"MAX_TOKENS": "4096"}}, False),
        ({"env": {"TOKEN_TTL": "4096"}}, False),
        ({"args": ["--max-tokens", "4096", "--token-limit=4096"]}, False),
        ({"env": {"AUTH_MODE": "oauth", "GIT_AUTHOR_NAME": "Ada Lovelace"}}, False),
        ({"env": {"MAX_DB_PASSWORD": "4096"}}, True),
        ({"args": [-1, "4096"]}, False),
        ({"env": {"ADMIN_TOKEN": "4096"}}, True),
        ({"env": {"API_TOKENS": "abcd,efgh"}}, True),
    ],
)
def test_a_setting_is_no_secret(entry, is_secret):
    assert bool(Secrets.find(entry, {}).values) == is_secret
