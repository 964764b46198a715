"""`kgraph dagster`, and Dagster's own command on the repository's workspace."""

import logging
import os
import signal
import socket
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from kgraph_platform.operations.instance import prepare_instance
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph, wait_for
from tests.support.dagster import serving, stopping
from tests.support.databases import Postgres
from tests.support.doctor import well_checks
from tests.support.needs import need_module
from tests.support.processes import Child

need_module("dagster_webserver", "dagster")

ROOT = Path(__file__).parents[2]
PASSWORD = "s3cret"


@pytest.fixture
def postgres():
    need_module("dagster_postgres", "dagster-postgres")
    with closing(Postgres()) as server:
        server.run(f"CREATE USER dagster PASSWORD '{PASSWORD}'; CREATE DATABASE dagster OWNER dagster")
        yield f"postgresql://dagster:{PASSWORD}@127.0.0.1:{server.port}/dagster"


@pytest.mark.slow
def test_the_instance_is_ready_to_use(tmp_path):
    import dagster as dg

    own = {"dagster": {"instance": {"nux": {"enabled": True}}}}
    variables = prepare_instance(Settings(tmp_path, tables=own))
    with dg.DagsterInstance.from_config(variables["DAGSTER_HOME"]) as instance:
        assert not instance.telemetry_enabled
        assert instance.run_monitoring_enabled
        assert instance.get_concurrency_config().pool_config.default_pool_limit == 1
        assert instance.get_settings("retention")["sensor"]["purge_after_days"]["skipped"] == 1
        assert instance.nux_enabled


@pytest.mark.slow
def test_a_run_whose_process_has_gone_is_failed(tmp_path):
    import dagster as dg
    from dagster._core.events import EngineEventData
    from dagster._daemon.monitoring.run_monitoring import monitor_started_run

    def status_after_monitoring(run):
        monitor_started_run(instance, None, instance.get_run_record_by_id(run.run_id), logging.getLogger())
        return instance.get_run_by_id(run.run_id).status.value

    home = prepare_instance(Settings(tmp_path))["DAGSTER_HOME"]
    with dg.DagsterInstance.from_config(home) as instance, Child(["sleep", "600"]) as process:
        run = instance.add_run(dg.DagsterRun("deploy", status=dg.DagsterRunStatus.STARTED))
        instance.report_engine_event("Started.", run, EngineEventData.in_process(process.pid))
        assert status_after_monitoring(run) == "STARTED"
        process.kill_tree()
        assert status_after_monitoring(run) == "FAILURE"
        assert "launch `deploy` again" in instance.all_logs(run.run_id)[-1].dagster_event.message


def test_a_port_in_use_is_named(kgraph):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in kgraph("dagster", "--port", port, exit_code=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('registry_schedule = "5m"', "dagster.registry_schedule: write it as a cron line"),
        ('crawl_schedule = "61 * * * *"', "dagster.crawl_schedule: write it as a cron line"),
        ('[backup]\nschedule = "0 0 31 4 *"', "backup.schedule: write it as a cron line"),
        ('hartbeat = "1m"', "did you mean 'heartbeat'?"),
        ('timezone = "Mars/Olympus"', "dagster.timezone: "),
        (f'webhook_url = "hooks.example/{PASSWORD}"', "dagster.webhook_url: it must start with"),
        (
            f'postgres_url = "mysql://a:{PASSWORD}@db"',
            "dagster.postgres_url: it must start with",
        ),
    ],
)
def test_a_bad_setting_is_named_before_anything_starts(kgraph, tmp_path, line, message):
    (tmp_path / "kgraph.toml").write_text(f"[dagster]\n{line}\n")
    stderr = kgraph("dagster", exit_code=1).stderr
    assert message in stderr.replace("Value error, ", "") and PASSWORD not in stderr


@pytest.mark.slow
def test_stock_dagster_dev_loads_the_workspace(tmp_path):
    variables = {"KGRAPH_HOME": tmp_path / "home", "DAGSTER_HOME": tmp_path, "DAGSTER_DISABLE_TELEMETRY": "1"}

    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def start(port, **pipes):
        command = [sys.executable, "-m", "dagster", "dev", "--port", str(port)]
        return Child(command, cwd=ROOT, env=os.environ | variables, preexec_fn=heed_ctrl_c, **pipes)

    with serving(start, tmp_path / "log") as dagster:
        assert {"registry", "store_schema"} <= dagster.assets()


@pytest.mark.slow
def test_a_wheel_runs_the_webserver_and_the_daemon_apart_on_postgresql(tmp_path, postgres):
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "dagster_project/definitions.py" in wheel.namelist()
        wheel.extractall(tmp_path / "site")
    variables = {"KGRAPH_DAGSTER_POSTGRES_URL": postgres, "PYTHONPATH": str(tmp_path / "site")}
    variables["KGRAPH_MONITORING_LOG_FORMAT"] = "json"
    kgraph, log = Kgraph(tmp_path / "home", **variables), tmp_path / "log"

    def start(*arguments, **pipes):
        return kgraph.spawn("dagster", "--only", *arguments, cwd=tmp_path, **pipes)

    with (
        serving(lambda port, **pipes: start("webserver", "--port", port, **pipes), log) as dagster,
        log.open("ab") as output,
    ):
        assert start("daemon", "--check", stdout=output, stderr=output).wait() == 1
        with stopping(start("daemon", stdout=output, stderr=output)):
            dagster.run("deploy")
            assert dagster.check("store_schema", "matches_store").colour == "green"
            (tmp_path / "kgraph.toml").write_text("[dagster")
            assert start("daemon", "--check", stdout=output, stderr=output).wait() == 0
            (tmp_path / "kgraph.toml").unlink()
            kgraph.variables["KGRAPH_DAGSTER_PORT"] = dagster.url.rpartition(":")[2]
            wait_for(lambda: well_checks(kgraph) >= {"dagster", "dagster daemon", "dagster storage"})
    assert '"logger": "dagster.daemon' in log.read_text()
    written = [log, *(path for path in (kgraph.home / "dagster").rglob("*") if path.is_file())]
    assert not [path for path in written if path.suffix == ".db" or PASSWORD.encode() in path.read_bytes()]
