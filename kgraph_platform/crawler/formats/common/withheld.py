"""Placeholders, which stand in a parser's facts for whatever may be a secret.

Each has a ticket, which tells where the text stood and nothing of the text. When linking needs the text,
as for an image's name or an address's host, it asks for it, and the file is read again for that ticket alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import blake2b

from kgraph_platform.regexes import regex

# They are spelled like host names, so that they pass through paths, images and URLs unchanged.
WORD = "_w[0-9a-f]{20}_"
"""For a word that may be a host. After the ticket comes its fingerprint."""
NUMBER = "_n[0-9a-f]{12}_"
"""For a number that may be a port."""
OTHER = "_x[0-9a-f]{12}_"
PLACEHOLDER = regex(f"{WORD}|{NUMBER}|{OTHER}")

_TICKET = slice(2, 14)
_FINGERPRINT = slice(14, 22)


def fingerprint(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=4).hexdigest()


def by_fingerprint(names: Iterable[str]) -> dict[str, str]:
    return {fingerprint(name): name for name in map(str.lower, names)}


def fingerprint_in(placeholder: str) -> str:
    """That of the word in lower case."""
    return placeholder[_FINGERPRINT]


def tickets_in(text: str) -> set[str]:
    return {placeholder[_TICKET] for placeholder in PLACEHOLDER.findall(text)}


class _Reading:
    def __init__(self, key: str) -> None:
        self.key = key
        self.counts: Counter[str] = Counter()
        self.texts: dict[str, str] = {}


_reading: ContextVar[_Reading] = ContextVar("reading")


@contextmanager
def withholding(key: str) -> Iterator[dict[str, str]]:
    """Around the parsing of one document. Gives what is withheld meanwhile, by ticket."""
    reading = _Reading(key)
    outer = _reading.set(reading)
    try:
        yield reading.texts
    finally:
        _reading.reset(outer)


def _ticket(name: str, text: str) -> str:
    # Tickets are counted for each setting's name, so a change elsewhere in the document keeps them.
    reading = _reading.get()
    reading.counts[name] += 1
    place = repr((reading.key, name, reading.counts[name]))
    ticket = blake2b(place.encode(), digest_size=6).hexdigest()
    reading.texts[ticket] = text
    return ticket


def withhold_word(name: str, word: str) -> str:
    return f"_w{_ticket(name, word)}{fingerprint(word.lower())}_"


def withhold_number(name: str, number: str) -> str:
    return f"_n{_ticket(name, number)}_"


def withhold_other(name: str, text: str) -> str:
    return f"_x{_ticket(name, text)}_"


class Disclosures:
    """The withheld texts that have been read again, and those that have been asked for."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self.asked: set[str] = set()

    def plain(self, text: str) -> str:
        """Without its placeholders, or empty while one of them is missing. What it discloses is stored."""
        if not (tickets := tickets_in(text)):
            return text
        self.asked |= tickets
        if not all(ticket in self._texts for ticket in tickets):
            return ""
        return PLACEHOLDER.sub(lambda placeholder: self._texts[placeholder[0][_TICKET]], text)
