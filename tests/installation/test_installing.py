"""A wheel and a git URL, each in an environment with the base dependencies alone."""

import json
import sys

import pytest

from tests.installation.platforms import ROOT, run
from tests.support.needs import need, need_program
from tests.support.spans import call, request

pytestmark = pytest.mark.slow


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    need_program("git", "git")
    need((ROOT / ".git").exists(), "run the tests in a git clone")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_it_installs_and_runs_outside_the_checkout(tmp_path, venv, origin):
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    run(*pip, "uninstall", "--yes", "kgraph")
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", origin(tmp_path / "dist"))
    (tmp_path / "spans").write_bytes(request(*call("web", "api")))

    def kgraph(*arguments, **options):
        return run(venv / "bin/kgraph", *arguments, cwd=tmp_path, **options)

    kgraph("ingest", "spans")
    assert [(row["from"], row["to"]) for row in json.loads(kgraph("deps", "--json").stdout)] == [
        ("web", "api")
    ]
    assert "2 undeclared" in kgraph("demo").stdout
    assert "'streaming' extra" in kgraph("--home", "other", "up", exit_code=1).stderr
    assert "pip install '.[mcp]'" in kgraph("mcp", exit_code=1).stderr
