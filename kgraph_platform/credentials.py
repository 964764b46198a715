"""Secrets by name: from the environment, or else from the user's `pass` store."""

import os
import re
import subprocess

from kgraph_platform.errors import KgraphError
from kgraph_platform.programs import run_program
from kgraph_platform.settings import CREDENTIAL_PREFIX

# Enough to type a passphrase.
_PASS_SECONDS = 120


class NoSecretError(KgraphError):
    pass


def variable_of(name: str) -> str:
    return "KGRAPH_SECRET_" + re.sub("[^A-Z0-9]", "_", name.removeprefix(CREDENTIAL_PREFIX).upper())


def read_secret(name: str | None) -> str:
    """It is empty without a name."""
    if name is None:
        return ""
    # A variable that was filled from a file often ends in a line break.
    return os.environ.get(variable_of(name), "").rstrip("\r\n") or _from_pass(name)


def _from_pass(name: str) -> str:
    def failure(cause: str) -> NoSecretError:
        return NoSecretError(f"no secret for {name}: {variable_of(name)} is not set, and {cause}")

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
