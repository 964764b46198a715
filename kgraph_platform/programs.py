"""Outside programs, under a time limit."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# Inside a git hook these would point at the caller's repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def git_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING}


def git_complaint(done: subprocess.CompletedProcess[str]) -> str:
    return f"git says: {' '.join(done.stderr.replace('fatal: ', '').split())}"


def run_program(
    argv: Sequence[str],
    seconds: float,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    given: str = "",
) -> subprocess.CompletedProcess[str]:
    """As `subprocess.run`, but the limit also ends the program's children, such as ssh or gpg."""
    with subprocess.Popen(
        argv,
        cwd=folder,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="surrogateescape",
    ) as process:
        try:
            output, errors = process.communicate(given, seconds)
        except BaseException:
            # Most crawls run no program, and should not pay for this import.
            import psutil

            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            process.kill()
            raise
    return subprocess.CompletedProcess(argv, process.returncode, output, errors)
