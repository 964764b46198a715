"""An emitter writes files that follow from the packages. Modules list theirs in `EMITTERS`.

It runs after each crawl and sees every source's nodes, so what it makes of one node should be `remembered`.
"""

from collections.abc import Callable

from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.packages.proposals import infer_types
from kgraph_platform.crawler.plugins import listed_in

Emitter = Callable[[Packages], None]


def emit(packages: Packages) -> None:
    infer_types(packages)
    packages.write()
    emitters: list[Emitter] = listed_in(__name__, "EMITTERS")
    for emitter in emitters:
        emitter(packages)
    packages.save_cache()
