"""GitHub and GitLab: which URLs name an organisation or group, and which variable holds a host's token."""

import os
import re
from contextlib import suppress
from typing import Literal, NamedTuple, cast

from kgraph_platform.regexes import regex

Hosting = Literal["github", "gitlab"]

GIT_USERS: dict[Hosting, str] = {"github": "x-access-token", "gitlab": "oauth2"}
"""The user that goes with a token in git's requests."""
PUBLIC_HOSTS: dict[Hosting, re.Pattern[str]] = {
    "github": regex(r"github\.com|[\w-]+\.ghe\.com"),
    "gitlab": regex(r"gitlab\.com"),
}

_PREFIXED = regex(r"(?i)(github|gitlab)\+")
_URL = regex(
    r"(?:(?P<hosting>github|gitlab)\+)?(?P<scheme>https?)://(?:www\.(?=git(?:hub|lab)\.com/))?"
    r"(?P<host>(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?)/(?P<path>\w[\w.-]*(?:/[\w.-]+)*)/?(?:\?[^#]*)?",
    re.ASCII,
)
# The addresses that a browser shows for an organisation or group.
_PAGES: dict[Hosting, re.Pattern[str]] = {
    "github": regex(r"orgs/([^/]+)(?:/.*)?"),
    "gitlab": regex(r"groups/(.+?)(?:/-/.*)?"),
}


class Account(NamedTuple):
    """An organisation, a group or a user, which holds repositories."""

    hosting: Hosting
    scheme: str
    host: str
    path: str
    may_be_a_repository: bool = False
    """On gitlab.com, only the server can tell a subgroup's URL from a project's."""

    @property
    def name(self) -> str:
        return f"{self.host}/{self.path}"

    @property
    def url(self) -> str:
        """The spelling that cannot be taken for a repository."""
        is_plain = self.scheme == "https" and _public(self.host) == self.hosting and "/" not in self.path
        return f"{'' if is_plain else f'{self.hosting}+'}{self.scheme}://{self.name}"

    @property
    def is_public_host(self) -> bool:
        return _public(self.host) == self.hosting


def _public(host: str) -> Hosting | None:
    return next((hosting for hosting, hosts in PUBLIC_HOSTS.items() if hosts.fullmatch(host)), None)


def account_at(url: str | None) -> Account | None:
    """Both hosts ignore the case of names. Raises `ValueError` if a prefix is followed by no account."""
    found = _URL.fullmatch((url or "").lower())
    hosting = found and (cast("Hosting | None", found["hosting"]) or _public(found["host"]))
    if found and hosting:
        page = _PAGES[hosting].fullmatch(found["path"])
        path = page[1] if page else found["path"]
        if not path.endswith(".git") and (hosting == "gitlab" or "/" not in path):
            is_certain = bool(found["hosting"] or page or "/" not in path)
            scheme = "https" if _public(found["host"]) else found["scheme"]
            return Account(hosting, scheme, found["host"], path, not is_certain)
    if _PREFIXED.match(url or ""):
        raise ValueError(
            "an organisation is github+https://HOST/NAME, and a group gitlab+https://HOST/PATH; "
            "one repository takes no prefix"
        )
    return None


def spelled_alike(location: str) -> str:
    """The same for all spellings of one account. Any other location stays as it is."""
    with suppress(ValueError):
        if account := account_at(location):
            return account.url
    return location


def token_variables(hosting: Hosting, host: str) -> tuple[str, ...]:
    """The variables that may hold this host's token. One that is meant for another host is not among them."""
    if hosting == "gitlab":
        return ("GITLAB_TOKEN",) if host == (_host_in("GITLAB_HOST") or _gitlab_default()) else ()
    if _public(host) == hosting:
        # In a workflow on one's own server, these hold that server's token.
        is_elsewhere = _host_in("GITHUB_SERVER_URL") not in ("", host)
        return ("GH_TOKEN",) if is_elsewhere else ("GH_TOKEN", "GITHUB_TOKEN")
    is_meant = _host_in("GH_HOST") in ("", host)
    return ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN") if is_meant else ()


def _gitlab_default() -> str:
    return _host_in("CI_SERVER_URL") or "gitlab.com"


def _host_in(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower().rpartition("://")[2].partition("/")[0]


def token_in_variables(hosting: Hosting, host: str) -> str:
    """Empty if there is none."""
    values = (os.environ.get(name, "").strip() for name in token_variables(hosting, host))
    return next(filter(None, values), "")


def token_advice(account: Account) -> str:
    if names := token_variables(account.hosting, account.host):
        return f"Set {names[0]}, or name a credential."
    host, token = (
        ("GITLAB_HOST", "GITLAB_TOKEN") if account.hosting == "gitlab" else ("GH_HOST", "GH_ENTERPRISE_TOKEN")
    )
    return f"Set {host}={account.host} and {token}, or name a credential."
