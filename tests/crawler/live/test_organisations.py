"""Organisations and groups, against a double of their hosts."""

import re
from types import SimpleNamespace

import pytest

from kgraph_platform.crawler import hosting
from kgraph_platform.crawler.organisations import rate_limits
from kgraph_platform.crawler.organisations.listing import Organisation
from kgraph_platform.crawler.organisations.plan import plan_for
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings
from tests.support.git_hosts import TOKEN, Answer, GitHost, service, with_token, without_tokens
from tests.support.leaks import leaks
from tests.support.live_sources import CREDENTIAL, VARIABLE, configure

pytestmark = pytest.mark.slow

each_hosting = pytest.mark.parametrize("kind", ["github", "gitlab"])
LISTING = r"/(repos|projects)\?"


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("KGRAPH_CRAWL_BACKOFF", "0")
    with GitHost(tmp_path / "hosted") as double:
        with_token(monkeypatch, double)
        yield double


@pytest.fixture
def slept(monkeypatch):
    seconds = []
    monkeypatch.setattr(rate_limits, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def organisation(host, tmp_path):
    def at(kind="github", path="acme", **fields):
        source = CrawlSource(name="acme", url=f"{kind}+http://{host.address}/{path}", **fields)
        return Organisation(Settings(tmp_path), source, hosting.account_at(source.url), print)

    return at


def paths(organisation, known=()):
    return [repository.path for repository in organisation.repositories(known)]


def sources(kgraph):
    return {record["name"].partition("/")[2] for record in kgraph.json("sources")}


def add_all(host, names, **traits):
    return [host.add(f"acme/{name}", **traits) for name in names]


def test_an_organisation_from_its_first_crawl_to_forgetting(kgraph, host, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config := tmp_path / "gitconfig"))
    config.write_text(f"[credential]\nhelper = store --file {tmp_path / 'stored'}\n")
    # A bare word counts only as another source's host, and that source comes later.
    web = host.add("acme/a-web", service("web", STOCK_HOST="stock"), private=True)
    stock = host.add("acme/stock", service("stock"))
    for name in ("archived", "fork", "disabled"):
        host.add(f"acme/{name}", service(name), **{name: True})
    host.add("acme/empty")
    url, name = f"github+http://{host.address}/acme", f"{host.address}/acme"

    first = kgraph("crawl", url)
    assert "acme/a-web uses names that other sources define" in first.stderr
    assert kgraph.deps() == {"web -> stock"}
    assert sources(kgraph) == {"acme/a-web", "acme/stock"}
    assert (
        "2 repositories read, 0 unchanged, 4 skipped (1 archived, 1 disabled, 1 forked, 1 empty)"
        in first.stdout
    )
    assert "Found 2 services, 1 dependency" in first.stdout
    assert {row["file"]: row["fate"] for row in kgraph.json("ledger", name)}["fork"] == "skipped"

    host.requests.clear()
    stock.commit(service("stock", DB="postgres://db.example.internal/stock"))
    assert "1 repository read, 1 unchanged" in kgraph("crawl", name).stdout
    assert "0 repositories read, 2 unchanged" in kgraph("crawl", "--stale", "0s").stdout
    assert [request.path for request in host.asked("^clone")] == ["clone acme/stock"]

    web.path = "acme/web"
    assert f"renamed to {name}/web" in kgraph("crawl", url).stderr
    assert sources(kgraph) == {"acme/web", "acme/stock"}
    assert "web -> stock" in kgraph.deps()
    # Alone, a repository is the same source, and has the token.
    assert kgraph.json("crawl", f"http://{name}/web")[0]["source"] == f"{name}/web"

    stock.archived = True
    assert f"removed: {name}/stock: archived" in kgraph("crawl", url).stderr
    assert sources(kgraph) == {"acme/web"}

    kgraph("backup", tmp_path / "backup.zip")
    kgraph("restore", tmp_path / "backup.zip", "--replace")
    assert f"{name} has 1 of these" in kgraph("sources").stderr
    assert not leaks(TOKEN, kgraph.home, config, tmp_path / "backup.zip")
    assert not (tmp_path / "stored").exists()
    assert "its 1 repository" in kgraph("forget", url).stdout
    assert kgraph.export() == kgraph.json("ledger") == []


