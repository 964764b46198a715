"""An organisation as its host lists it, and the sources that its repositories become."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from kgraph_platform.crawler.connectors.credentials import Secrets
from kgraph_platform.crawler.connectors.remote import options_of, unreadable
from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError
from kgraph_platform.crawler.hosting import Account, token_advice, token_in_variables
from kgraph_platform.crawler.organisations.api import Api
from kgraph_platform.crawler.organisations.hosts import HOSTS, Host
from kgraph_platform.crawler.organisations.options import OrganisationOptions, Repository
from kgraph_platform.crawler.organisations.rate_limits import RateLimitError, Waits
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource
from kgraph_platform.masking import mask
from kgraph_platform.settings import Settings

_INHERITED = {"timeout", "clone_timeout", "inferSchemaIfMissing"}


class Organisation:
    """Its methods raise `KgraphError`, without the token in it."""

    def __init__(
        self, settings: Settings, source: CrawlSource, account: Account, tell: Callable[[str], None]
    ) -> None:
        self.source = source
        self.account = account
        self._crawl_options = settings.section(CrawlSettings)
        self._options = options_of(source, OrganisationOptions)
        self._base = f"{base}/" if (base := self._options.base_path.strip("/")) else ""
        self._path = account.path.removeprefix(self._base.lower())
        self._secrets = Secrets()
        self.waits = Waits(account.host, self._options.max_wait, tell)
        self.has_token = bool(source.credential or token_in_variables(account.hosting, account.host))

    def check(self) -> None:
        with self._host():
            pass

    def repositories(self, known: Iterable[Repository]) -> list[Repository]:
        """All of them, by path. Those of `known` that have moved to another account are among them."""
        with self._host() as host:
            listed = {repository.id: repository for repository in host.repositories()}
            # A deletion during the listing shifts its pages, and another repository may fall between two.
            for missing in [repository for repository in known if repository.id not in listed]:
                # One that is refused, as after a takedown, is as hidden as one that is not found.
                with suppress(ItemError):
                    if (self.has_token or not missing.is_private) and (found := host.look_up(missing)):
                        listed[found.id] = found
        return sorted(listed.values(), key=lambda repository: repository.path.lower())

    def key_of(self, repository: Repository) -> str | None:
        """Its path within the organisation, if it is there."""
        prefix = f"{self._path.lower()}/"
        return repository.path[len(prefix) :] if repository.path.lower().startswith(prefix) else None

    def source_of(self, repository: Repository) -> CrawlSource:
        # The API's own clone URL is not used, so that no answer can send the token elsewhere.
        name = f"{self.account.host}/{self._base}{repository.path}"
        inherited = {key: value for key, value in self.source.options.items() if key in _INHERITED}
        own = {
            "name": name,
            "url": f"{self.account.scheme}://{name}.git",
            "include": self._options.include_files,
            "exclude": self._options.exclude_files,
            "options": inherited | {"hosting": self.account.hosting},
        }
        return self.source.model_copy(update=own)

    @contextmanager
    def _host(self) -> Iterator[Host]:
        account, kind, token = self.account, HOSTS[self.account.hosting], ""
        try:
            token = self._secrets.get(self.source.credential) or token_in_variables(
                account.hosting, account.host
            )
            root = kind.api_root(account, self._base)
            with closing(Api(root, token, self._options.timeout, self._crawl_options, self.waits)) as api:
                host = kind(api, self._path)
                if not host.exists():
                    what = "organisation" if account.hosting == "github" else "group"
                    seen = "that the token may see" if token else "that is public"
                    raise ItemError(f"{account.host} has no {what} or user {self._path} {seen}")
                self._path = host.path
                yield host
        except (TransientError, ItemError) as error:
            reason = mask(str(error), [token]).rstrip(".")
            if not self.has_token and isinstance(error, ItemError | RateLimitError):
                reason += f". No token was sent. {token_advice(account)}"
            raise unreadable(self.source, reason) from None
