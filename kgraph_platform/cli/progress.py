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


@contextmanager
def text_progress(activity: str) -> Iterator[Callable[[str], None]]:
    """Show the newest text beside a spinner on a terminal, and elsewhere print it now and then."""
    if not sys.stderr.isatty():
        yield _occasionally(lambda text: note(f"{activity}: {text}"))
        return
    from rich import console, text

    with console.Console(stderr=True).status(text.Text(activity)) as status:
        yield lambda latest: status.update(text.Text(f"{activity}: {latest}"))


def _occasionally(show: Callable[[str], None]) -> Callable[[str], None]:
    shown_at = time.monotonic()

    def offer(text: str) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= _LOG_EVERY_SECONDS:
            shown_at = time.monotonic()
            show(text)

    return offer


def _logged_progress(activity: str, total: int | None) -> Callable[[int], None]:
    done, offer = 0, _occasionally(note)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        offer(f"{activity}: {done / 1e6:,.0f}{f' of {total / 1e6:,.0f}' if total else ''} MB")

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
