"""Which two states of a repository the arguments mean. They are read as `git diff` reads them."""

from typing import NamedTuple

from kgraph_platform.errors import KgraphError
from kgraph_platform.review.report import Revision
from kgraph_platform.review.repository import Repository


class Range(NamedTuple):
    base: Revision
    head: Revision
    notes: list[str]


def range_of(repository: Repository, base: str, head: str | None) -> Range:
    dots = next((dots for dots in ("...", "..") if dots in base), "")
    if dots:
        if head is not None:
            raise KgraphError(f"'{base}' is a range already, so it takes no second revision.")
        base, _, end = base.partition(dots)
        base, head = base or "HEAD", end or None
    first = repository.commit(base)
    last = None if head is None else repository.commit(head)
    notes = []
    if dots == "...":
        first = repository.required_merge_base(base, head or "HEAD")
    elif repository.merge_base(first, last or "HEAD") not in ("", first, last):
        notes.append(
            f"{base} has commits that {head or 'HEAD'} lacks, and what they did shows here as undone. "
            f"Compare {base}...{head or ''} to leave them out."
        )
    return Range({"name": base, "commit": first}, {"name": head or "the working tree", "commit": last}, notes)
