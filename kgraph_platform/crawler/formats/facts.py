"""From the stored facts of a source's documents to its claims."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from itertools import chain
from operator import or_
from typing import Any, TypeVar

import msgspec

from kgraph_platform.crawler.claims import Claim, Claims, Context
from kgraph_platform.crawler.formats import TYPE_SEPARATOR, archives, formats
from kgraph_platform.crawler.formats.common.withheld import Disclosures

ShapeT = TypeVar("ShapeT")

Stored = tuple[str, str, bytes]
"""A document's key, its media type, and its facts as JSON."""


class Facts:
    """What a format's `claims` function reads."""

    def __init__(self, documents: Iterable[Stored], context: Context) -> None:
        self.context = context
        self.disclosures = Disclosures(context.disclosed)
        self.unfit: set[str] = set()
        self._by_type: dict[str, list[tuple[str, str, bytes]]] = defaultdict(list)
        for key, media_type, facts in documents:
            self._add(key, key, media_type, facts)
        for archive, members in list(self.of(archives.MEDIA_TYPE, list[archives.Member])):
            for member in members:
                self._add(archive, member.key, member.media_type, bytes(member.facts))

    def _add(self, item: str, key: str, media_type: str, facts: bytes) -> None:
        if TYPE_SEPARATOR not in media_type:
            self._by_type[media_type].append((item, key, facts))
            return
        with self._noting_unfit(item):
            for part_type, part in msgspec.json.decode(facts, type=dict[str, msgspec.Raw]).items():
                self._add(item, key, part_type, bytes(part))

    def of(self, media_type: str, shape: type[ShapeT]) -> Iterator[tuple[str, ShapeT]]:
        """The key and facts of each file of one type, and then of each such member of an archive."""
        decode = msgspec.json.Decoder(shape).decode
        for item, key, facts in self._by_type.get(media_type, ()):
            with self._noting_unfit(item):
                yield key, decode(facts)

    @contextmanager
    def _noting_unfit(self, item: str) -> Iterator[None]:
        try:
            yield
        except msgspec.DecodeError:
            self.unfit.add(item)


def claims_of(documents: Iterable[Stored], context: Context) -> Claims:
    """`documents` come in the order of their keys."""
    facts = Facts(documents, context)
    # Formats may share one function, which is called once.
    makers = dict.fromkeys(format.claims or format.media_type for format in formats().values())
    made = (_stored_claims(facts, maker) if isinstance(maker, str) else maker(facts) for maker in makers)
    claims = Claims(chain.from_iterable(made))
    claims.tickets, claims.unfit = facts.disclosures.asked, facts.unfit
    return claims


def _stored_claims(facts: Facts, media_type: str) -> Iterator[Claim]:
    return (claim for _, claims in facts.of(media_type, _list_of_claims()) for claim in claims)


@cache
def _list_of_claims() -> Any:
    kinds = [kind for kind in Claim.__subclasses__() if kind.__module__ == Claim.__module__]
    return list[reduce(or_, kinds)]  # type: ignore[misc]
