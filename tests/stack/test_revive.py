"""Which failures the supervisor waits out when it brings the job back."""

import time

import pytest

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.rest import DriverBusyError, FlinkRefusedError, FlinkUnavailableError
from kgraph_platform.stack import revive
from kgraph_platform.store.base import StoreUnavailableError
from kgraph_platform.store.lease import LeaseHeldError


@pytest.fixture(autouse=True)
def _in_an_empty_folder_without_pauses(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.fixture
def revived_after(monkeypatch):
    """Gives whether the job came back, and how many of the failures were met."""

    def run(failures):
        left = list(failures)

        def recover(_):
            if left:
                raise left.pop(0)

        monkeypatch.setattr(revive.JobControl, "recover", recover)
        monkeypatch.setattr(revive, "supervised", lambda _: {"jobmanager": None})
        return revive.revive_job(), len(failures) - len(left)

    return run


def test_it_waits_for_what_is_down_or_busy(revived_after):
    away = [kind("away") for kind in (FlinkUnavailableError, StoreUnavailableError, DriverBusyError)]
    failures = [*away, LeaseHeldError("deploy", None)] * 10 + [FlinkRefusedError("not yet")] * 4
    assert revived_after(failures) == (True, 44)


@pytest.mark.parametrize(("kind", "attempts"), [(KgraphError, 1), (FlinkRefusedError, 5)])
def test_it_gives_up_on_a_refusal_and_says_what_to_do(revived_after, caplog, kind, attempts):
    assert revived_after([kind("The state is lost.")] * 50) == (False, attempts)
    assert "The state is lost.\nWhen that is put right, run `kgraph job deploy`." in caplog.text


def test_it_ends_when_its_stack_is_gone(caplog):
    assert not revive.revive_job()
    assert "Start it with `kgraph up`" in caplog.text


def test_it_gives_up_on_faulty_settings(tmp_path, caplog):
    (tmp_path / "kgraph.toml").write_text("[flnik]")
    assert not revive.revive_job()
    assert "did you mean 'flink'?" in caplog.text
