"""The explorer, on its own."""

import click

from kgraph_platform.cli.asking import unix_ms
from kgraph_platform.cli.listening import allow_anonymous_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.progress import stop_on_signal


@click.command()
@click.option("--host", help="The address to listen on. [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), metavar="PORT", help="[default: 8470]")
@click.option(
    "--at",
    callback=unix_ms,
    metavar="TIME",
    help="Open on the graph as it was then: like 2h, or an ISO 8601 time.",
)
@allow_anonymous_option("token")
def ui(host: str | None, port: int | None, at: int | None, allow_anonymous: bool) -> None:
    """Serve the explorer, a map of the graph for the browser, until stopped."""
    stop = stop_on_signal()
    from kgraph_platform.cli.monitored import monitored
    from kgraph_platform.explorer.server import serving_explorer
    from kgraph_platform.monitoring.parts import explorer_status

    settings = loaded_settings()
    with (
        monitored("explorer", settings) as started,
        serving_explorer(settings, host, port, allow_anonymous=allow_anonymous, at_unix_ms=at) as url,
    ):
        started(explorer_status(settings), f"The explorer is at {url}")
        stop.wait()


COMMANDS = {"Ask": [ui]}