def test_a_group_in_the_settings_with_namesakes_and_a_repository_that_fails(kgraph, host, monkeypatch):
    without_tokens(monkeypatch)
    monkeypatch.setenv(VARIABLE, TOKEN)
    host.add("acme/blue/api", service("blue") | {"old/compose.yaml": "services: {old: {}}"}, private=True)
    green = host.add("acme/green/api", service("green", API="http://blue:80"), private=True)
    host.add("acme/sandbox/api", service("toy"))
    host.add("other/shared", service("shared"), shared_with="acme")
    group = {"name": "acme", "url": f"gitlab+http://{host.address}/acme", "credential": CREDENTIAL}
    configure(group | {"exclude": ["Sandbox"], "env": "production", "options": {"exclude_files": ["old/"]}})

    host.intercept("blue/api.git/git-upload-pack", *[Answer(500)] * 2)
    assert "1 repository of acme could not be read" in kgraph("crawl", exit_code=1).stderr
    assert sources(kgraph) == {"acme/green/api"}
    assert [letter["file"] for letter in kgraph.json("dead-letters", "list")] == ["blue/api"]
    kgraph("dead-letters", "retry")
    assert kgraph.deps("--env", "production") == {"green -> blue"}
    assert sources(kgraph) == {"acme/blue/api", "acme/green/api"}
    assert not any(element["id"].endswith(":old") for element in kgraph.export())

    # Neither a failed listing nor a failed clone retracts, even that of a repository with a new name.
    before = kgraph.export()
    host.intercept("page=2", *[Answer(502)] * 3)
    assert "The graph is as it was" in kgraph("crawl", "--force", exit_code=1).stderr
    green.path = "acme/green/renamed"
    host.intercept("renamed.git/git-upload-pack", None, Answer(500))
    kgraph("crawl", "--force", exit_code=1)
    assert kgraph.export() == before

    kgraph("crawl")
    assert sources(kgraph) == {"acme/blue/api", "acme/green/renamed"}

    host.repositories.remove(green)
    assert "deleted, or hidden from the token" in kgraph("crawl").stderr
    assert sources(kgraph) == {"acme/blue/api"}
    assert kgraph.json("dead-letters", "list") == []
    assert not leaks(TOKEN, kgraph.home)


def test_a_lost_token_retracts_nothing_and_a_lost_graph_is_filled_again(kgraph, host, monkeypatch):
    host.add("acme/web", service("web", API="http://api:80"), private=True)
    url = f"github+http://{host.address}/acme"
    kgraph("crawl", url)
    for file in kgraph.home.glob("graph.*"):
        file.unlink()
    assert "1 repository read" in kgraph("crawl", url).stdout

    without_tokens(monkeypatch)
    said = kgraph("crawl", url, exit_code=1).stderr
    assert "Set GH_ENTERPRISE_TOKEN" in said
    assert "the token may see less" in said
    assert sources(kgraph) == {"acme/web"}
    kgraph("crawl", url, "--force")
    assert sources(kgraph) == set()


def test_on_the_public_gitlab_a_url_is_a_subgroup_or_else_a_repository(kgraph, host, monkeypatch):
    # The double speaks plain HTTP, which a public host is never asked in.
    plain = hosting.Account
    monkeypatch.setitem(hosting.PUBLIC_HOSTS, "gitlab", re.compile(re.escape(host.address)))
    monkeypatch.setattr(hosting, "Account", lambda kind, _, *rest: plain(kind, "http", *rest))
    host.add("acme/platform/api", service("api"))
    host.add("acme/platform/web", service("web", API="http://api:80"))
    url = f"http://{host.address}/acme/platform"

    [alone] = kgraph.json("crawl", f"{url}/web")
    assert alone["location"] == f"{url}/web"
    # The repository that is a source already does not become a second one.
    assert {report["source"] for report in kgraph.json("crawl", url)} == {
        alone["source"],
        f"{host.address}/acme/platform/api",
    }
    assert kgraph.deps() == {"web -> api"}
    assert "has no group or user acme/absent" in kgraph("crawl", url[:-8] + "absent", exit_code=1).stderr


def test_a_clone_waits_for_a_limit_and_the_rest_are_not_tried_past_the_bound(kgraph, host, slept):
    add_all(host, "abcde")
    host.intercept("info/refs", *[Answer(429)] * 20)
    url = f"github+http://{host.address}/acme"
    said = kgraph("crawl", url, "--option", "max_wait=3m", exit_code=1).stderr
    assert slept == [60, 120]
    assert "5 repositories" in said
    assert not host.asked("acme/e.git")
    assert "its 0 repositories" in kgraph("forget", url).stdout


def test_a_redirected_clone_does_not_take_the_token_along(kgraph, host, tmp_path):
    with GitHost(tmp_path / "other") as other:
        other.add("acme/web", service("web"), private=True)
        host.add("acme/web", service("web"), private=True)
        elsewhere = {"Location": f"http://{other.address}/acme/web.git/info/refs?service=git-upload-pack"}
        # The first request is challenged, so that the redirected one has the token.
        host.intercept("info/refs", *[None, Answer(302, "", elsewhere)] * 2)
        kgraph("crawl", f"github+http://{host.address}/acme", exit_code=1)
    assert {request.token for request in other.requests} == {None}


def test_doctor_asks_for_the_account(kgraph, host):
    host.add("acme/web")
    configure(*({"name": name, "url": f"github+http://{host.address}/{name}"} for name in ("acme", "absent")))
    said = kgraph("doctor", exit_code=1).output
    assert re.search(r"ok +source acme", said)
    assert "has no organisation or user absent" in said


