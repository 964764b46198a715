"""Hiding secrets in text from a server or a library, which may quote what it was given."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_MASK = "***"
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")
_SECRET_KEY = re.compile(r"(password|token|secret|webhook_url|postgres_url)$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(
    r"KGRAPH_.*(SECRET|PASSWORD|TOKEN|(WEBHOOK|POSTGRES|STORAGE)_URL).*|PGPASSWORD", re.IGNORECASE
)


def mask(text: str, secrets: Iterable[str], shortest: int = 1) -> str:
    """Hide each secret of at least `shortest` characters, and the login of each URL.

    A very short secret also matches ordinary words, and the gaps in them would give it away.
    """
    # The longest goes first, or one that holds another would be left partly readable.
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, _MASK)
    return _URL_LOGIN.sub(_MASK, text)


def configured_secrets(tables: Mapping[str, Any]) -> set[str]:
    """Find the secrets in the tables of `kgraph.toml` and in the environment, by their names."""
    in_variables = (value for name, value in os.environ.items() if _SECRET_VARIABLE.fullmatch(name))
    # A variable that was filled from a file often ends in a line break.
    return {secret.strip() for secret in (*in_variables, *_secrets_in(tables))}


def _secrets_in(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif isinstance(value, str) and _SECRET_KEY.search(name):
            yield value
