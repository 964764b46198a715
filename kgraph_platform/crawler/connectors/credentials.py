"""Secrets by name: from the environment, or else from the user's `pass` store."""

import os
import re
import subprocess
import threading

from kgraph_platform.crawler.connectors.tuples import ItemError
from kgraph_platform.masking import mask
from kgraph_platform.settings import CREDENTIAL_PREFIX

# Enough to type a passphrase.
_PASS_SECONDS = 120


class CredentialError(ItemError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, "UNAUTHENTICATED")


def variable_of(name: str) -> str:
    return "KGRAPH_SECRET_" + re.sub("[^A-Z0-9]", "_", name.removeprefix(CREDENTIAL_PREFIX).upper())


class Secrets:
    """Reads each on first use, and keeps it in memory. Safe to share between threads."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._lock = threading.Lock()

    def get(self, name: str | None) -> str:
        """Empty without a name."""
        if name is None:
            return ""
        with self._lock:
            if name not in self._known:
                # A variable that was filled from a file often ends in a line break.
                self._known[name] = os.environ.get(variable_of(name), "").rstrip("\r\n") or _from_pass(name)
            return self._known[name]

    def masked(self, text: str) -> str:
        """A message from a server or a library may quote the secret that it was given."""
        return mask(text, list(self._known.values()))


def _from_pass(name: str) -> str:
    from kgraph_platform.crawler.programs import run_program

    def failure(cause: str) -> CredentialError:
        return CredentialError(f"no secret for {name}: {variable_of(name)} is not set, and {cause}")

    try:
        shown = run_program(["pass", "show", "--", name.removeprefix(CREDENTIAL_PREFIX)], _PASS_SECONDS)
    except FileNotFoundError:
        raise failure("`pass` is not installed") from None
    except subprocess.TimeoutExpired:
        raise failure(f"`pass` gave no answer in {_PASS_SECONDS} s") from None
    if shown.returncode:
        raise failure(f"`pass` says: {' '.join(shown.stderr.split())}")
    secret, _, rest = shown.stdout.partition("\n")
    # For a folder, `pass` prints its name and a tree.
    if secret == name.removeprefix(CREDENTIAL_PREFIX) and rest:
        raise failure("in `pass` that is a folder")
    if not secret:
        raise failure("its first line in `pass` is empty")
    return secret
