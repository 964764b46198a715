"""The secrets of one crawl."""

import threading

from kgraph_platform.crawler.connectors.tuples import ItemError
from kgraph_platform.credentials import NoSecretError, read_secret
from kgraph_platform.masking import mask


class CredentialError(ItemError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, "UNAUTHENTICATED")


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
                try:
                    self._known[name] = read_secret(name)
                except NoSecretError as error:
                    raise CredentialError(str(error)) from None
            return self._known[name]

    def masked(self, text: str) -> str:
        """A message from a server or a library may quote the secret that it was given."""
        return mask(text, list(self._known.values()))
