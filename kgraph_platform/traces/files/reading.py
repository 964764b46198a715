"""What the readers share while one command reads its inputs."""

from kgraph_platform.traces.files.joining import HeldSpans
from kgraph_platform.traces.files.values import ValueReader


class Reading:
    def __init__(self) -> None:
        self.values = ValueReader()
        self.held = HeldSpans()
        self.notes: list[str] = []
        """What was left unread in the current file, each with its place."""

    def leave_unfinished(self, place: str) -> None:
        self.notes.append(f"{place} is unfinished, and is left for next time")

    def close(self) -> None:
        self.held.close()
