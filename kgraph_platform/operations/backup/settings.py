"""The `[backup]` table."""

from pathlib import Path
from typing import ClassVar

from pydantic import PositiveInt

from kgraph_platform.operations.settings import Cron
from kgraph_platform.settings import Section


class BackupSettings(Section):
    table: ClassVar[str] = "backup"

    folder: Path | None = None
    """Dagster schedules backups only if this is set."""
    keep: PositiveInt = 7
    schedule: Cron = "15 2 * * *"
