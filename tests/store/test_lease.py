import subprocess
import sys
import time

import pytest

from kgraph_platform.store import lease as leases
from kgraph_platform.store.base import StoreUnavailableError
from kgraph_platform.store.lease import Lease, LeaseHeldError, LeaseLostError, holder_of, holding


def test_a_lease_has_one_holder_until_it_is_released_or_runs_out(store, monkeypatch):
    now = [0]
    monkeypatch.setattr(leases, "now_ms", lambda: now[0])
    first, second = Lease(store, "deploy", 30), Lease(store, "deploy", 30)
    assert first.acquire() and not second.acquire() and Lease(store, "other").acquire()
    now[0] = 20_000
    assert first.acquire()
    now[0] = 40_000
    assert not second.acquire()
    now[0] = 50_000
    assert second.acquire() and not first.acquire()
    with pytest.raises(LeaseLostError):
        first.check()
    first.release()
    assert holder_of(store, "deploy")
    second.release()
    assert first.acquire() and first.tenure == 2


def test_a_lease_taken_without_a_reply_still_starts_a_new_tenure(store, monkeypatch):
    lease, swap = Lease(store, "deploy"), store.swap_record

    def swap_and_time_out(*arguments):
        swap(*arguments)
        raise StoreUnavailableError("timed out")

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(store, "swap_record", swap_and_time_out)
        lease.acquire()
    assert lease.acquire() and lease.tenure == 1


@pytest.mark.parametrize(("elsewhere", "is_free"), [({}, True), ({"host": "other"}, False)])
def test_a_dead_holder_is_known_only_on_its_own_machine(store, elsewhere, is_free):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    Lease(store, "deploy").acquire()
    store.put_record("lease", "deploy", store.record("lease", "deploy") | {"pid": ended.pid} | elsewhere)
    assert Lease(store, "deploy").acquire() == is_free


@pytest.mark.slow
def test_holding_renews_past_the_term_and_names_the_holder(store, connect):
    with holding(connect, "deploy", term_seconds=2) as lease:
        time.sleep(2.2)
        lease.check()
        with pytest.raises(LeaseHeldError, match=r"held by process \d+ on"), holding(connect, "deploy"):
            pass
    assert holder_of(store, "deploy") is None
