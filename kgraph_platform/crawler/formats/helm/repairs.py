"""Stand-ins for what a chart takes from dependencies that are not in the source: values and helpers."""

import json
from pathlib import Path
from typing import Any

from kgraph_platform.crawler.formats.helm.chart import CHART_NAME, Chart
from kgraph_platform.crawler.formats.kubernetes.bundle import CHART_FILE, RenderingError
from kgraph_platform.regexes import regex

_MAX_REPAIRS = 16
_MISSING_VALUE = regex(r"at <\$?\.Values\.([\w.]+)>:\s+nil pointer")
# Helm words this in one way for `include`, and in another for `template`.
_MISSING_HELPER = regex(r'no template "([\w.-]+)"|template "([\w.-]+)" not defined')
# By the last word of a helper's name. The full name is the one that `charts.full_name` gives.
_HELPERS = {
    "fullname": "{{ $chart := .Values.nameOverride | default .Chart.Name }}"
    '{{ $name := contains $chart .Release.Name | ternary .Release.Name (print .Release.Name "-" $chart) }}'
    "{{ .Values.fullnameOverride | default $name }}",
    "port": "",
}


def missing_value(error: RenderingError) -> list[str]:
    """The path of the value that a chart failed on. It is empty if the fault is another."""
    missing = _MISSING_VALUE.search(error.output)
    return missing[1].split(".") if missing else []


class Repairs:
    def __init__(self, chart: Chart, root: Path) -> None:
        """`root` is the copy of the chart that Helm is run in."""
        self._root = root
        self._absent = {str(entry.get("alias") or entry.get("name")) for _, entry in chart.absent}
        self._count = 0
        self._helpers: dict[str, str] = {}
        self.values: dict[str, Any] = {}
        """Empty sections, in place of the dependencies' defaults."""

    def explains(self, error: RenderingError) -> bool:
        """Whether the chart may have failed only because a dependency is absent."""
        needs_chart = self._helpers or _MISSING_HELPER.search(error.output) or ".Subcharts." in error.output
        return bool((self._absent and needs_chart) or self._absent_value(error))

    def repair(self, error: RenderingError) -> bool:
        """Adds what the chart failed on. False if nothing is left to try."""
        is_repaired = self._count < _MAX_REPAIRS and (self._add_section(error) or self._add_helper(error))
        self._count += is_repaired
        return is_repaired

    def _absent_value(self, error: RenderingError) -> list[str]:
        """The path of the value that it failed on, if an absent dependency would have given that."""
        path = missing_value(error)
        return path if path and path[0] in self._absent else []

    def _add_section(self, error: RenderingError) -> bool:
        section, is_new = self.values, False
        for key in self._absent_value(error)[:-1]:
            is_new, section = key not in section, section.setdefault(key, {})
        return is_new

    def _add_helper(self, error: RenderingError) -> bool:
        missing = _MISSING_HELPER.search(error.output)
        name = (missing[1] or missing[2]) if missing and self._absent else ""
        body = _HELPERS.get(name.rpartition(".")[2].lower())
        if body is None or name in self._helpers:
            return False
        self._helpers[name] = f'{{{{ define "{name}" }}}}{body}{{{{ end }}}}'
        self._write("templates/_stand_ins.tpl", "".join(self._helpers.values()))
        # A helper is mostly given `.Subcharts.NAME`, which only a chart of that name fills.
        for chart in filter(CHART_NAME.fullmatch, self._absent):
            described = {"apiVersion": "v2", "name": chart, "version": "0.0.0"}
            self._write(f"charts/{chart}/{CHART_FILE}", json.dumps(described))
        return True

    def _write(self, path: str, text: str) -> None:
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        (self._root / path).write_text(text)
