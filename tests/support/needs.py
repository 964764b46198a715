"""Components that a test needs. In CI a missing one fails; elsewhere the test is skipped."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from kgraph_platform.errors import KgraphError, why_unavailable
from kgraph_platform.processes.jvm import find_java


def needs(ask, *arguments):
    """Marks a test, so that `ask(*arguments)` is called before any of its fixtures starts a server."""
    return pytest.mark.needs.with_args(ask, *arguments)


def need(present, remedy):
    if not present:
        if os.environ.get("CI"):
            pytest.fail(f"Missing in CI: {remedy}", pytrace=False)
        pytest.skip(remedy, allow_module_level=True)


def need_program(name, package):
    need(path := shutil.which(name), f"install {package}")
    return path


def need_java():
    """The JDK that kgraph itself would use."""
    try:
        return find_java()
    except KgraphError:
        need(False, "install a JDK 17 and Maven")


def need_maven():
    need_java()
    need_program("mvn", "a JDK 17 and Maven")


def need_module(name, extra):
    need(find_spec(name), why_unavailable(name) or f"pip install '.[{extra}]'")


def need_data(relative):
    """A path in the folder of public recordings and manifests."""
    root = os.environ.get("KGRAPH_TEST_DATA")
    if not root:
        pytest.skip("set KGRAPH_TEST_DATA to the folder of public recordings (see docs/contributing.md)")
    need(Path(root, relative).exists(), f"{relative} is not in KGRAPH_TEST_DATA ({root})")
    return Path(root, relative).resolve()


def need_checkouts():
    """The folder for checkouts of the labelled repositories."""
    if not (folder := os.environ.get("KGRAPH_TEST_CHECKOUTS")):
        pytest.skip("set KGRAPH_TEST_CHECKOUTS to a folder for the repositories (see docs/contributing.md)")
    return Path(folder).absolute()
