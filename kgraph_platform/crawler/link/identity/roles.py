"""Two alternatives may give one server different names, but its client reaches it by the same setting."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint, fingerprint_in
from kgraph_platform.crawler.link.dependencies.keys import names_something_else
from kgraph_platform.crawler.link.identity.groups import Deployment, Group
from kgraph_platform.crawler.link.images import is_infrastructure, software_of
from kgraph_platform.regexes import regex

# A value may begin with a host, and a URL has it after the scheme. Logins are not stored.
_HOST = regex(rf"(?:^|//)({WORD}|[a-z][a-z0-9_-]*)(?![\w-]|:/)")


def pairs_by_role(one: Deployment, other: Deployment, pairs: Mapping[Group, Group]) -> dict[Group, Group]:
    """Pairs the servers that are left. One database for all is none of the several that replace it."""
    own, theirs = _by_host(one, set(pairs)), _by_host(other, set(pairs.values()))
    links: set[tuple[Group, Group]] = set()
    for client, match in pairs.items() if own and theirs else ():
        named = dict(_named(match, theirs))
        links |= {(server, named[key]) for key, server in _named(client, own) if key in named}
    partners = defaultdict(list)
    for server, match in links:
        partners[server].append(match)
        partners[match].append(server)
    return {
        server: match
        for server, match in links
        if len(partners[server]) == len(partners[match]) == 1 and _may_be_one_server(server, match)
    }


def _by_host(deployment: Deployment, paired: set[Group]) -> dict[str, Group]:
    left = (group for group in deployment.main if group not in paired)
    return {fingerprint(host): group for group in left for host in group.first.hosts}


def _named(client: Group, servers: Mapping[str, Group]) -> Iterator[tuple[str, Group]]:
    """Each of its settings that leads to one of the servers, by key."""
    for setting in client.first.workload.settings:
        for host in _HOST.findall(setting.value) if not names_something_else(setting.key) else ():
            if server := servers.get(fingerprint_in(host) if host.startswith("_") else fingerprint(host)):
                yield setting.key, server


def _may_be_one_server(one: Group, other: Group) -> bool:
    """A team's own image may be the stock one with some data added."""
    members = (one.first, other.first)
    stock = {software_of(member.image) for member in members if is_infrastructure(member.image)}
    has_code = any(member.folder and not member.folder.is_infrastructure for member in members)
    return len(stock) == 1 and not has_code
