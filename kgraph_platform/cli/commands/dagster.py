"""`kgraph dagster`."""

from typing import Literal

import click

from kgraph_platform.cli.listening import allow_anonymous_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import note
from kgraph_platform.errors import KgraphError, require_extra


@click.command()
@click.option("--host", help="The address to listen on. [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65535), metavar="PORT", help="[default: 3000]")
@allow_anonymous_option("login")
@click.option(
    "--only", type=click.Choice(["webserver", "daemon"]), help="Run one of the two, as in a container."
)
@click.option("--check", is_flag=True, help="Start nothing, and exit 1 unless the daemon is alive.")
def dagster(
    host: str | None,
    port: int | None,
    allow_anonymous: bool,
    only: Literal["webserver", "daemon"] | None,
    check: bool,
) -> None:
    """Deploy, upgrade and watch kgraph from Dagster's UI, until stopped."""
    require_extra("dagster", "dagster_webserver")
    import os
    import signal

    from kgraph_platform.engines.profile import EMBEDDED, profile_of
    from kgraph_platform.operations import instance
    from kgraph_platform.operations.faulty_settings import readable_settings, settings_are_valid
    from kgraph_platform.operations.settings import DagsterSettings
    from kgraph_platform.ports import check_port
    from kgraph_platform.serving import require_loopback

    if check:
        # A faulty setting must not fail the probe, which would end the daemon that reports the fault.
        settings = readable_settings()
        is_prepared = (instance.instance_folder(settings) / "dagster.yaml").exists()
        variables = (instance.instance_variables if is_prepared else instance.prepare_instance)(settings)
        argv = instance.liveness_command_line()
        os.execve(argv[0], argv, os.environ | variables)
    settings = loaded_settings()
    if (valid := settings_are_valid(settings)).state != "ok":
        raise KgraphError(valid.detail)
    options = settings.section(DagsterSettings)
    host, port = host or options.host, port or options.port
    listens = only != "daemon"
    if listens and not (allow_anonymous or options.allow_anonymous):
        require_loopback(host, "stop the job and drop the graph", table=options.table)
    variables = os.environ | instance.prepare_instance(settings)
    argv = instance.command_line(settings, host, port, only)
    if listens:
        # Dagster would find the port taken only after it has started the daemon.
        check_port(host, port, "dagster.port")
        note(f"Dagster will serve the {profile_of(settings) or EMBEDDED} profile of {settings.home}.")
    # Dagster stops on SIGTERM by raising SIGINT, which a script's background job ignores by default.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(argv[0], argv, variables)


COMMANDS = {"Run and operate": [dagster]}
