"""A pull as a source: what a later one adds, what lapses, and what the other commands make of it."""

import pytest

from kgraph_platform.engines.profile import open_store
from kgraph_platform.settings import Settings
from tests.support.back_ends import trace
from tests.support.command import Kgraph
from tests.support.spans import call, ingest

pytestmark = pytest.mark.slow

HOUR = 3_600
COMPOSE = """\
services:
  web: {image: web, environment: ["URL=http://coupons:80"]}
  coupons: {image: coupons}
"""


@pytest.fixture
def pull(kgraph, tempo):
    def run(since="1h", until="0s", *options):
        window = ("--since", since, "--until", until)
        return kgraph.json("pull", "tempo", tempo.url, "--source", "shop", *window, *options)[0]

    return run


def in_environment(name, environment):
    return {"service.name": name, "deployment.environment.name": environment}


def test_a_later_pull_adds_and_what_is_unseen_for_its_ttl_lapses(kgraph, tempo, pull):
    tempo.add([trace("web", "old", 30 * HOUR), trace("web", "daily", 10 * HOUR), trace("web", "cart", 60)])
    pull("31h", "29h")
    assert pull("11h", "9h")["lapsed"] == 0
    assert kgraph.deps() == {"web -> old", "web -> daily"}
    report = pull()
    assert kgraph.deps() == {"web -> daily", "web -> cart"}
    assert (report["new"], report["lapsed"], report["elements"]) == (2, 2, len(kgraph.export()))


def test_what_was_just_read_stays_however_old_it_is(kgraph, tempo, pull):
    tempo.add([trace("web", "weekly", 100 * HOUR), trace("web", "cart", 60)])
    for _ in range(2):
        assert pull("7d")["overdue"] == 2
        assert kgraph.deps() == {"web -> weekly", "web -> cart"}
    pull()
    assert kgraph.deps() == {"web -> cart"}


def test_each_type_and_an_ip_address_have_their_own_ttl(kgraph, tempo, pull):
    kgraph.variables["KGRAPH_LIFECYCLE_TTL_BY_TYPE"] = '{"calls": "2h"}'
    tempo.add([trace("web", "old", 3 * HOUR, {"server.address": "10.0.0.1"}), trace("web", "cart", 60)])
    pull("4h", "2.5h")
    assert "address" in kgraph.json("status")["by_type"]
    pull()
    assert kgraph.json("status")["by_type"] == {"calls": 1, "service": 3}


def test_one_environment_lapses_while_another_stays(kgraph, tempo, pull):
    for environment, ago in (("test", 30 * HOUR), ("staging", 10 * HOUR), ("prod", 60)):
        tempo.add([trace(in_environment("web", environment), in_environment("cart", environment), ago)])
    pull("31h", "9h")
    pull()
    assert kgraph.deps("--env", "prod") == kgraph.deps("--env", "staging") == {"web -> cart"}
    assert "test" not in str(kgraph.export())


def test_a_pull_of_an_earlier_time_overrides_nothing_newer(kgraph, tempo, pull):
    for criticality, ago in (("low", 5 * HOUR), ("high", 60)):
        tempo.add([trace({"service.name": "web", "service.criticality": criticality}, "cart", ago)])
    pull()
    before = kgraph.export()
    pull("6h", "4h")
    assert kgraph.export() == before


def test_a_pull_that_sees_the_same_again_is_no_change(kgraph, tempo, pull):
    tempo.add([trace("web", "cart", 600)])
    pull()
    tempo.add([trace("web", "cart", 60)])
    with open_store(Settings(kgraph.home)) as store:
        head = store.log_position().head
        assert pull()["new"] == 0
        assert store.log_position().head == head > 0


def test_an_incomplete_pull_adds_and_lets_nothing_lapse(kgraph, tempo, pull):
    tempo.add([trace("web", "old", 30 * HOUR), trace("web", "cart", 60), trace("web", "cart", 70)])
    pull("31h", "29h")
    pull("1h", "0s", "--limit", 1)
    assert kgraph.deps() == {"web -> old", "web -> cart"}
    assert "incomplete" in kgraph("status").stdout
    pull()
    assert kgraph.deps() == {"web -> cart"} and not kgraph.json("status")["incomplete_sources"]


