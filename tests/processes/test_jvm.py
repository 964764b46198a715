"""With scripts in place of Java and Maven. The real ones run in the end-to-end tests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kgraph_platform.errors import KgraphError
from kgraph_platform.processes import jvm


@pytest.fixture
def install(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(jvm, "user_cache_path", lambda _: tmp_path / "cache")

    def install(java=None, **scripts):
        if java:
            scripts["java"] = f"echo '  java.home = {tmp_path}\n  java.specification.version = {java}' >&2"
        for name, script in scripts.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)

    return install


@pytest.fixture
def pom(tmp_path):
    (tmp_path / "pom.xml").write_text("<project><artifactId>some-jars</artifactId></project>")
    return tmp_path / "pom.xml"


@pytest.mark.parametrize(
    ("programs", "cause"),
    [
        ({}, "no java on the PATH"),
        ({"java": "1.8", "javac": ""}, "is Java 1.8"),
        ({"java": "11", "javac": ""}, "is Java 11"),
        ({"java": "17"}, "only a JRE"),
    ],
)
def test_a_java_that_will_not_do_is_named(install, programs, cause):
    install(**programs)
    with pytest.raises(KgraphError, match=f"JDK 17.*{cause}.*apt install"):
        jvm.find_java()


def test_maven_runs_once_for_concurrent_callers(install, pom, tmp_path):
    install(java="21", javac="", mvn=f"echo run >> {tmp_path}/runs; /bin/mkdir jars; : > jars/a.jar")
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(jvm.resolve_jars, [pom] * 4))
    assert [each.name for each in folder.iterdir()] == ["a.jar"]
    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_failed_fetch_is_not_taken_for_a_finished_one(install, pom):
    install(java="17", javac="")
    with pytest.raises(KgraphError, match="no mvn on the PATH"):
        jvm.resolve_jars(pom)
    install(mvn="/bin/mkdir jars; echo '[ERROR] no network'; exit 1")
    for _ in range(2):
        with pytest.raises(KgraphError, match=r"some-jars:\n\[ERROR\] no network"):
            jvm.resolve_jars(pom)
