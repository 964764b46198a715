"""Makes Python's cycle collector run less often.

Elements are many small objects without cycles. Scanning them at the usual rate costs up to a third.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_garbage_rarely() -> None:
    """Call this at the start of one of kgraph's own processes."""
    # A short command makes fewer objects than this, most of them by importing, and so never scans them.
    gc.set_threshold(200_000)
    # The interpreter would otherwise scan all that is left once more before it ends.
    atexit.register(gc.freeze)


@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Pause the collector during bounded work that holds many elements at once."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