@pytest.mark.parametrize("fault", [(500, b"broken"), (200, b"\n\x05cut"), "empty"])
def test_a_pull_that_fails_changes_nothing(kgraph, tempo, pull, fault):
    tempo.add([trace("web", "old", 30 * HOUR)])
    pull("31h", "29h")
    before = kgraph.export(), kgraph.json("sources")
    if fault != "empty":
        tempo.add([trace("web", f"new-{number}", 60) for number in range(30)])
        tempo.intercept = lambda *_: fault if len(tempo.requests) > 25 else None
    assert (
        "The graph is as it was" in kgraph("pull", "tempo", tempo.url, "--source", "shop", exit_code=1).stderr
    )
    assert (kgraph.export(), kgraph.json("sources")) == before


def test_without_since_a_pull_reads_an_hour_or_back_to_the_last_one(kgraph, tempo, pull):
    tempo.add([trace("web", "first", 5.5 * HOUR), trace("web", "between", 3 * HOUR)])
    first = pull("6h", "5h")
    kgraph("pull", "tempo", tempo.url, "--source", "shop")
    assert kgraph.deps() == {"web -> first", "web -> between"}
    tempo.add([trace("web", "late", HOUR / 2)])
    (second,) = kgraph.json("pull", "tempo", tempo.url, "--source", "shop")
    assert "web -> late" in kgraph.deps()
    assert kgraph.json("sources")[0]["windows"] == [[first["from_unix_ms"], second["until_unix_ms"]]]


def test_drift_names_only_the_time_that_was_read_whole(kgraph, tempo, pull, tmp_path):
    (tmp_path / "repository").mkdir()
    (tmp_path / "repository" / "compose.yaml").write_text(COMPOSE)
    kgraph("crawl", "repository")
    tempo.add([trace("web", "cart", hours * HOUR + 60) for hours in (30, 10, 5, 5, 0)])
    _, kept, _, newest = pull("31h", "30h"), pull("11h", "10h"), pull("6h", "5h", "--limit", 1), pull()
    windows = [
        {key: report[key] for key in ("source", "from_unix_ms", "until_unix_ms")} for report in (kept, newest)
    ]
    assert kgraph.json("drift")["unseen"][0]["looked_at"] == windows
    assert kgraph.json("drift", "--live")["unseen"][0]["looked_at"] == windows


def test_it_is_live_and_is_forgotten_by_its_url(kgraph, tempo, pull):
    ingest(kgraph, *call("web", "recorded"))
    tempo.add([trace("web", "cart", 60)])
    pull()
    assert kgraph.deps("--live") == {"web -> cart"}
    assert "pull shop" in kgraph("why", "web", "cart").stdout
    kgraph("forget", f"{tempo.url}/")
    assert kgraph.deps() == {"web -> recorded"} and kgraph.json("status")["pulls"] == []
    assert pull()["new"] == 3


def test_a_name_belongs_to_one_kind_of_source(kgraph, tempo, pull):
    ingest(kgraph, *call("web", "recorded"), source="files")
    assert (
        "belongs to imported" in kgraph("pull", "tempo", tempo.url, "--source", "files", exit_code=1).stderr
    )
    tempo.add([trace("web", "cart", 60)])
    pull()
    assert "belongs to a pull" in ingest(kgraph, *call("a", "b"), source="shop", exit_code=1).stderr


def test_a_restored_pull_keeps_its_deadlines(kgraph, tempo, pull, tmp_path):
    tempo.add([trace("web", "old", 30 * HOUR), trace("web", "daily", 10 * HOUR), trace("web", "cart", 60)])
    pull("31h", "9h")
    kgraph("backup", "saved.zip")
    restored = Kgraph(tmp_path / "restored")
    restored("restore", "saved.zip")
    restored("pull", "tempo", tempo.url, "--source", "shop", "--since", "1h")
    assert restored.deps() == {"web -> daily", "web -> cart"}


def test_a_plain_pull_runs_those_of_the_settings_and_outlasts_a_failure(kgraph, tempo, tmp_path):
    listed = '[[pull.sources]]\nname = "{}"\nkind = "{}"\nurl = "{}"\nsince = "3h"\n'
    tempo.add([trace("web", "cart", 2 * HOUR)])
    assert "[[pull.sources]]" in kgraph("pull", exit_code=2).stderr
    (tmp_path / "kgraph.toml").write_text(
        listed.format("wrong", "zipkin", tempo.url) + listed.format("tempo", "tempo", tempo.url)
    )
    assert [report["source"] for report in kgraph.json("pull", exit_code=1)] == ["tempo"]
    assert kgraph.deps() == {"web -> cart"}
    assert "Read 1 trace" in kgraph("pull", "tempo", "--limit", 5).stdout
    assert "wrong, tempo" in kgraph("pull", "other", exit_code=2).stderr
    assert "kgraph.toml" in kgraph("pull", "--tenant", "blue", exit_code=2).stderr
