"""The Applications that an ApplicationSet stands for."""

from collections.abc import Collection, Iterator
from itertools import islice, product
from pathlib import PurePosixPath
from typing import Any

from kgraph_platform.crawler.formats import folder_of, upwards
from kgraph_platform.crawler.formats.common.flatten import flatten
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, dicts, line_of
from kgraph_platform.crawler.formats.kubernetes.fields import at_line
from kgraph_platform.regexes import regex

_MAX_GENERATED = 200
_PARAMETER = regex(r"\{\{-? *\.?([\w.\[\]-]+?) *-?\}\}")
_SEGMENT = regex(r"\{\{ *index \.path\.segments (\d+) *\}\}")


def applications_of(spec: dict[str, Any], listing: Collection[str]) -> Iterator[dict[str, Any]]:
    for parameters in islice(_generated(dicts(spec.get("generators")), listing), _MAX_GENERATED):
        yield _filled(as_dict(spec.get("template")), parameters)


def _generated(generators: list[dict[str, Any]], listing: Collection[str]) -> Iterator[dict[str, str]]:
    """The parameters that the source states. Any other generator gives one set, which is empty."""
    for generator in generators:
        if "list" in generator:
            for element in dicts(at(generator, "list", "elements")):
                yield {key: value for key, value, _ in flatten(element)}
        elif "matrix" in generator:
            factors = dicts(at(generator, "matrix", "generators"))[:2]
            for sets in product(
                *(islice(_generated([factor], listing), _MAX_GENERATED) for factor in factors)
            ):
                yield {key: value for parameters in sets for key, value in parameters.items()}
        elif patterns := dicts(at(generator, "git", "directories")):
            yield from _directories(patterns, listing)
        else:
            yield {}


def _directories(patterns: list[dict[str, Any]], listing: Collection[str]) -> Iterator[dict[str, str]]:
    folders = {above for folder in set(map(folder_of, listing)) for above in upwards(folder)} - {"."}
    for folder in sorted(folders):
        path = PurePosixPath("/", folder)
        matching = [pattern for pattern in patterns if path.match(f"/{as_text(pattern.get('path'))}")]
        if matching and all(pattern.get("exclude") != "true" for pattern in matching):
            segments = {f"path[{index}]": name for index, name in enumerate(path.parts[1:])}
            names = {"path.basename": path.name, "path.basenameNormalized": path.name.replace("_", "-")}
            yield {"path": folder, "path.path": folder} | names | segments


def _filled(template: Any, parameters: dict[str, str]) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, parameters) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(item, parameters) for item in template]
    if not (isinstance(template, str) and "{{" in template):
        return template
    text = _SEGMENT.sub(r"{{path[\1]}}", template)
    return at_line(_PARAMETER.sub(lambda found: parameters.get(found[1], found[0]), text), line_of(template))
