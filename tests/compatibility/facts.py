"""Today's public surface, read from the product. The first word of each owner is its part in `PARTS`."""

import inspect
import pkgutil
from contextlib import closing
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import click
from pydantic import BaseModel
from starlette.routing import Route

import kgraph_platform
from kgraph_platform.cli.main import main
from kgraph_platform.settings import Section, Settings
from tests.compatibility.outputs import printed_shapes

# What the manual names. A class comes with its fields and its methods, but for those in `_INTERNAL`.
_PYTHON_NAMES = {
    "api": "open_graph Questions KgraphError UnknownNameError AmbiguousNameError",
    "crawler.crawl": "crawl CrawlReport",
    "crawler.settings": "CrawlSource",
    "crawler.sources": "crawl_sources Crawled",
    "errors": "KgraphError FormatTooNewError",
    "gremlin.client": "connect Graph",
    "gremlin.errors": "GremlinError RefusedError MalformedQueryError StoppedError AuthenticationError "
    "UnavailableError",
    "model.typed": "TypedElement TypedNode TypedEdge",
    "settings": "Settings",
    "stack.job": "JobControl",
}
_INTERNAL = {
    "viewing",
    "snapshot",
    "reread",
    "completed",
    "seen_from",
    "section",
    "path",
    "spec",
    "is_wanted",
}
# Users get these from a function, and do not call them.
_NOT_CONSTRUCTED = {"Questions", "Graph", "CrawlReport", "Settings"}


def commands(command=main, path="command kgraph"):
    yield path, "exists"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        names = (
            [f"argument {arguments.index(each) + 1}"]
            if each in arguments
            else each.opts + each.secondary_opts
        )
        for name in names:
            yield path, f"{name} is a flag" if getattr(each, "is_flag", False) else f"{name} takes a value"
        if each.multiple or each.nargs == -1:
            yield path, f"{names[0]} repeats"
        if each.required:
            yield path, f"needs {names[0]}"
        for choice in getattr(each.type, "choices", ()):
            yield path, f"{names[0]} may be {choice}"
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from commands(inner, f"{path} {name}")


def _forms(schema, root):
    """The schema's alternatives, with references followed."""
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return _forms(target, root)
    inner = schema.get("anyOf") or schema.get("oneOf")
    return [form for each in inner for form in _forms(each, root)] if inner else [schema]


def _parts(form):
    yield from ((f".{key}", each) for key, each in form.get("properties", {}).items())
    yield from ((f"[{number}]", each) for number, each in enumerate(form.get("prefixItems", ())))
    for step, key in (("[]", "items"), (".*", "additionalProperties")):
        if isinstance(form.get(key), dict):
            yield step, form[key]


def _accepted(owner, schema, root):
    """Input may come to accept more."""
    for form in _forms(schema, root):
        yield owner, f"accepts {form.get('type', 'anything')}"
        yield from ((owner, f"may be {each}") for each in form.get("enum", ()))
        yield from ((owner, f"needs {each}") for each in form.get("required", ()))
        for step, inner in _parts(form):
            yield from _accepted(owner + step, inner, root)


def _given(place, schema, root, is_sure=True):
    """Output may get more keys, but no other type."""
    forms = _forms(schema, root)
    types = sorted({form.get("type", "string" if "enum" in form else "anything") for form in forms})
    yield f"{place} is {' or '.join(types)}{'' if is_sure else ', if present'}"
    for form in forms:
        for step, inner in _parts(form):
            is_key = step[1:] in form.get("properties", ())
            yield from _given(place + step, inner, root, not is_key or step[1:] in form.get("required", ()))


def _sections(base=Section):
    for each in base.__subclasses__():
        if "table" in vars(each) and each.__module__.startswith("kgraph_platform"):
            yield each
        yield from _sections(each)


