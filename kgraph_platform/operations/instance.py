"""A Dagster instance in the data folder, and the commands that run on it."""

import sys
from pathlib import Path
from typing import Any, Literal

import yaml

from kgraph_platform.errors import require_extra
from kgraph_platform.operations.faulty_settings import dagster_options
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.processes.monitoring_settings import MonitoringSettings
from kgraph_platform.settings import Settings

Role = Literal["webserver", "daemon"]

LOCATION = {"module_name": "dagster_project.definitions", "location_name": "kgraph"}
WEBHOOK_VARIABLE = "KGRAPH_DAGSTER_STARTUP_WEBHOOK_URL"

_POSTGRES_VARIABLE = "KGRAPH_DAGSTER_STORAGE_URL"
_NOTICE = (
    "# Written by `kgraph dagster` at each start. Put changes under [dagster.instance] in kgraph.toml.\n"
)
_TICK_DAYS = {"skipped": 1, "success": 30, "failure": 30}


def instance_folder(settings: Settings) -> Path:
    return settings.home / "dagster"


def with_driver(postgres_url: str) -> str:
    """Name psycopg2, which Dagster needs and SQLAlchemy no longer uses by default."""
    return postgres_url.replace("postgresql:", "postgresql+psycopg2:", 1)


def instance_variables(settings: Settings) -> dict[str, str]:
    options = dagster_options(settings)
    variables = {"DAGSTER_HOME": str(instance_folder(settings)), "DAGSTER_DISABLE_TELEMETRY": "1"}
    # With these two, Dagster can still send an alert when kgraph.toml has become unreadable.
    variables["KGRAPH_HOME"] = str(settings.home)
    if options.webhook_url:
        variables[WEBHOOK_VARIABLE] = options.webhook_url.get_secret_value()
    if url := options.postgres_url:
        require_extra("dagster-postgres", "dagster_postgres")
        variables[_POSTGRES_VARIABLE] = with_driver(url.get_secret_value())
    return variables


def prepare_instance(settings: Settings) -> dict[str, str]:
    """Write the instance's files, and return the variables that Dagster's processes need."""
    options, folder = dagster_options(settings), instance_folder(settings)
    variables = instance_variables(settings)
    folder.mkdir(parents=True, exist_ok=True)
    workspace = {"load_from": [{"python_module": LOCATION | {"working_directory": str(folder)}}]}
    for name, content in (("dagster.yaml", _instance_config(options)), ("workspace.yaml", workspace)):
        (folder / name).write_text(_NOTICE + yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    return variables


def _instance_config(options: DagsterSettings) -> dict[str, Any]:
    config: dict[str, Any] = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {
            "pools": {"granularity": "run", "default_limit": 1},
            "runs": {"max_concurrent_runs": 4},
        },
        # Retry, so that a code server that is busy or reloading does not fail a run.
        "run_queue": {"max_user_code_failure_retries": 3, "user_code_failure_retry_delay": 10},
        # Without monitoring, a run that was killed would keep its pool for ever.
        "run_launcher": {"module": "dagster_project.launcher", "class": "MonitoredRunLauncher"},
        "run_monitoring": {
            "enabled": True,
            "poll_interval_seconds": 15,
            "max_runtime_seconds": 7_200,
            "free_slots_after_run_end_seconds": 60,
        },
        "retention": {kind: {"purge_after_days": dict(_TICK_DAYS)} for kind in ("sensor", "schedule")},
        # A sensor that waits for a part that is down must not hold the others up.
        "sensors": {"use_threads": True, "num_workers": 4},
    }
    if options.postgres_url:
        config["storage"] = {"postgres": {"postgres_url": {"env": _POSTGRES_VARIABLE}}}
    return config | options.instance


def command_line(settings: Settings, host: str, port: int, only: Role | None = None) -> list[str]:
    common = ["--workspace", str(instance_folder(settings) / "workspace.yaml")]
    if settings.section(MonitoringSettings).log_format == "json":
        common += ["--log-format", "json"]
    listen = ["--host", host, "--port", str(port)]
    match only:
        case "webserver":
            return _python("dagster_webserver", *common, *listen)
        case "daemon":
            return _python("dagster._daemon", "run", *common)
    return _python("dagster", "dev", *common, *listen)


def liveness_command_line() -> list[str]:
    return _python("dagster._daemon", "liveness-check")


def _python(module: str, *arguments: str) -> list[str]:
    # `dagster dev` warns that `dg`, a package that kgraph does not need, supersedes it.
    return [sys.executable, "-P", "-W", "ignore", "-m", module, *arguments]
