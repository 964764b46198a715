"""A git repository at one branch, tag or commit, checked out into a temporary folder."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

from pydantic import ConfigDict

from kgraph_platform.crawler.connectors import Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.credentials import Secrets
from kgraph_platform.crawler.connectors.remote import Options, options_of, unreadable
from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, ItemError, TransientError
from kgraph_platform.crawler.connectors.workspace import Workspace
from kgraph_platform.crawler.hosting import GIT_USERS, Hosting, token_in_variables
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.values import repository_name
from kgraph_platform.masking import mask
from kgraph_platform.programs import git_complaint, git_variables, run_program
from kgraph_platform.regexes import regex
from kgraph_platform.settings import Settings

GIT_URL = regex(r"(?:https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:(?!//)")
A_SUBMODULE = "a submodule, which is a source of its own"

_REF = regex(r"\w[^\s:*?^~\[\\]*")
_COMMIT = regex(r"[0-9a-f]{40,64}")
_FILE_MODES = ("100644", "100755")
# The secret goes by way of the environment, so that it is in no command line and no file.
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$KGRAPH_GIT_USER" "$KGRAPH_GIT_SECRET"; }; f'
# Outranks the repository's own attributes, which could name a filter program such as git-lfs.
_PLAIN_FILES = "* -filter -text -ident\n"


class GitOptions(Options):
    model_config = ConfigDict(extra="ignore")

    clone_timeout: PositiveSeconds = 600
    hosting: Hosting | None = None
    """Set for an organisation's repositories, which are read with the host's token."""


class Git(Workspace):
    def __init__(self, source: CrawlSource, settings: Settings) -> None:
        self._options = options_of(source, GitOptions)
        self._remote, _, self._ref = source.location.partition("#")
        if shutil.which("git") is None:
            raise KgraphError(f"Crawling {source.location} needs git, which is not installed.")
        if self._ref and not _REF.fullmatch(self._ref):
            raise KgraphError(f"{source.location}: what follows the # is not a branch, tag or commit.")
        if source.credential and not self._remote.startswith("http"):
            raise KgraphError(f"{source.location}: a credential is for HTTP. SSH uses your keys and agent.")
        self._folder = TemporaryDirectory(prefix="kgraph-git-")
        super().__init__(source, settings, Path(self._folder.name))
        self._secrets = Secrets()
        self._lock = threading.Lock()
        self._revision = ""

    @classmethod
    def accepts(cls, source: CrawlSource) -> bool:
        return bool(source.url and GIT_URL.match(source.url))

    def items(self) -> Iterator[Item | Skip | Unlisted]:
        try:
            self._check_out(self._ref or "HEAD")
            index = self._git("ls-files", "--stage", "-z").split("\0")[:-1]
        except (TransientError, ItemError) as error:
            raise unreadable(self.source, str(error)) from None
        blobs = {}
        for entry in index:
            mode, blob, _, key = re.split(r"\s", entry, maxsplit=3)
            if mode in _FILE_MODES:
                blobs[key] = blob
            elif mode == "160000" and key.isprintable():
                yield Skip(f"{key}/", A_SUBMODULE)
        for listed in super().items():
            yield listed._replace(version=blobs.get(listed.key)) if isinstance(listed, Item) else listed

    def check(self) -> None:
        # A server does not list commits.
        if not (self.newest_revision() or _COMMIT.fullmatch(self._ref)):
            raise unreadable(self.source, f"it has no branch or tag {self._ref or 'HEAD'}")

    def newest_revision(self) -> str:
        """What the branch points at now, without a clone. An empty repository has none."""
        seconds = min(3 * self._options.timeout, self._options.clone_timeout)
        self._options = self._options.model_copy(update={"clone_timeout": seconds})
        try:
            listed = self._git("ls-remote", "--", self._remote, self._ref or "HEAD")
        except (TransientError, ItemError) as error:
            raise unreadable(self.source, str(error)) from None
        return listed.partition("\t")[0]

    def fetch_key(self, key: str) -> str:
        return f"{self._remote}#{self._revision}:{quote(key)}"

    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        # A worker elsewhere must read the commit that was listed, even if the branch has moved since.
        self._check_out(work.fetch_key.rpartition("#")[2].partition(":")[0])
        return super().fetch(work)

    def repository(self) -> str | None:
        return None if self._remote.startswith("file:") else repository_name(self._remote)

    def details(self) -> dict[str, Any]:
        return {"revision": self._revision} | ({"ref": self._ref} if self._ref else {})

    def close(self) -> None:
        self._folder.cleanup()

    def _check_out(self, ref: str) -> None:
        with self._lock:
            if self._revision:
                return
            self._git("init", "--quiet", "--template=")
            (self.root / ".git/info").mkdir(exist_ok=True)
            (self.root / ".git/info/attributes").write_text(_PLAIN_FILES)
            self._git("fetch", "--quiet", "--depth=1", "--no-tags", "--", self._remote, ref)
            self._git("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")
            self._revision = self._git("rev-parse", "HEAD").strip()

    def _git(self, *arguments: str) -> str:
        config = [
            f"core.hooksPath={os.devnull}",
            "core.fsmonitor=false",
            "maintenance.auto=false",
            "submodule.recurse=false",
            "http.lowSpeedLimit=1",
            f"http.lowSpeedTime={max(1, round(self._options.timeout))}",
        ]
        variables = git_variables()
        variables["GIT_TERMINAL_PROMPT"] = "0"
        secret = self._secret() if arguments[0] in ("fetch", "ls-remote") else ""
        if secret:
            url, hosting = urlsplit(self._remote), self._options.hosting
            # Only this host gets the secret, even after a redirect, and the user's helpers cannot store it.
            origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
            config += ["credential.helper=", f"credential.{origin}.helper={_HELPER}"]
            variables["KGRAPH_GIT_USER"] = url.username or (GIT_USERS[hosting] if hosting else "git")
            variables["KGRAPH_GIT_SECRET"] = secret
        argv = ["git", *(part for setting in config for part in ("-c", setting)), *arguments]
        try:
            done = run_program(argv, self._options.clone_timeout, self.root, variables)
        except subprocess.TimeoutExpired:
            seconds = self._options.clone_timeout
            raise TransientError(f"git did not finish within clone_timeout ({seconds:g}s)") from None
        if done.returncode:
            raise TransientError(mask(git_complaint(done), [secret]))
        return done.stdout

    def _secret(self) -> str:
        if self.source.credential or not self._options.hosting:
            return self._secrets.get(self.source.credential)
        return token_in_variables(self._options.hosting, urlsplit(self._remote).netloc)


CONNECTORS = [Git]
