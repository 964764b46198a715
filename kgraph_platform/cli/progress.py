"""Progress on standard error, and stopping on a signal."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kgraph_platform.cli.output import note

_LOG_EVERY_SECONDS = 10


@contextmanager
def byte_progress(activity: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a progress bar on a terminal, and elsewhere print a line now and then."""
    if not sys.stderr.isatty():
        yield _logged_progress(activity, total)
        return
    from rich import console, progress

    columns = (activity, progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(activity, total=total)
        yield lambda size: bar.advance(task, size)


def _logged_progress(activity: str, total: int | None) -> Callable[[int], None]:
    done, logged_at = 0, time.monotonic()

    def advance(size: int) -> None:
        nonlocal done, logged_at
        done += size
        if time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at = time.monotonic()
            note(f"{activity}: {done / 1e6:,.0f}{f' of {total / 1e6:,.0f}' if total else ''} MB")

    return advance


def stop_on_signal() -> threading.Event:
    """Return an event that SIGTERM or Ctrl-C sets, so that a server can finish its work."""
    stop, numbers = threading.Event(), (signal.SIGTERM, signal.SIGINT)
    # Listen on a wake-up pipe. A handler would run only when the main thread wakes, and a signal that is
    # delivered to another thread does not wake it.
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in numbers:
        signal.signal(number, lambda *_: None)

    def listen() -> None:
        while os.read(signals, 1)[0] not in numbers:
            pass
        stop.set()

    threading.Thread(target=listen, name="signals", daemon=True).start()
    return stop
