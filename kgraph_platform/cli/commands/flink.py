"""`kgraph flink jobmanager`, `taskmanager` and `prepare`."""

import os

import click

from kgraph_platform.cli.listening import allow_anonymous_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import note

_host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
_advertise_option = click.option(
    "--advertise",
    metavar="HOST",
    help="Where Flink's other processes reach this one. [default: --host, or this machine's address]",
)


@click.group()
def flink() -> None:
    """Run one of Flink's processes, as in a container."""


@flink.command()
@_host_option
@_advertise_option
@allow_anonymous_option("login")
def jobmanager(host: str, advertise: str | None, allow_anonymous: bool) -> None:
    """Run a JobManager that can take kgraph's job, until stopped.

    Flink has no login. Whoever reaches its ports can run any code on the cluster.
    """
    _exec_node("jobmanager", host, allow_anonymous, advertise)


@flink.command()
@_host_option
@_advertise_option
@click.option(
    "--jobmanager",
    "leader",
    metavar="HOST[:PORT]",
    default="127.0.0.1",
    show_default=True,
    help="The host that the JobManager advertises, and its RPC port.",
)
@allow_anonymous_option("login")
def taskmanager(host: str, advertise: str | None, leader: str, allow_anonymous: bool) -> None:
    """Run a TaskManager, until stopped."""
    _exec_node("taskmanager", host, allow_anonymous, advertise, leader)


@flink.command()
def prepare() -> None:
    """Only fetch and build the jars, as for an image."""
    from kgraph_platform.flink.cluster import own_jar
    from kgraph_platform.flink.node import fetch_jars

    fetch_jars()
    note(f"Flink is ready to start. kgraph's own jar is {own_jar()}.")


def _exec_node(
    name: str, host: str, allow_anonymous: bool, advertise: str | None, leader: str | None = None
) -> None:
    from kgraph_platform.flink.node import node_part
    from kgraph_platform.serving import require_loopback

    if not allow_anonymous:
        require_loopback(host, "run any code on the cluster")
    part = node_part(loaded_settings(), name, host, advertise, leader)
    os.execve(part.argv[0], list(part.argv), os.environ | dict(part.env))


COMMANDS = {"Run and operate": [flink]}
