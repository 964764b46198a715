"""What GitHub's and GitLab's APIs say of an account's repositories."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

import msgspec

from kgraph_platform.crawler.connectors.tuples import ItemError
from kgraph_platform.crawler.hosting import Account, Hosting
from kgraph_platform.crawler.organisations.api import Api
from kgraph_platform.crawler.organisations.options import Repository

# It becomes part of a URL, so no part of it may be `..`.
_Path = Annotated[str, msgspec.Meta(pattern=r"^(?!(.*/)?\.\.?(/|\Z))[\w.+-]+(/[\w.+-]+)*\Z")]


class Host(ABC):
    """Its methods raise `TransientError` or `ItemError`."""

    def __init__(self, api: Api, path: str) -> None:
        self.api = api
        self.path = path
        """The account's, as the host spells it once it has been found."""

    @staticmethod
    @abstractmethod
    def api_root(account: Account, base_path: str) -> str: ...

    @abstractmethod
    def exists(self) -> bool:
        """Ask this before the rest."""

    @abstractmethod
    def repositories(self) -> list[Repository]: ...

    @abstractmethod
    def look_up(self, known: Repository) -> Repository | None:
        """What has become of a repository that was listed before."""


class _GitHubAccount(msgspec.Struct):
    login: _Path
    type: str = "User"


class _GitHubRepository(msgspec.Struct):
    id: int
    full_name: _Path
    private: bool = False
    fork: bool = False
    archived: bool = False
    disabled: bool = False

    def plain(self) -> Repository:
        return Repository(
            self.id, self.full_name, self.private, self.fork, self.archived, is_disabled=self.disabled
        )


class GitHub(Host):
    _is_organisation = True

    @staticmethod
    def api_root(account: Account, base_path: str) -> str:
        if account.is_public_host:
            return f"{account.scheme}://api.{account.host}"
        return f"{account.scheme}://{account.host}/api/v3"

    def exists(self) -> bool:
        if found := self.api.find(f"users/{self.path}", _GitHubAccount):
            self.path, self._is_organisation = found.login, found.type == "Organization"
        return found is not None

    def repositories(self) -> list[Repository]:
        if self._is_organisation:
            path, query = f"orgs/{self.path}/repos", {"type": "all"}
        elif self._is_the_tokens_user():
            # The listing under a user's name has only the public ones.
            path, query = "user/repos", {"affiliation": "owner"}
        else:
            path, query = f"users/{self.path}/repos", {"type": "owner"}
        # In this order a new repository does not shift the pages that are still to come.
        listed = self.api.all(path, _GitHubRepository, sort="created", direction="asc", **query)
        return [repository.plain() for repository in listed]

    def _is_the_tokens_user(self) -> bool:
        # An app's token has no user, and is refused.
        with suppress(ItemError):
            user = self.api.find("user", _GitHubAccount) if self.api.has_token else None
            return user is not None and user.login == self.path
        return False

    def look_up(self, known: Repository) -> Repository | None:
        found = self.api.find(f"repos/{known.path}", _GitHubRepository)
        return found.plain() if found and found.id == known.id else None


class _GitLabGroup(msgspec.Struct):
    full_path: _Path


class _GitLabUser(msgspec.Struct):
    username: _Path


class _GitLabProject(msgspec.Struct):
    id: int
    path_with_namespace: _Path
    visibility: str | None = None
    archived: bool | None = None
    forked_from_project: Any = None
    marked_for_deletion_on: str | None = None
    repository_access_level: str | None = None

    def plain(self) -> Repository:
        return Repository(
            self.id,
            self.path_with_namespace,
            is_private=self.visibility in ("private", "internal"),
            is_fork=bool(self.forked_from_project),
            is_archived=bool(self.archived),
            is_being_deleted=bool(self.marked_for_deletion_on),
            is_disabled=self.repository_access_level == "disabled",
        )


class GitLab(Host):
    _is_group = True

    @staticmethod
    def api_root(account: Account, base_path: str) -> str:
        return f"{account.scheme}://{account.host}/{base_path}api/v4"

    def exists(self) -> bool:
        if group := self.api.find(f"groups/{quote(self.path, safe='')}", _GitLabGroup, with_projects="false"):
            self.path = group.full_path
            return True
        users = [] if "/" in self.path else self.api.find("users", list[_GitLabUser], username=self.path)
        if users:
            self.path, self._is_group = users[0].username, False
        return bool(users)

    def repositories(self) -> list[Repository]:
        projects = self._projects()
        # Without a token, a project does not say whether it is archived.
        is_told = all(project.archived is not None for project in projects)
        archived = set() if is_told else {project.id for project in self._projects(archived="true")}
        for project in projects:
            project.archived = project.archived or project.id in archived
        return [project.plain() for project in projects]

    def _projects(self, **query: str) -> list[_GitLabProject]:
        # GitLab offers no keyset paging for a group. In this order a new project shifts no page.
        query |= {"order_by": "id", "sort": "asc"}
        if not self._is_group:
            return list(self.api.all(f"users/{self.path}/projects", _GitLabProject, **query))
        query |= {"include_subgroups": "true", "with_shared": "false"}
        return list(self.api.all(f"groups/{quote(self.path, safe='')}/projects", _GitLabProject, **query))

    def look_up(self, known: Repository) -> Repository | None:
        found = self.api.find(f"projects/{known.id}", _GitLabProject)
        return found.plain() if found else None


HOSTS: dict[Hosting, type[Host]] = {"github": GitHub, "gitlab": GitLab}
