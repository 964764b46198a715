import pytest

from tests.support.git import GitRepository
from tests.support.needs import need_program


@pytest.fixture
def git(kgraph, tmp_path, monkeypatch):
    """An empty repository, which is the current folder."""
    need_program("git", "git")
    repository = GitRepository(tmp_path / "shop")
    monkeypatch.chdir(repository.root)
    return repository
