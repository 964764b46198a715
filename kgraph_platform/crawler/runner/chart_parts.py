"""Which files were read with a chart. The ledger has an outcome for each of them alone, which says little."""

from collections.abc import Iterable

from kgraph_platform.crawler.connectors import PART_OF
from kgraph_platform.crawler.formats import folder_of, upwards
from kgraph_platform.crawler.formats.helm.chart import is_always_rendered
from kgraph_platform.crawler.formats.kubernetes.bundle import CHART_FILE


class ChartParts:
    def __init__(self, outcomes: Iterable[tuple[str, str, str]]) -> None:
        """Each is a file's key, fate and reason."""
        self._charts = {
            key: (fate, reason) for key, fate, reason in outcomes if key.rpartition("/")[2] == CHART_FILE
        }

    def chart_of(self, key: str) -> str | None:
        """The chart that was read with this template or values file, if any."""
        for folder in upwards(folder_of(key)) if self._charts else ():
            prefix = f"{folder}/".removeprefix("./")
            if prefix + CHART_FILE in self._charts and is_always_rendered(key.removeprefix(prefix)):
                return self._read_as(prefix + CHART_FILE)
        return None

    def _read_as(self, chart: str) -> str | None:
        """A chart that another depends on is read with that one."""
        for _ in self._charts:
            fate, reason = self._charts.get(chart, ("", ""))
            if fate == "parsed":
                return chart
            if not reason.startswith(PART_OF):
                break
            chart = reason.removeprefix(PART_OF)
        return None
