"""The `[dagster]` table."""

import time
from importlib.util import find_spec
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
    if (len(text.split()) != 5 and not text.startswith("@")) or not _can_be_scheduled(text):
        raise ValueError('write it as a cron line of five fields that names a real time, like "0 * * * *"')
    return text


def _can_be_scheduled(cron: str) -> bool:
    """Ask Dagster, which alone runs the schedules. Without it they have no effect."""
    if not find_spec("dagster"):
        return True
    from dagster._utils.schedules import cron_string_iterator, is_valid_cron_string

    try:
        # A line such as "0 0 31 4 *" is well formed, and never comes.
        return is_valid_cron_string(cron) and bool(next(cron_string_iterator(time.time(), cron, "UTC")))
    except ValueError:
        return False


# The defaults are not validated, since importing Dagster takes a second.
Cron = Annotated[str, AfterValidator(_is_cron), Field(validate_default=False)]


class DagsterSettings(Section):
    table: ClassVar[str] = "dagster"

    host: str = Field(default="127.0.0.1", description="The address that the UI listens on. Also `--host`.")
    port: int = Field(default=3000, ge=1, le=65_535, description="The UI's port. Also `--port`.")
    allow_anonymous: bool = Field(
        default=False,
        description="Listen beyond loopback, though Dagster has no login. Also `--allow-anonymous`.",
    )
    postgres_url: Annotated[SecretStr, _starts_with("postgresql://")] | None = Field(
        default=None,
        description="Keeps Dagster's runs in PostgreSQL instead of SQLite. It is written to no file.",
    )
    instance: dict[str, Any] = Field(
        default={},
        description="Top-level keys of `dagster.yaml`, which replace kgraph's. "
        "The file itself is rewritten at each start.",
    )
    flink_ui_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = Field(
        default=None, description="Where your browser finds Flink, if not at `flink.url`."
    )

    timezone: ZoneInfo = Field(default=ZoneInfo("UTC"), description="The time zone of the schedules.")
    registry_schedule: Cron = Field(
        default="*/5 * * * *", description="When to look for a change of the registry, as a cron line."
    )
    crawl_schedule: Cron = Field(default="0 * * * *", description="When to crawl each of `crawl.sources`.")
    pull_schedule: Cron = Field(default="15 * * * *", description="When to pull from each of `pull.sources`.")
    drift_schedule: Cron = Field(
        default="30 * * * *", description="When to write the drift report, if there are `crawl.sources`."
    )
    auto_deploy: bool = Field(
        default=True, description="Roll out a compatible change of the registry without being asked."
    )
    start_job: bool = Field(
        default=False, description="Let the schedule also start a job that has never been deployed."
    )

    poll_interval: Seconds = Field(
        default=30, ge=1, description="How often each sensor polls. Dagster polls at most every five seconds."
    )
    heartbeat: PositiveSeconds = Field(
        default=900, description="How often a sensor records a result that has not changed."
    )
    max_unanswered: PositiveSeconds = Field(
        default=300,
        description="How long the job, the indexer or the evidence may be impossible to check "
        "before the check turns red.",
    )
    max_indexer_delay: PositiveSeconds = Field(
        default=300, description="How long the indexer may stay behind before its check turns red."
    )
    dead_letter_window: PositiveSeconds = Field(
        default=3_600, description="How long a dead letter counts as new."
    )
    recovery_backoff: PositiveSeconds = Field(
        default=60, description="The wait after the first attempt to recover the job. It doubles each time."
    )
    recovery_attempts: NonNegativeInt = Field(
        default=5, description="How often to try to recover a job that has ended. `0` turns recovery off."
    )
    webhook_url: Annotated[SecretStr, _starts_with("https://", "http://")] | None = Field(
        default=None,
        description="Gets one POST when a sensor's check turns red, and one when it is green again.",
    )