def settings():
    root = Path(kgraph_platform.__file__).parent
    for file in root.rglob("*.py"):
        if "table: ClassVar[str] =" in file.read_text(encoding="utf-8"):
            import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
    for section in _sections():
        schema = section.model_json_schema()
        facts = _accepted(f"setting {section.table}", schema, schema)
        yield from (fact for fact in facts if fact[1] != "accepts null")
    with patch.dict("os.environ", KGRAPH_HOME="/a", KGRAPH_REGISTRY="/b"):
        loaded = Settings.load()
    yield from ((f"setting {key}", "accepts string") for key in ("home", "registry") if getattr(loaded, key))


def _apps():
    from kgraph_platform.explorer.reader import Reader
    from kgraph_platform.explorer.server import explorer_app
    from kgraph_platform.explorer.settings import ExplorerSettings
    from kgraph_platform.monitoring import endpoints
    from kgraph_platform.traces.receiver.over_http import receiver_app
    from kgraph_platform.traces.receiver.settings import ReceiverSettings

    with (
        patch.object(endpoints, "bind"),
        patch.object(endpoints, "serving_http") as serving,
        endpoints.serving_endpoints(endpoints.Monitor("any"), endpoints.MonitoringSettings()),
        closing(Reader(Settings(Path("unused")))) as reader,
    ):
        return {
            "explorer": explorer_app(reader, ExplorerSettings()),
            "receiver": receiver_app(None, ReceiverSettings()),
            "monitoring": serving.call_args.args[0],
        }


def routes():
    from kgraph_platform.explorer.openapi import describe
    from kgraph_platform.explorer.routes import ANSWER_TYPES

    apps = _apps()
    for name, app in apps.items():
        for route in (each for each in app.routes if isinstance(each, Route)):
            yield from ((f"route {name} {route.path}", f"answers {method}") for method in route.methods)
    root = describe(apps["explorer"], ANSWER_TYPES)
    for path, item in root["paths"].items():
        owner = f"route explorer {path}"
        yield owner, "answers GET"
        for parameter in item["get"].get("parameters", ()):
            yield owner, f"takes {parameter['name']}"
            if parameter["required"]:
                yield owner, f"needs {parameter['name']}"
        schema = item["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        yield from ((owner, fact) for fact in _given("$", schema, root))


def _signature(owner, function):
    yield owner, "is callable"
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for number, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield owner, f"takes any {each.kind.description} argument"
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield owner, f"takes {each.name} as argument {number}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield owner, f"takes {each.name}="
        if each.default is each.empty:
            yield owner, f"needs {each.name}"
        elif isinstance(each.default, str | int | float | None):
            yield owner, f"has the default {each.name}={each.default!r}"


def _class(owner, kind):
    yield owner, "is a class"
    for base in kind.__mro__[1:]:
        if base.__module__.startswith("kgraph_platform") and base.__name__ != "Closing":
            yield owner, f"is a {base.__name__}"
    for name in (*inspect.get_annotations(kind), *{"__enter__", "__exit__"}.intersection(dir(kind))):
        yield owner, f"has {name}"
    for name, member in vars(kind).items():
        if isinstance(member, property):
            yield owner, f"has {name}"
        elif not name.startswith("_") and name not in _INTERNAL and inspect.isroutine(member):
            yield from _signature(f"{owner}.{name}", getattr(kind, name))
    if issubclass(kind, BaseModel):
        own = {name: kind.model_fields.get(name) for name in inspect.get_annotations(kind)}
        yield from ((owner, f"needs {name}") for name, field in own.items() if field and field.is_required())
    elif not issubclass(kind, Exception) and kind.__name__ not in _NOT_CONSTRUCTED:
        yield from _signature(owner, kind)


def python_names():
    entities = import_module("kgraph_platform.model.entities")
    types = [
        name for name, each in vars(entities).items() if isinstance(each, type) and hasattr(each, "TYPE")
    ]
    for module, names in (_PYTHON_NAMES | {"model.entities": " ".join(types)}).items():
        for name in names.split():
            found = pkgutil.resolve_name(f"kgraph_platform.{module}:{name}")
            yield from (_class if isinstance(found, type) else _signature)(f"python {module}.{name}", found)


PARTS = {
    "command": commands,
    "setting": settings,
    "route": routes,
    "json": printed_shapes,
    "python": python_names,
}
