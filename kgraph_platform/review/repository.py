"""A git repository, asked only with commands that neither change it, run its hooks and filters, nor fetch."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import suppress
from functools import cached_property
from hashlib import new as new_hash
from pathlib import Path
from typing import NamedTuple

from kgraph_platform.closing import Closing
from kgraph_platform.crawler.connectors.tuples import ItemError
from kgraph_platform.errors import KgraphError
from kgraph_platform.programs import git_complaint, git_variables, run_program

LINK, SUBMODULE = "120000", "160000"

_GIT = ("git", "-c", "core.fsmonitor=false")
# A partial clone would fetch what it lacks. With no protocol allowed, an older git cannot do so either.
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_SECONDS = 600
_INDEX_ENTRY = re.compile(
    r"(?P<tag>\S) (?P<mode>\d+) (?P<id>\w+) (?P<stage>\d)\t(?P<path>[^\0]+)\0"
    r"(?:  ctime: (?P<ctime>\d+:\d+)\n  mtime: (?P<mtime>\d+:\d+)\n)?(?:  .*\n)*"
)
_DEEPEN = (
    " This clone is shallow: fetch its history with `git fetch --unshallow`,"
    " or check it out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab."
)


class Entry(NamedTuple):
    mode: str
    id: str
    times: tuple[int, int] | None = None
    """In the index, the change and modification times in nanoseconds at which a file has this content."""
    is_sparse: bool = False


class Repository(Closing):
    def __init__(self, folder: Path) -> None:
        if shutil.which("git") is None:
            raise KgraphError("Comparing revisions needs git, which is not installed.")
        self.root = folder
        self._variables = git_variables() | _READ_ONLY
        self._reader: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        try:
            self.root = Path(self._git("rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
        except KgraphError as error:
            raise KgraphError(f"Run this in the working tree of a git repository. {error}") from None

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return run_program([*_GIT, *arguments], _SECONDS, self.root, self._variables)
        except subprocess.TimeoutExpired:
            raise KgraphError(f"`git {arguments[0]}` did not finish within {_SECONDS}s.") from None

    def _git(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode:
            raise KgraphError(git_complaint(done))
        return done.stdout

    def _answer(self, *arguments: str) -> str:
        """It is empty if the command fails."""
        done = self._run(*arguments)
        return "" if done.returncode else done.stdout.strip()

    def _shallow_hint(self) -> str:
        return _DEEPEN * (self._answer("rev-parse", "--is-shallow-repository") == "true")

    def _commit_or_nothing(self, revision: str) -> str:
        # A suffix would become part of a search such as `:/fix`, so the object is found first.
        found = "" if revision.startswith(("-", "^")) else self._answer("rev-parse", "--verify", revision)
        # A first commit has no parent, and is compared with the empty tree.
        return found and (
            self._answer("rev-parse", "--verify", f"{found}^{{commit}}")
            or self._answer("rev-parse", "--verify", f"{found}^{{tree}}")
        )

    def commit(self, revision: str) -> str:
        if found := self._commit_or_nothing(revision):
            return found
        is_remote = self._commit_or_nothing(f"origin/{revision}")
        hint = f" Did you mean origin/{revision}?" if is_remote else self._shallow_hint()
        raise KgraphError(f"{self.root} has no commit '{revision}'.{hint}")

    def merge_base(self, one: str, other: str) -> str:
        """It is empty if they have none."""
        return self._answer("merge-base", one, other)

    def required_merge_base(self, one: str, other: str) -> str:
        if found := self.merge_base(self.commit(one), self.commit(other)):
            return found
        raise KgraphError(f"'{one}' and '{other}' have no commit in common.{self._shallow_hint()}")

    def files_at(self, commit: str) -> dict[str, Entry]:
        listed = self._git("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]
        fields = (re.split(r"\s", line, maxsplit=3) for line in listed)
        return {path: Entry(mode, blob) for mode, _, blob, path in fields}

    @cached_property
    def index(self) -> dict[str, Entry]:
        file = self.root / self._git("rev-parse", "--git-path", "index").removesuffix("\n")
        written_ns = file.stat().st_mtime_ns if file.exists() else 0
        entries = {}
        for found in _INDEX_ENTRY.finditer(self._git("ls-files", "-z", "-t", "--stage", "--debug")):
            times = _nanoseconds(found["ctime"]), _nanoseconds(found["mtime"])
            # A file that was written in the same tick as the index may have been written again unnoticed.
            is_settled = found["stage"] == "0" and max(times) < written_ns
            entries[found["path"]] = Entry(
                found["mode"], found["id"], times if is_settled else None, found["tag"] == "S"
            )
        return entries

    @cached_property
    def _hash_name(self) -> str:
        return "sha256" if self._answer("rev-parse", "--show-object-format") == "sha256" else "sha1"

    def id_of(self, content: bytes) -> str:
        """The id that a blob of this content has."""
        blob = b"blob %d\0" % len(content) + content
        return new_hash(self._hash_name, blob, usedforsecurity=False).hexdigest()

    def blob(self, blob_id: str, limit: int) -> bytes:
        """At most `limit` bytes of it. Safe to call from several threads."""
        with self._lock:
            self._reader = self._reader or subprocess.Popen(
                [*_GIT, "cat-file", "--batch"],
                cwd=self.root,
                env=self._variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            requests, replies = self._reader.stdin, self._reader.stdout
            assert requests and replies
            os.write(requests.fileno(), f"{blob_id}\n".encode())
            header = replies.readline().split()
            size = int(header[2]) if header[1:2] == [b"blob"] else -1
            content = replies.read(min(size + 1, limit))
            if len(content) <= size or size < 0:
                self._end_reader()
            if size < 0 or len(content) < min(size, limit):
                raise ItemError("git does not have its content, as in a partial clone", "FAILED_PRECONDITION")
            return content[:size]

    def _end_reader(self) -> None:
        if self._reader:
            with suppress(OSError), self._reader:
                self._reader.kill()
        self._reader = None

    def close(self) -> None:
        with self._lock:
            self._end_reader()


def _nanoseconds(time: str | None) -> int:
    seconds, _, rest = (time or "0:0").partition(":")
    return int(seconds) * 10**9 + int(rest)
