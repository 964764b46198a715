"""The `[dagster]` table."""

from typing import Annotated, Any, ClassVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, NonNegativeInt, SecretStr

from kgraph_platform.durations import PositiveSeconds, Seconds
from kgraph_platform.settings import Section


def _starts_with(*schemes: str) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(schemes):
            raise ValueError(f"it must start with {' or '.join(schemes)}")
        return url

    return AfterValidator(check)


def _is_cron(text: str) -> str:
    if len(text.split()) != 5 and not text.startswith("@"):
        raise ValueError('write it as a cron line of five fields, like "0 * * * *"')
    return text


Cron = Annotated[str, AfterValidator(_is_cron)]


class DagsterSettings(Section):
    table: ClassVar[str] = "dagster"

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535)] = 3000
    allow_anonymous: bool = False
    postgres_url: Annotated[SecretStr, _starts_with("postgresql://")] | None = None
    instance: dict[str, Any] = {}  # noqa: RUF012
    """Top-level keys of dagster.yaml, which override kgraph's."""
    flink_ui_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None

    timezone: ZoneInfo = ZoneInfo("UTC")
    registry_schedule: Cron = "*/5 * * * *"
    crawl_schedule: Cron = "0 * * * *"
    pull_schedule: Cron = "15 * * * *"
    drift_schedule: Cron = "30 * * * *"
    auto_deploy: bool = True
    start_job: bool = False
    """If this is set, the schedule also starts a job that has never been deployed."""

    poll_interval: Annotated[Seconds, Field(ge=1)] = 30
    heartbeat: PositiveSeconds = 900
    max_indexer_delay: PositiveSeconds = 300
    dead_letter_window: PositiveSeconds = 3_600
    recovery_backoff: PositiveSeconds = 60
    recovery_attempts: NonNegativeInt = 5
    webhook_url: Annotated[SecretStr, _starts_with("https://", "http://")] | None = None
