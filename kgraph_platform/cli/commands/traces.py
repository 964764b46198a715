"""`kgraph ingest`, `serve` and `send`."""

from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kgraph_platform.cli.listening import allow_anonymous_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, note, pairs_found, print_json, say
from kgraph_platform.cli.progress import byte_progress, stop_on_signal

if TYPE_CHECKING:
    from kgraph_platform.traces.files.inputs import TraceInputs

_paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)


@click.command()
@_paths_argument
@click.option("--source", "name", metavar="NAME", help="The import's name. [default: from the paths]")
@json_option
def ingest(paths: tuple[Path, ...], name: str | None, as_json: bool) -> None:
    """Read trace files or folders into the graph.

    Reads OTLP Protobuf and JSON, Jaeger JSON, Zipkin v2 JSON, X-Ray segments, spans exported from OpenSearch,
    the dependency lists of Jaeger and Zipkin, and logs with an SDK's console output. Each may be plain, gzip
    or zstd, or in a tar or zip archive.

    A PATH of - is standard input. All PATHs make one source, which stays until it is imported again or
    forgotten.
    """
    from kgraph_platform.engines.profile import open_engine
    from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
    from kgraph_platform.model.provenance import default_source_name, pinned_source
    from kgraph_platform.traces.files.inputs import STANDARD_INPUT, TraceInputs
    from kgraph_platform.traces.importer import import_traces

    if name is None and STANDARD_INPUT in paths:
        raise click.UsageError("Standard input has no name to know it by. Add --source NAME.")
    settings, inputs = loaded_settings(), TraceInputs(paths)
    source = pinned_source(
        default_source_name("import", inputs.locations) if name is None else name, "import"
    )
    with open_engine(settings) as engine:
        engine.refuse_other_kind(source)
        policy = Policy.of(settings.section(LifecycleSettings), engine.registry)
        with byte_progress("Reading traces", inputs.total_bytes) as advance:
            publication = import_traces(inputs, source, engine.registry, policy, advance)
        published = engine.publish(publication)

    counters, rate = publication.details["counters"], publication.details["pairing_rate"]
    _name_skipped(inputs, counters.get("rejected_spans", 0))
    elements = len(publication.statements)
    if as_json:
        summary = {
            "source": source.name,
            "spans": counters["spans"],
            "pairing_rate": rate,
            "elements": elements,
        }
        print_json(summary | published._asdict() | {"skipped": inputs.skipped, "notes": inputs.notes})
        return
    say(f"Read {counted(counters['spans'], 'span')} from {counted(inputs.files_read, 'file')}.")
    say(pairs_found(counters.get("pairs", 0), rate))
    say(
        f"Source {source.name} has {counted(elements, 'element')}: "
        f"{published.changed:,} new or changed, {published.retracted:,} retracted."
    )


@click.command()
@click.option("--host", help="The address to listen on. [default: 127.0.0.1]")
@click.option("--grpc-port", type=click.IntRange(0, 65535), metavar="PORT", help="[default: 4317]")
@click.option("--http-port", type=click.IntRange(0, 65535), metavar="PORT", help="[default: 4318]")
@click.option("--no-ui", is_flag=True, help="Do not serve the explorer too.")
@allow_anonymous_option("token")
def serve(no_ui: bool, allow_anonymous: bool, **flags: str | int | None) -> None:
    """Receive live traces over OTLP, and serve the explorer, until stopped."""
    stop = stop_on_signal()
    from kgraph_platform.cli.monitored import monitored
    from kgraph_platform.engines.profile import EMBEDDED, last_good_registry, open_engine, profile_of
    from kgraph_platform.explorer.server import serving_explorer
    from kgraph_platform.explorer.settings import ExplorerSettings
    from kgraph_platform.monitoring.parts import receiver_status
    from kgraph_platform.processes.monitoring_settings import MonitoringSettings
    from kgraph_platform.traces.receiver.service import Receiver
    from kgraph_platform.traces.receiver.settings import ReceiverSettings

    settings = loaded_settings()
    receiver_settings = settings.section(ReceiverSettings).with_flags(
        allow_anonymous=allow_anonymous, **flags
    )
    with monitored("receiver", settings) as started, ExitStack() as resources:
        # Refuse before the data folder is made, and before any span is accepted.
        receiver_settings.check_exposure()
        if not no_ui:
            settings.section(ExplorerSettings).with_flags(allow_anonymous=allow_anonymous).check_exposure()
        engine = resources.enter_context(open_engine(settings, last_good_registry(settings)))
        counts_calls = settings.section(MonitoringSettings).exports_service_graph
        receiver = Receiver(engine, receiver_settings, settings.home, counts_calls=counts_calls)
        ui = nullcontext() if no_ui else serving_explorer(settings, allow_anonymous=allow_anonymous)
        with receiver.listening(), ui as explorer:
            started(
                receiver_status(receiver, settings, with_graph=profile_of(settings) == EMBEDDED),
                *([f"The explorer is at {explorer}"] if explorer else []),
                f"Receiving OTLP over gRPC at {receiver.endpoints['grpc']}",
                f"Receiving OTLP over HTTP at {receiver.endpoints['http']}/v1/traces",
            )
            receiver.run_until(stop)


@click.command()
@_paths_argument
@click.option("--to", "url", metavar="URL", help="An OTLP/HTTP receiver. [default: the local one]")
@click.option("--token", envvar="KGRAPH_SEND_TOKEN", show_envvar=True, help="That receiver's bearer token.")
def send(paths: tuple[Path, ...], url: str | None, token: str | None) -> None:
    """Replay trace files to a receiver, where they count as seen now."""
    from kgraph_platform.engines.profile import status_record
    from kgraph_platform.traces.files.inputs import TraceInputs
    from kgraph_platform.traces.receiver.settings import ReceiverSettings
    from kgraph_platform.traces.replay import replay

    inputs = TraceInputs(paths)
    if url is None:
        settings = loaded_settings()
        local = settings.section(ReceiverSettings)
        # Flags may have moved the receiver from where the settings put it.
        receiver = status_record(settings, "receiver")
        url = receiver["endpoints"]["http"] if receiver.get("running") else local.url(local.http_port)
        token = token or (local.token.get_secret_value() if local.token else None)
    with byte_progress("Sending traces", inputs.total_bytes) as advance:
        counts = replay(inputs, url, token, advance).counts
    _name_skipped(inputs, counts["rejected_spans"])
    say(f"Sent {counted(counts['spans'], 'span')} from {counted(inputs.files_read, 'file')}.")


def _name_skipped(inputs: "TraceInputs", rejected_spans: int) -> None:
    for path, reason in inputs.skipped.items():
        note(f"Skipped {path}: {reason}")
    for text in inputs.notes:
        note(text)
    if inputs.bad_values:
        note(f"Skipped {counted(inputs.bad_values, 'value')} that could not be read")
    if rejected_spans:
        note(f"Skipped {counted(rejected_spans, 'span')} without a service.name or valid ids")


COMMANDS = {"Fill the graph": [ingest, serve, send]}