@each_hosting
def test_every_page_is_read_even_if_a_deletion_shifts_them(host, organisation, kind):
    first, *_ = add_all(host, "abcde")
    known = organisation(kind).repositories(())
    assert [repository.path for repository in known] == [f"acme/{name}" for name in "abcde"]
    host.intercept("page=2", lambda: host.repositories.remove(first))
    assert "acme/c" in paths(organisation(kind), known)


@each_hosting
def test_a_users_account_with_its_private_repositories(host, organisation, kind):
    host.add("ada/open")
    host.add("ada/own", private=True)
    assert paths(organisation(kind, "ada")) == ["ada/open", "ada/own"]


def test_gitlab_below_a_path_and_without_a_token(host, organisation, monkeypatch):
    without_tokens(monkeypatch)
    host.base_path = "/code"
    host.add("acme/old", archived=True)
    host.add("acme/new")
    group = organisation("gitlab", "code/acme", options={"base_path": "/code"})
    new, old = group.repositories(())
    assert (new.is_archived, old.is_archived, group.key_of(new)) == (False, True, "new")
    assert group.source_of(new).url == f"http://{host.address}/code/acme/new.git"


def test_links_and_redirects_lead_to_no_other_host(host, organisation, tmp_path):
    add_all(host, "abc")
    with GitHost(tmp_path / "other") as other:
        elsewhere = f"http://{other.address}/api/v3/orgs/acme/repos?page=2"
        host.intercept(LISTING, Answer(200, [], {"Link": f'<{elsewhere}>; rel="next"'}))
        assert paths(organisation()) == ["acme/c"]
        host.intercept(LISTING, Answer(301, "", {"Location": "/api/v3/orgs/acme/repos?page=2"}))
        assert paths(organisation()) == ["acme/c"]
        host.intercept(LISTING, Answer(301, "", {"Location": elsewhere}))
        with pytest.raises(KgraphError, match="which is not followed"):
            paths(organisation())
    assert other.requests == []


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(200, {"message": "hello"}), "does not answer as its API should"),
        (Answer(200, [{"id": 1, "full_name": "acme/../x"}]), "does not answer as its API should"),
        (Answer(200, "<html>Sign in</html>"), "did not answer with JSON"),
        (Answer(200, [], {"Link": '<?page=1>; rel="next"'}), "its pages do not end"),
        (Answer(401, {"message": f"Bad credentials: {TOKEN}"}), r"401: Bad credentials: \*\*\*"),
        (Answer(403, {"message": "Protected by SAML enforcement"}), "403: Protected by SAML"),
    ],
)
def test_a_listing_that_is_not_whole_fails(host, organisation, answer, message):
    host.add("acme/web")
    host.intercept(LISTING, *[answer] * 3)
    with pytest.raises(KgraphError, match=message):
        paths(organisation())


def test_waits_are_announced_and_bounded(host, organisation, slept, capsys):
    add_all(host, "abc")
    secondary = Answer(403, {"message": "You have exceeded a secondary rate limit."})
    used_up = {"Date": "Thu, 01 Jan 1970 00:16:40 GMT", "x-ratelimit-remaining": 0, "x-ratelimit-reset": 1030}
    host.intercept("/users/", Answer(200, {"login": "acme", "type": "Organization"}, used_up))
    host.intercept("page=2", secondary, secondary, Answer(429, "Retry later", {"Retry-After": 7}))
    assert len(paths(organisation())) == 3
    assert slept == [30, 60, 120, 7]
    assert f"{host.address} limits requests. Waiting 30s." in capsys.readouterr().out

    host.intercept(LISTING, Answer(403, "", used_up | {"x-ratelimit-reset": 4000}))
    with pytest.raises(KgraphError, match=r"another 50m, which would pass the option max_wait \(15m\)"):
        paths(organisation())
    assert len(slept) == 4


def test_what_leaves_the_graph_unasked(host, organisation):
    hosted = add_all(host, "abcdefg", private=True)
    acme = organisation("gitlab")
    members = {acme.source_of(listed).name: listed for listed in acme.repositories(())}

    def leaving(now=acme, force=False):
        plan = plan_for(now, members, acme.source, force)
        return {name[-1]: reason for name, reason in plan.leaving.items()}, len(plan.doubtful)

    hosted[0].path, hosted[1].disabled = "other/a", True
    hosted[2].is_hidden = hosted[3].is_hidden = True
    gone = "deleted, or hidden from the token"
    assert leaving() == ({"a": "moved to other/a", "c": gone, "d": gone}, 0)
    hosted[4].is_hidden = True
    host.intercept(f"projects/{hosted[4].id}", Answer(451))
    assert leaving() == ({"a": "moved to other/a"}, 3)

    narrower = organisation("gitlab", include=["b"])
    with pytest.raises(KgraphError, match=r"leave out repositories .* \(f, g\)"):
        leaving(narrower)
    assert leaving(narrower, force=True)[0].keys() == set("acdefg")
