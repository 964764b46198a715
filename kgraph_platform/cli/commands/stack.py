"""`kgraph up`, `down` and `logs`."""

from contextlib import suppress

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import note, print_table, say


def _progress(step: str) -> None:
    note(f"{step}...")


@click.command()
@click.option("--no-job", is_flag=True, help="Leave the Flink job for Dagster or `kgraph job deploy`.")
@click.option("--no-gremlin", is_flag=True, help="Do not start the Gremlin server.")
def up(no_job: bool, no_gremlin: bool) -> None:
    """Start the streaming profile: Kafka, Flink, and kgraph's own parts.

    It needs a JDK 17 and Maven, returns when all parts are healthy, and leaves them running.
    """
    from kgraph_platform.engines.profile import status_record
    from kgraph_platform.stack import updown
    from kgraph_platform.stack.health import part_reports

    settings = loaded_settings()
    updown.up(settings, _progress, with_job=not no_job, with_gremlin=not no_gremlin)
    print_table([], [(report.name, report.state, report.detail) for report in part_reports(settings)])
    if endpoints := status_record(settings, "receiver").get("endpoints"):
        say(f"\nSend OTLP traces to {endpoints['grpc']} (gRPC) or {endpoints['http']}/v1/traces (HTTP).")


@click.command()
def down() -> None:
    """Stop what `up` started. The next `up` resumes with the same state."""
    from kgraph_platform.stack import updown

    settings = loaded_settings()
    stopped = updown.down(settings, _progress)
    say(f"Stopped {', '.join(stopped)}." if stopped else f"Nothing is running for {settings.home}.")


@click.command()
@click.argument("part", required=False)
@click.option("-n", "--lines", type=click.IntRange(0), default=50, show_default=True, help="Of each part.")
@click.option("-f", "--follow", "follows", is_flag=True, help="Keep showing new lines.")
def logs(part: str | None, lines: int, follows: bool) -> None:
    """Show the end of a part's log, or of all. `flink` and `job` stand for both of Flink's processes."""
    from kgraph_platform.errors import KgraphError
    from kgraph_platform.processes.logs import follow, last_lines, logged_parts

    home = loaded_settings().home
    known = logged_parts(home)
    if not known:
        raise KgraphError(f"There are no logs in {home}. They come from the parts that `kgraph up` starts.")
    wanted = ("jobmanager", "taskmanager") if part in ("flink", "job") else (part,) if part else known
    names = [name for name in known if name in wanted]
    if not names:
        raise click.UsageError(f"There is no log of '{part}'. There are: {', '.join(known)}.")

    def show(name: str, line: str) -> None:
        text = line.expandtabs(4)
        say(f"{name:<{max(map(len, names))}} | {text}" if len(names) > 1 else text)

    for name in names:
        for line in last_lines(home, name, lines):
            show(name, line)
    if follows:
        with suppress(KeyboardInterrupt):
            for name, line in follow(home, names):
                show(name, line)


COMMANDS = {"Run and operate": [up, down, logs]}
