"""Fills a data folder with the shop's traces, and a repository that does not quite agree with them."""

import shutil
import time
from importlib.resources import files
from pathlib import Path

from kgraph_platform.crawler.crawl import crawl
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.demo.estates import SHOP
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.durations import to_ns
from kgraph_platform.engines.profile import EMBEDDED, open_engine, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.provenance import Source
from kgraph_platform.settings import Settings
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.importer import import_traces

_TRACES = 200
_RECORDING = "shop-traces.binpb"


def build_demo(folder: Path) -> tuple[Settings, int]:
    """Build the demo, and return the folder's settings and the number of spans."""
    settings = Settings(folder.absolute())
    recording, repository = settings.home / _RECORDING, settings.home / "shop"
    if folder.exists() and any(folder.iterdir()) and not recording.exists():
        raise KgraphError(f"{folder} holds something else. Give the demo an empty or new folder.")
    if profile_of(settings) not in (None, EMBEDDED):
        raise KgraphError(
            "The demo runs in the embedded profile. Unset the KGRAPH_KAFKA_ and _ARANGO_ variables."
        )
    folder.mkdir(parents=True, exist_ok=True)
    requests = Traffic(SHOP, time.time_ns() - to_ns(600)).requests(_TRACES)
    recording.write_bytes(b"".join(len(request).to_bytes(4) + request for request in requests))
    shutil.copytree(str(files("kgraph_platform.demo") / "shop"), repository, dirs_exist_ok=True)

    with open_engine(settings) as engine:
        policy = Policy.of(LifecycleSettings(), engine.registry)
        publication = import_traces(
            TraceInputs([recording]), Source("shop-traces", "import"), engine.registry, policy
        )
        engine.publish(publication)
    crawl(settings, CrawlSource(name="shop-repository", path=repository))
    return settings, publication.details["counters"]["spans"]
