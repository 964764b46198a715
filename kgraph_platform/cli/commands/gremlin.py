"""`kgraph gremlin` and `kgraph query`."""

import os
import signal
import sys
from contextlib import suppress
from threading import Event

import click

from kgraph_platform.cli.listening import allow_anonymous_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import json_option, note, print_json, print_table, say
from kgraph_platform.errors import require_extra


@click.command()
@click.option("--host", metavar="HOST", help="The address to listen on. [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65_535), metavar="PORT", help="[default: 8182]")
@allow_anonymous_option("password")
@click.option("--check", is_flag=True, help="Start nothing. Exit 1 unless the server answers a traversal.")
@click.option("--prepare", is_flag=True, help="Only fetch the jars and compile the launcher.")
def gremlin(host: str | None, port: int | None, allow_anonymous: bool, check: bool, prepare: bool) -> None:
    """Serve the graph, read-only, to any TinkerPop client."""
    from kgraph_platform.engines.profile import open_store
    from kgraph_platform.gremlin.jvm import class_path
    from kgraph_platform.gremlin.launch import server_for
    from kgraph_platform.gremlin.part import check_health
    from kgraph_platform.gremlin.settings import GremlinSettings

    settings = loaded_settings()
    options = GremlinSettings.of(settings, host=host, port=port, allow_anonymous=allow_anonymous)
    if prepare:
        class_path(options.backend)
        note("Gremlin Server is ready to start.")
    elif check:
        check_health(options)
        say(f"{options.url or options.local_url} answers.")
    else:
        from kgraph_platform.cli.monitored import monitored
        from kgraph_platform.monitoring.parts import gremlin_status

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            suppress(KeyboardInterrupt),
            monitored("gremlin", settings) as started,
            server_for(settings, options, open_store) as server,
        ):
            started(gremlin_status(server), f"Gremlin Server answers at {options.local_url}")
            server.follow(Event())


@click.command()
@click.argument("traversal")
@json_option
def query(traversal: str, as_json: bool) -> None:
    """Run a Gremlin traversal.

    TRAVERSAL is Gremlin text, or - for standard input. Without a running `kgraph gremlin`, a server is
    started for this call.

    \b
    kgraph query "g.V().has('service','service_name','quote').in('calls').values('service_name')"
    """
    require_extra("gremlin", "gremlin_python")
    from kgraph_platform.engines.profile import open_store
    from kgraph_platform.gremlin.launch import graph_for
    from kgraph_platform.gremlin.results import as_table, json_result

    written = sys.stdin.buffer.read() if traversal == "-" else os.fsencode(traversal)
    with graph_for(loaded_settings(), open_store, note) as graph:
        results = graph.query(written.decode("utf-8-sig", errors="replace"))
    if as_json:
        print_json(json_result(results))
    elif results:
        print_table(*as_table(results))
    else:
        note("No results.")


COMMANDS = {"Ask": [query], "Run and operate": [gremlin]}
