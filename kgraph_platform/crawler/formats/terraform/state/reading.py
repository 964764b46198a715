"""From a state or a plan to a stack."""

import json
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.formats import CannotRead, Document, NothingToRead, ParseError, folder_of
from kgraph_platform.crawler.formats.cloud.stack import Block, Stack
from kgraph_platform.crawler.formats.cloud.table import rows, text_at
from kgraph_platform.crawler.formats.common.json_text import json_loaded
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, at, dicts
from kgraph_platform.crawler.formats.terraform.backends import OUTPUTS, state_name
from kgraph_platform.crawler.formats.terraform.encodings import with_places
from kgraph_platform.crawler.formats.terraform.labels import label_at
from kgraph_platform.crawler.formats.terraform.state.plans import Plan
from kgraph_platform.crawler.formats.terraform.state.secrets import without_marked
from kgraph_platform.model.cloud import home_in
from kgraph_platform.model.provenance import Place

# Lines take a second reading, which is many times slower.
_MAX_SIZE_WITH_LINES = 4 * 2**20


def stack_of(document: Document) -> Stack:
    content, key = _loaded(document), document.key
    stack, values = Stack(key), as_dict(content.get("planned_values") or content.get("values"))
    if "format_version" in content:
        # A plan lists the data sources that it has read with the state that it starts from.
        earlier = _shown(as_dict(at(content, "prior_state", "values", "root_module")))
        resources = [resource for resource in earlier if resource.get("mode") == "data"]
        resources += _shown(as_dict(values.get("root_module")))
    else:
        resources = list(_raw(content))
    plan = Plan(content, stack, [as_text(resource.get("address")) for resource in resources])
    for resource in (resource for resource in resources if as_text(resource.get("type")) in rows()):
        kind, address = resource["type"], as_text(resource.get("address"))
        fields = without_marked("", as_dict(resource.get("values")), resource.get("sensitive_values"))
        place = Place(key, getattr(resource.get("name"), "line", 1))
        block = Block(kind, address, label_at(address), fields, place, folder_of(key))
        block.is_lookup = resource.get("mode") == "data"
        block.account, block.region = home_in(text_at(fields, "arn"))
        block.region = block.region or text_at(fields, "region") or plan.region_of(address)
        plan.complete(stack.add(block))
    if not stack.blocks:
        raise NothingToRead("it holds no resource of a type that is read")
    outputs = {
        name: without_marked(name, at(output, "value"), at(output, "sensitive"))
        for name, output in as_dict(values.get("outputs") or content.get("outputs")).items()
    }
    fields = {"state": state_name("local", {"path": key}, ".", stack), "outputs": outputs}
    stack.add(Block(OUTPUTS, "outputs", key, fields, Place(key)))
    return stack


def _loaded(document: Document) -> dict[str, Any]:
    if not (text := document.text()).strip():
        raise NothingToRead("an empty state")
    try:
        content = json_loaded(text)
    except ValueError as error:
        raise ParseError(f"line {getattr(error, 'lineno', 1)}: this is not valid JSON") from None
    if not isinstance(content, dict):
        raise ParseError("line 1: a state is a JSON object")
    if "encrypted_data" in content:
        raise CannotRead("not rendered, since it is encrypted; save what `tofu show -json` prints of it")
    if "format_version" not in content and content.get("version") != 4:
        raise CannotRead("not rendered, since it is no state of version 4, as Terraform 0.12 and later write")
    if len(text) > _MAX_SIZE_WITH_LINES:
        return content
    return dict(with_places(content, text, document.key, lambda line: line))


def _shown(module: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from (resource for resource in dicts(module.get("resources")) if "deposed_key" not in resource)
    for child in dicts(module.get("child_modules")):
        yield from _shown(child)


def _raw(content: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each instance in the shape that `show -json` gives it."""
    for resource in dicts(content.get("resources")):
        steps = (resource.get("module"), "data" * (resource.get("mode") == "data"))
        address = ".".join(filter(None, map(as_text, (*steps, resource.get("type"), resource.get("name")))))
        for instance in (one for one in dicts(resource.get("instances")) if "deposed" not in one):
            index = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
            marks = _marks(as_list(instance.get("sensitive_attributes")))
            own = {
                "address": address + index,
                "values": {
                    name: _untyped(value) for name, value in as_dict(instance.get("attributes")).items()
                },
                "sensitive_values": marks,
            }
            yield resource | own


def _untyped(value: Any) -> Any:
    """An attribute that may be of any type is stored with its type, which no sensitive path mentions."""
    return value["value"] if isinstance(value, dict) and value.keys() == {"value", "type"} else value


def _marks(paths: list[Any]) -> Any:
    """A path's step is an attribute's name or an index. One that is neither marks all that is above it."""
    top: dict[Any, Any] = {"": {}}
    for path in paths:
        marks, last = top, ""
        for step in dicts(path):
            key = at(step, "value", "value") if step.get("type") == "index" else step.get("value")
            if not isinstance(key, str | int) or marks.get(last) is True:
                break
            marks, last = marks.setdefault(last, {}), str(key)
        marks[last] = True
    return top[""]
