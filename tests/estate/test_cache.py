"""The estate is kept between commands, and never outlives what it was made from."""

import pytest

from kgraph_platform.estate import resolve
from kgraph_platform.estate.cache import cache_files
from tests.support.declared import Declared
from tests.support.spans import Span, call, ingest


@pytest.fixture
def resolutions(monkeypatch):
    made, original = [], resolve.resolve
    monkeypatch.setattr(resolve, "resolve", lambda *arguments: made.append(1) or original(*arguments))
    return made


def rollout(kgraph, number):
    pod = {"service.name": "api", "service.version": str(number), "k8s.pod.name": f"api-{number}"}
    job = {"service.name": "web", "k8s.job.name": f"nightly-{number}", "k8s.node.name": f"node-{number}"}
    ingest(kgraph, *call(job, pod))


def test_pods_jobs_and_releases_leave_it_alone_and_are_still_answered_for(kgraph, resolutions):
    for number in range(3):
        rollout(kgraph, number)
        assert kgraph.deps() == {"web -> api"}
        assert [hurt["name"] for hurt in kgraph.json("impact", f"api-{number}")] == ["api", "web"]
    assert len(resolutions) == 1


def test_new_evidence_a_controller_an_alias_and_a_filter_each_count_at_once(kgraph, tmp_path):
    rollout(kgraph, 1)
    with Declared(kgraph, is_linked=True) as declared:
        declared.kubernetes("shop", "worker-v2", uses=["mail.example:25"])
    assert kgraph.deps() == {"web -> api", "worker-v2 -> mail.example:25"}

    ingest(kgraph, Span({"service.name": "api", "k8s.deployment.name": "worker-v2"}, "server"), source="more")
    assert kgraph.deps() == {"web -> api", "api -> mail.example:25"}
    assert kgraph.deps("--live") == {"worker-v2 -> mail.example:25"}

    alias = '[[identity.aliases]]\nname = "mail.example"\nto = "web"\nreason = "ours"'
    (tmp_path / "kgraph.toml").write_text(alias)
    assert kgraph.deps() == {"web -> api", "api -> web"}


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"web", b"www")]
)
def test_a_damaged_file_is_made_again(kgraph, damage):
    rollout(kgraph, 1)
    first = kgraph.json("export")
    (file,) = cache_files(kgraph.home)
    assert kgraph.json("export") == first

    file.write_bytes(damage(file.read_bytes()))
    assert kgraph.json("export") == first


def test_only_a_few_files_are_kept(kgraph):
    with Declared(kgraph) as declared:
        declared.compose("shop", "web")
    for number in range(20):
        kgraph("owners", "--env", f"environment-{number}")
    assert 1 < len(cache_files(kgraph.home)) < 15
