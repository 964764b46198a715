"""Which URLs name an organisation, which token goes where, and how long a limit lasts. No host is asked."""

import httpx
import pytest

from kgraph_platform.crawler.hosting import account_at, token_in_variables
from kgraph_platform.crawler.organisations.hosts import HOSTS
from kgraph_platform.crawler.organisations.rate_limits import is_limited, seconds_to_wait
from tests.support.git_hosts import without_tokens


@pytest.mark.parametrize(
    ("url", "name", "api"),
    [
        ("https://github.com/acme", "github.com/acme", "https://api.github.com"),
        ("http://www.GitHub.com/Acme/", "github.com/acme", "https://api.github.com"),
        ("https://github.com/orgs/acme/repositories?type=all", "github.com/acme", "https://api.github.com"),
        ("https://octo.ghe.com/acme", "octo.ghe.com/acme", "https://api.octo.ghe.com"),
        ("github+https://git.example/acme", "git.example/acme", "https://git.example/api/v3"),
        ("https://gitlab.com/acme", "gitlab.com/acme", "https://gitlab.com/api/v4"),
        ("https://gitlab.com/groups/acme/a.b/-/shared", "gitlab.com/acme/a.b", "https://gitlab.com/api/v4"),
        ("gitlab+https://git.example:8443/a/b", "git.example:8443/a/b", "https://git.example:8443/api/v4"),
    ],
)
def test_spellings_of_an_account(url, name, api):
    account = account_at(url)
    assert (account.name, HOSTS[account.hosting].api_root(account, "")) == (name, api)
    assert not account.may_be_a_repository
    assert account_at(account.url) == account


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://github.com/acme/shop.git",
        "https://gitlab.com/acme/shop.git",
        "https://gitlab.com/acme/shop#main",
        "https://ci@gitlab.com/acme/shop",
        "https://github.com.example/acme",
        "https://git.example/shop",
        "git@github.com:acme/shop.git",
    ],
)
def test_a_repositorys_url_stays_one(url):
    assert account_at(url) is None


def test_a_subgroup_looks_like_a_project():
    assert account_at("https://gitlab.com/acme/platform").may_be_a_repository


@pytest.mark.parametrize("url", ["github+https://git.example", "github+https://h/a/b", "gitlab+ssh://h/a"])
def test_a_prefix_needs_an_account(kgraph, url):
    assert "github+https://HOST/NAME" in kgraph("crawl", url, exit_code=1).stderr


@pytest.mark.parametrize(
    ("variables", "hosts"),
    [
        ({"GITHUB_TOKEN": "t\n"}, {"github.com"}),
        ({"GITHUB_TOKEN": "t", "GITHUB_SERVER_URL": "https://hub.example"}, set()),
        ({"GH_TOKEN": "t"}, {"github.com"}),
        ({"GH_ENTERPRISE_TOKEN": "t"}, {"hub.example"}),
        ({"GH_ENTERPRISE_TOKEN": "t", "GH_HOST": "other.example"}, set()),
        ({"GITLAB_TOKEN": "t"}, {"gitlab.com"}),
        ({"GITLAB_TOKEN": "t", "GITLAB_HOST": "https://Lab.example/"}, {"lab.example"}),
        ({"GITLAB_TOKEN": "t", "CI_SERVER_URL": "https://lab.example"}, {"lab.example"}),
    ],
)
def test_a_token_is_for_its_own_host(monkeypatch, variables, hosts):
    without_tokens(monkeypatch)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    asked = {"github.com": "github", "hub.example": "github", "gitlab.com": "gitlab", "lab.example": "gitlab"}
    tokens = {host: token_in_variables(hosting, host) for host, hosting in asked.items()}
    assert {host: token for host, token in tokens.items() if token} == dict.fromkeys(hosts, "t")


@pytest.mark.parametrize(
    ("status", "headers", "text", "limited", "seconds"),
    [
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1090"}, "", True, 90),
        (403, {"retry-after": "7", "x-ratelimit-remaining": "9", "x-ratelimit-reset": "1090"}, "", True, 7),
        (403, {}, "You have exceeded a secondary rate limit", True, None),
        (403, {"x-ratelimit-remaining": "9", "x-ratelimit-reset": "1090"}, "Forbidden", False, None),
        (429, {"ratelimit-remaining": "0", "ratelimit-reset": "1030"}, "Retry later", True, 30),
        (429, {"retry-after": "Thu, 01 Jan 1970 00:17:00 GMT"}, "", True, 20),
        (429, {"retry-after": "soon"}, "", True, None),
    ],
)
def test_a_limit_lasts_as_its_headers_say_by_the_servers_clock(status, headers, text, limited, seconds):
    response = httpx.Response(status, headers=headers | {"date": "Thu, 01 Jan 1970 00:16:40 GMT"}, text=text)
    assert (is_limited(response), seconds_to_wait(response)) == (limited, seconds)
