"""An organisation's options, and which of its repositories they choose."""

from typing import Annotated, NamedTuple

from pydantic import Field

from kgraph_platform.crawler.connectors import EXCLUDED, NOT_INCLUDED
from kgraph_platform.crawler.connectors.remote import Names, Options, options_of
from kgraph_platform.crawler.formats.common.patterns import patterns_of
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.durations import PositiveSeconds, Seconds


class Repository(NamedTuple):
    id: int
    """It outlasts a change of name."""
    path: str
    """From the host's root, as in `acme/platform/billing`."""
    is_private: bool = False
    is_fork: bool = False
    is_archived: bool = False
    is_being_deleted: bool = False
    is_disabled: bool = False


class OrganisationOptions(Options):
    archived: bool = False
    forks: bool = False
    include_files: Names = ()
    exclude_files: Names = ()
    max_wait: Seconds = 900
    """For all the rate limits of one crawl together."""
    clone_timeout: PositiveSeconds = 600
    base_path: Annotated[str, Field(pattern=r"^[\w./-]*$")] = ""
    """Of a GitLab that is served below a path."""


class Choice:
    def __init__(self, source: CrawlSource) -> None:
        self._options = options_of(source, OrganisationOptions)
        self._include = patterns_of(map(str.lower, source.include)) if source.include else None
        self._exclude = patterns_of(map(str.lower, source.exclude))

    def reason_to_leave_out(self, key: str, repository: Repository) -> str | None:
        """`key` is the repository's path within the organisation."""
        if self._exclude.match_file(key.lower()):
            return EXCLUDED
        if self._include and not self._include.match_file(key.lower()):
            return NOT_INCLUDED
        if repository.is_being_deleted:
            return "being deleted"
        if repository.is_archived and not self._options.archived:
            return "archived"
        return "forked" if repository.is_fork and not self._options.forks else None
