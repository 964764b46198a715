"""`kgraph crawl-worker` and `parser-service`."""

import logging

import click

from kgraph_platform.cli.listening import allow_anonymous_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted
from kgraph_platform.cli.progress import stop_on_signal
from kgraph_platform.errors import require_extra

logger = logging.getLogger(__name__)


@click.command("crawl-worker")
def crawl_worker() -> None:
    """Fetch and parse for crawls whose queue is Kafka.

    Set crawl.queue = "kafka" for the crawls, and run any number of workers with the same kgraph.toml.
    """
    require_extra("kafka", "confluent_kafka")
    stop = stop_on_signal()
    from kgraph_platform.cli.monitored import monitored
    from kgraph_platform.crawler.runner.sharing.worker import CrawlWorker
    from kgraph_platform.monitoring.parts import worker_status

    settings = loaded_settings()
    with monitored("crawl-worker", settings) as started, CrawlWorker(settings) as worker:
        started(worker_status(worker), f"Working off {worker.topics.tuples} at {worker.kafka.servers}.")
        worker.run(stop)
        logger.info(f"Stopped after {counted(worker.ended, 'tuple')}.")


@click.command("parser-service")
@click.option("--listen", default="127.0.0.1:50051", show_default=True, metavar="HOST:PORT")
@allow_anonymous_option("login")
def parser_service(listen: str, allow_anonymous: bool) -> None:
    """Run the parsers as a gRPC service, for several crawlers."""
    stop = stop_on_signal()
    from contextlib import closing

    from kgraph_platform.cli.monitored import monitored
    from kgraph_platform.crawler.runner.service.server import ParserService
    from kgraph_platform.crawler.settings import CrawlSettings
    from kgraph_platform.monitoring.parts import parser_status

    settings = loaded_settings()
    with (
        monitored("parser-service", settings) as started,
        closing(
            ParserService(listen, settings.section(CrawlSettings), allow_anonymous=allow_anonymous)
        ) as service,
    ):
        address = f"{listen.rpartition(':')[0]}:{service.port}"
        started(parser_status(service), f"Parsing at {address}. Set crawl.parser_service to use it.")
        stop.wait()


COMMANDS = {"Run and operate": [crawl_worker, parser_service]}
