"""Reading the logs of the parts that `kgraph up` started."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from kgraph_platform.processes.running import log_file


def logged_parts(home: Path) -> list[str]:
    return sorted(file.stem for file in (home / "logs").glob("*.log"))


def last_lines(home: Path, name: str, count: int) -> list[str]:
    if not log_file(home, name).exists():
        return []
    with log_file(home, name).open(encoding="utf-8", errors="replace") as log:
        return [line.rstrip() for line in deque(log, count)]


def follow(home: Path, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each new line with its part's name, for ever."""
    read_to = {name: log_file(home, name).stat().st_size for name in names}
    while True:
        for name in names:
            with log_file(home, name).open("rb") as log:
                was_emptied = log.seek(0, 2) < read_to[name]
                read_to[name] = log.seek(0 if was_emptied else read_to[name])
                for line in log:
                    if line.endswith(b"\n"):
                        read_to[name] += len(line)
                        yield name, line.decode(errors="replace").rstrip()
        time.sleep(0.25)
