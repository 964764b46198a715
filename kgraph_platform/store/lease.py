"""Leases, by compare-and-swap on a record. Clocks must agree to well within a lease's term."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from kgraph_platform.errors import KgraphError
from kgraph_platform.store.base import GraphStore, Record, StoreUnavailableError, now_ms

LEASE_RECORDS = "lease"
DEFAULT_TERM_SECONDS = 30


class LeaseHeldError(KgraphError):
    def __init__(self, name: str, holder: str | None) -> None:
        super().__init__(
            f"The lease '{name}' is held by {holder or 'another process'}. Try again when it has finished."
        )


class LeaseLostError(KgraphError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The lease '{name}' could not be renewed, so another process may hold it now.")


class Lease:
    def __init__(self, store: GraphStore, name: str, term_seconds: float = DEFAULT_TERM_SECONDS) -> None:
        self._store = store
        self._name = name
        self._term_ms = round(term_seconds * 1000)
        self._token = uuid.uuid4().hex
        self._expires_ms = 0
        self._was_away = False
        self.tenure = 0
        """This grows whenever the lease is taken anew, after which another process may have held it."""

    def acquire(self) -> bool:
        """Take or renew the lease. While most of the term is left, this does not touch the store."""
        now = now_ms()
        if self._expires_ms - now > self._term_ms * 2 // 3:
            return True
        current = self._store.record(LEASE_RECORDS, self._name)
        is_mine = current is not None and current["token"] == self._token
        mine = {
            "token": self._token,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "pid_space": _pid_space(),
            "expires_at_unix_ms": now + self._term_ms,
        }
        # A swap may take effect and still raise. The next call then finds the lease already its own.
        self._was_away |= not is_mine
        is_free = is_mine or not _is_in_force(current)
        if not (is_free and self._store.swap_record(LEASE_RECORDS, self._name, current, mine)):
            self._expires_ms = 0
            return False
        self._expires_ms = now + self._term_ms
        self.tenure += self._was_away
        self._was_away = False
        return True

    @property
    def is_held(self) -> bool:
        return now_ms() < self._expires_ms

    def check(self) -> None:
        if not self.is_held:
            raise LeaseLostError(self._name)

    def release(self) -> None:
        self._expires_ms = 0
        # If the store is down, the lease runs out by itself.
        with suppress(StoreUnavailableError):
            current = self._store.record(LEASE_RECORDS, self._name)
            if current and current["token"] == self._token:
                self._store.swap_record(LEASE_RECORDS, self._name, current, None)


def holder_of(store: GraphStore, name: str) -> str | None:
    current = store.record(LEASE_RECORDS, name)
    return f"process {current['pid']} on {current['host']}" if current and _is_in_force(current) else None


@contextmanager
def holding(
    open_store: Callable[[], GraphStore],
    name: str,
    wait_seconds: float = 0,
    term_seconds: float = DEFAULT_TERM_SECONDS,
) -> Iterator[Lease]:
    """Hold the lease for as long as the block takes. A thread renews it, over its own connection."""
    with open_store() as store:
        lease = Lease(store, name, term_seconds)
        deadline = time.monotonic() + wait_seconds
        while not lease.acquire():
            if time.monotonic() >= deadline:
                raise LeaseHeldError(name, holder_of(store, name))
            time.sleep(0.2)
        finished = threading.Event()
        renewer = threading.Thread(target=_renew, args=(lease, finished, term_seconds / 6), daemon=True)
        renewer.start()
        try:
            yield lease
        finally:
            finished.set()
            renewer.join()
            lease.release()


def _renew(lease: Lease, finished: threading.Event, every_seconds: float) -> None:
    while not finished.wait(every_seconds):
        with suppress(StoreUnavailableError):
            if not lease.acquire():
                return
        if lease.tenure > 1:
            lease.release()
            return


def _is_in_force(lease: Record | None) -> bool:
    """Return whether the lease still holds. It does not if its holder was on this machine and has died."""
    if lease is None or lease["expires_at_unix_ms"] <= now_ms():
        return False
    if (lease["host"], lease["pid_space"]) != (socket.gethostname(), _pid_space()):
        return True
    try:
        return psutil.Process(lease["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def _pid_space() -> int:
    """Identify the PID namespace, since containers may share a host name but not their processes."""
    namespace = Path("/proc/self/ns/pid")
    return namespace.stat().st_ino if namespace.exists() else 0
