"""A chart or overlay with every file that it needs, as one document."""

import os
import resource
import shutil
import subprocess
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from kgraph_platform.crawler.formats import CannotRead, ParseError, key_from
from kgraph_platform.regexes import regex

HELM = "application/vnd.kgraph.helm-chart"
KUSTOMIZE = "application/vnd.kgraph.kustomization"
TERRAFORM = "application/x-terraform"
CHART_FILE = "Chart.yaml"
KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
PROGRAMS = {HELM: "helm", KUSTOMIZE: "kustomize"}

_NOT_INSTALLED = "not rendered, since {} is not installed"
_SECONDS = 30
_PLACE = regex(r"[\w./-]+\.(?:ya?ml|tpl|txt):\d+|(?<=YAML parse error on )[\w./-]+")


class Bundle(msgspec.Struct):
    files: dict[str, bytes]
    """By key."""
    namespace: str | None = None
    is_installed: bool = False
    """Terraform may install the chart, and then gives it the values that it lacks."""

    @classmethod
    def decode(cls, data: bytes) -> "Bundle":
        return msgspec.msgpack.decode(data, type=cls)


class RenderingError(ParseError):
    def __init__(self, command: str, output: str) -> None:
        # The program's own message may quote a secret.
        place = _PLACE.search(output)
        where = f" at {place[0]}" if place else ""
        super().__init__(f"it could not be rendered{where}; `{command}` says why")
        self.output = output


def program(name: str) -> str:
    if path := shutil.which(name):
        return str(Path(path).absolute())
    raise CannotRead(_NOT_INSTALLED.format(name))


def missing_programs(reasons: Collection[str | None]) -> list[str]:
    """Those for whose lack a ledger with these reasons has a chart or overlay unread."""
    return [name for name in PROGRAMS.values() if _NOT_INSTALLED.format(name) in reasons]


@contextmanager
def copied(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder with these files alone, so that no link or path leads to any other file."""
    with TemporaryDirectory(prefix="kgraph-render-") as folder:
        root = Path(folder, "source")
        for key, content in files.items():
            if key_from(".", key) == key:
                (root / key).parent.mkdir(parents=True, exist_ok=True)
                (root / key).write_bytes(content)
        yield root


def run(argv: list[str], root: Path, shown: str) -> str:
    """With an empty home and PATH, the program finds no plug-in, git, cluster or credential."""
    home = root.with_name("home")
    home.mkdir(exist_ok=True)
    try:
        done = subprocess.run(
            argv,
            cwd=root,
            env={"HOME": str(home), "PATH": str(home), "KUBECONFIG": os.devnull},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
            # Ends an endless template even if this process is killed first.
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (2 * _SECONDS, 2 * _SECONDS)),
        )
    except subprocess.TimeoutExpired:
        raise ParseError(f"it was not rendered within {_SECONDS}s") from None
    if done.returncode:
        raise RenderingError(shown, done.stderr.replace(f"{root}/", ""))
    return done.stdout
