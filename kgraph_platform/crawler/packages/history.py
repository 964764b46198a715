"""Commits in the output folder's own git repository."""

import shutil
import subprocess
from pathlib import Path

from kgraph_platform.errors import KgraphError
from kgraph_platform.programs import git_variables

_UNTRACKED = (":(exclude).lock", ":(exclude)*.tmp")


def commit(folder: Path, message: str) -> bool:
    """Whether there was anything to commit. A repository around the folder is never touched."""
    if shutil.which("git") is None:
        raise KgraphError("Committing the packages needs git, which is not installed.")
    variables = git_variables()

    def git(*arguments: str, may_fail: bool = False) -> bool:
        done = subprocess.run(["git", *arguments], cwd=folder, env=variables, capture_output=True, text=True)
        if done.returncode and not may_fail:
            raise KgraphError(f"git failed in {folder}: {done.stderr.strip()}")
        return done.returncode == 0

    if not (folder / ".git").exists():
        git("init", "--quiet")
    git("add", "--all", "--", ".", *_UNTRACKED)
    if git("diff", "--cached", "--quiet", may_fail=True):
        return False
    known = git("var", "GIT_COMMITTER_IDENT", may_fail=True)
    author = () if known else ("-c", "user.name=kgraph", "-c", "user.email=kgraph@localhost")
    git(*author, "commit", "--quiet", "--message", message)
    return True
