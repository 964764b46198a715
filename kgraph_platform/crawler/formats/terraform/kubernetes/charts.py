"""The source's own charts that Terraform installs: which files they need, and what Helm makes of them."""

import re
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

from kgraph_platform.crawler.formats import Document, NothingToRead, ParseError, decoded, folder_of, key_from
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.formats.helm.chart import Chart, files_of
from kgraph_platform.crawler.formats.helm.installs import Request
from kgraph_platform.crawler.formats.helm.rendering import Renderer
from kgraph_platform.crawler.formats.kubernetes.bundle import CHART_FILE, HELM, PROGRAMS, Bundle, copied
from kgraph_platform.crawler.formats.kubernetes.charts import is_generic
from kgraph_platform.crawler.formats.kubernetes.gitops.installs import Install
from kgraph_platform.crawler.formats.kubernetes.rendered import Manifests
from kgraph_platform.crawler.formats.terraform.roots import MODULE_ENDINGS, VARIABLE_ENDINGS, is_not_cached
from kgraph_platform.regexes import regex

RELEASE = "helm_release"

_MAX_CHARTS = 100
_MAX_PATTERNS = 200
_MAX_RELEASES = 100
_INTERPOLATION = regex(r"\$\{[^{}\n]*\}|%s")
_PATH = regex(r'"([\w./*-]{1,400})"')
_START = regex(r"(?:(?:\.\.?|\*)(?:/|$))*")


def _chart_folders(tree: Tree) -> list[str]:
    return sorted(folder_of(key) for key in tree.keys if key.rpartition("/")[2] == CHART_FILE)


def chart_files(keys: Iterable[str], tree: Tree) -> set[str]:
    """Those of the charts that a root module with these files may install."""
    # With Helm's arrival the files change, and so the module is read again.
    folders = _charts_named(keys, tree)[:_MAX_CHARTS] if shutil.which(PROGRAMS[HELM]) else []
    return {file for folder in folders for file in files_of(_head(folder), tree.keys, tree.read)}


def installed_charts(tree: Tree) -> list[str]:
    """The folders of those that any root module may install."""
    return _charts_named(filter(is_not_cached, tree.keys), tree)


def _charts_named(keys: Iterable[str], tree: Tree) -> list[str]:
    """The folders whose paths may be spelled in these files. Only evaluating them can tell."""
    charts = tree.once(_chart_folders)
    own = (key for key in keys if charts and key.endswith(MODULE_ENDINGS + VARIABLE_ENDINGS))
    texts = {key: decoded(tree.read(key)) for key in own}
    if not any(RELEASE in text for text in texts.values()):
        return []
    paths = {
        (key, path) for key, text in texts.items() for path in _PATH.findall(_INTERPOLATION.sub("*", text))
    }
    near = {
        key_from(folder_of(key), re.sub(r"^\*", ".", path)) or "" for key, path in paths if path[0] in ".*"
    }
    # A path may start from the root module or from a variable, so its end has to tell.
    ends = near | {_START.sub("", path.rstrip("/"), count=1) for _, path in paths}
    patterns = sorted(end for end in ends if "*" in end and ("/" in end or end in near))[:_MAX_PATTERNS]
    return [folder for folder in charts if _ends_so(folder, ends, patterns)]


def _ends_so(folder: str, ends: Collection[str], patterns: Collection[str]) -> bool:
    parts = folder.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return any(tail in ends or any(fnmatchcase(tail, pattern) for pattern in patterns) for tail in tails)


def _head(folder: str) -> str:
    return f"{folder}/{CHART_FILE}".removeprefix("./")


class Charts:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._left = _MAX_RELEASES

    def rendered(self, install: Install, names: Iterable[str], file: str) -> Manifests | None:
        """`names` are those of all the chart's releases. `None` if it is not here, or does not render."""
        if not install.path or _head(install.path) not in self._document.files:
            return None
        self._left -= 1
        with suppress(ParseError, NothingToRead):
            if self._left >= 0:
                return self._render(install, names, file)
        self._document.notes.append(f"{install.path} is not rendered with the values of {install.name}")
        return None

    def _render(self, install: Install, names: Iterable[str], file: str) -> Manifests:
        bundle = Bundle(self._document.files)
        chart = Chart(_head(install.path), bundle.files)
        with copied(chart.files) as root:
            renderer = Renderer(chart, bundle, self._document, root, is_generic(chart.name, names))
            manifests = renderer.render([], Request(install, [(file, install.values)]))
        for body in (body for _, manifest in manifests for body in manifest.objects()):
            body.namespace = body.namespace or install.namespace
        return manifests
