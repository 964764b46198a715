"""On a Python that Flink does not support, kgraph says so, and advises no install that cannot help."""

import sys
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from kgraph_platform import errors
from kgraph_platform.operations.doctor.machine import _prerequisites
from kgraph_platform.settings import Settings
from tests.installation.platforms import PYTHONS, ROOT

REASON = "Flink 2.2 runs on Python 3.11 and 3.12, and this is 3.14."


def pretend(monkeypatch, python):
    monkeypatch.setattr(errors, "sys", SimpleNamespace(version_info=tuple(map(int, python.split(".")))))


@pytest.mark.parametrize("python", PYTHONS)
def test_the_reason_is_given_where_the_extra_leaves_flink_out(monkeypatch, python):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    flink = next(each for each in map(Requirement, extras["streaming"]) if each.name == "apache-flink")
    pretend(monkeypatch, python)
    assert flink.marker.evaluate({"python_version": python}) == (errors.why_unavailable("pyflink") is None)


@pytest.fixture
def without_flink(monkeypatch):
    pretend(monkeypatch, "3.14")
    monkeypatch.setitem(sys.modules, "pyflink", None)


def test_up_says_why(kgraph, without_flink):
    assert REASON in kgraph("up", exit_code=1).stderr


def test_doctor_says_why(tmp_path, without_flink):
    [finding] = _prerequisites(Settings(tmp_path))
    assert finding.state == "ok"
    assert REASON in finding.detail
