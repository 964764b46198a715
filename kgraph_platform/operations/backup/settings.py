"""The `[backup]` table."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field, PositiveInt

from kgraph_platform.operations.settings import Cron
from kgraph_platform.settings import Section


class BackupSettings(Section):
    table: ClassVar[str] = "backup"

    folder: Path | None = Field(
        default=None,
        description="Where `kgraph backup` writes when you name no file. "
        "Setting it also turns on Dagster's backup schedule. Put it on another disk.",
    )
    keep: PositiveInt = Field(
        default=7,
        description="How many backups to keep in the folder. "
        "Only files named like `kgraph-20260101T021500Z.zip` are counted or removed.",
    )
    schedule: Cron = Field(
        default="15 2 * * *",
        description="When Dagster takes a backup, as a cron expression in `dagster.timezone`.",
    )
