"""Follows an AppHost's steps, to learn its resources and what each refers to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.aspire.steps import ASSIGN, JOIN, RETURN, Function, Step
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_MAX_STEPS = 50_000
_MAX_DEPTH = 8
_MAX_JOINED = 64
# These are values, places to deploy to or settings of a client, and nothing that runs.
_NO_SERVICE = regex(
    r"Add(\w*Parameter\w*|ConnectionString|\w*Environment|\w*Publisher|Dapr\w*|ExternalService|Bicep\w*|Resource"
    r"|\w*Identity|\w*Registry|\w*Infrastructure|\w*Workspace|AWS\w*(Config|Stack|Template)|DevTunnel)"
)
# These only pass on what they are configured with to whoever refers to them.
_PASSES_ON = {"AddOrleans"}
# A method that is given another resource connects to it, unless it only arranges, builds or grants.
_REFERRING = regex(r"With(?!\w*Relationship|Url|Build|Role|Command|Http|Container)\w+|\w*Routes?")


@dataclass(eq=False)
class Resource:
    name: str
    place: Place
    made_by: Step
    changes: list[Step] = field(default_factory=list)
    """The calls that give it an image, a Dockerfile or a mount."""
    parts: dict[str, Place] = field(default_factory=dict)
    """The names of its databases, queues and the like."""
    settings: list[Setting] = field(default_factory=list)
    references: list[tuple["Resource", str, Place]] = field(default_factory=list)
    """Each with the variable that holds its address, if one is named."""
    waits_for: list[tuple["Resource", Place]] = field(default_factory=list)

    @property
    def passes_on(self) -> bool:
        return self.made_by.call in _PASSES_ON


class _Value(NamedTuple):
    resources: tuple[Resource, ...] = ()
    is_builder: bool = False
    text: str = ""
    """A name that a helper is given, or that of the part that the value stands for."""


def _joined(values: list[_Value]) -> _Value:
    resources = dict.fromkeys(resource for value in values for resource in value.resources)
    return values[0] if len(values) == 1 else _Value(tuple(resources)[:_MAX_JOINED])


class Host:
    def __init__(self, helpers: Mapping[str, list[tuple[str, Function]]]) -> None:
        """Takes the functions of its project by name, each with its file."""
        self.resources: dict[str, Resource] = {}
        self._helpers = helpers
        self._running: list[Function] = []
        self._steps_left = _MAX_STEPS

    def run(self, file: str, function: Function, variables: dict[str, _Value]) -> _Value:
        results: list[_Value] = []
        returned: list[_Value] = []
        self._running.append(function)
        for step in function.steps[: self._steps_left]:
            self._steps_left = max(self._steps_left - 1, 0)
            operands = [
                results[operand] if isinstance(operand, int) else variables.get(operand, _Value())
                for operand in step.operands
            ]
            if step.call == ASSIGN:
                # Either branch of a condition may have set it.
                earlier = variables.get(step.texts[0], _Value())
                variables[step.texts[0]] = _joined([earlier, *operands] if earlier.resources else operands)
            elif step.call == RETURN:
                returned += operands
            is_call = step.call not in (ASSIGN, RETURN, JOIN)
            results.append(self._call(file, step, operands, variables) if is_call else _joined(operands))
        self._running.pop()
        return _joined(returned)

    def _call(self, file: str, step: Step, operands: list[_Value], variables: dict[str, _Value]) -> _Value:
        receiver, *arguments = operands
        for position, text in enumerate(step.texts, 1):
            operands[position] = operands[position]._replace(text=text or operands[position].text)
        if step.call in ("CreateBuilder", "Builder"):
            return _Value(is_builder=True)
        for helper_file, helper in (
            self._helpers.get(step.call, ()) if len(self._running) < _MAX_DEPTH else ()
        ):
            is_running = any(helper is function for function in self._running)
            fits = len(helper.parameters) >= len(operands)
            # A helper that shares a name with one of Aspire's own methods calls that one.
            if fits and not is_running:
                outer = variables if helper_file == file else {}
                result = self.run(
                    helper_file, helper, outer | dict(zip(helper.parameters, operands, strict=False))
                )
                # One that makes a resource of its own kind is taken by its name, as Aspire's own are.
                if result.resources or not (receiver.is_builder and step.texts):
                    return result if result.resources else receiver
                break
        place, name = Place(file, step.line), operands[1].text if arguments else ""
        if receiver.is_builder:
            if not (step.call.startswith("Add") and name) or _NO_SERVICE.fullmatch(step.call):
                return _Value() if name else receiver
            return _Value((self.resources.setdefault(name.lower(), Resource(name, place, step)),), text=name)
        for resource in receiver.resources:
            _change(resource, step, _joined(arguments), place)
        if not receiver.resources:
            return _joined(arguments)
        return receiver._replace(text=name) if step.call.startswith("Add") and name else receiver


def _change(resource: Resource, step: Step, given: _Value, place: Place) -> None:
    others = [other for other in given.resources if other is not resource]
    variable = step.texts[0] if step.call == "WithEnvironment" and step.texts else ""
    if others and _REFERRING.fullmatch(step.call):
        is_told_its_clients = step.call == "WithEnvironment" and "keycloak" in resource.made_by.call.lower()
        kept = [other for other in others if not (is_told_its_clients and other.made_by.project)]
        resource.references += [(other, variable, place) for other in kept]
    elif step.call.startswith("WaitFor") and step.call != "WaitForCompletion":
        resource.waits_for += [(other, place) for other in others]
    elif step.call.startswith("Add") and step.texts:
        resource.parts.setdefault(step.texts[0], place)
    elif step.texts and not variable:
        resource.changes.append(step)
    # What the AppHost sets replaces what the project's own files say.
    if variable:
        resource.settings.append(Setting(place, variable, step.texts[1]))
    elif step.call == "WithReference" and given.text:
        resource.settings.append(Setting(place, f"ConnectionStrings__{given.text}", ""))
