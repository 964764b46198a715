"""One run of a pull: what it is asked to read, and what it has counted and missed."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kgraph_platform.model.tally import Tally


@dataclass
class Run:
    from_ms: int
    until_ms: int
    limit: int
    page_size: int
    on_progress: Callable[[str], None]
    tally: Tally = field(default_factory=Tally)
    is_complete: bool = True
    metrics: dict[str, int] = field(default_factory=dict)
    """How many edges each kind of metric gave."""

    def missed(self, counter: str, message: str) -> None:
        """Record that the back end holds something in the window that was not read."""
        self.is_complete = False
        self.tally.warn(counter, "", message)
