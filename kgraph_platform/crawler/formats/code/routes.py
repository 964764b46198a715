"""The HTTP routes that a file serves, written as its framework reports them in traces."""

import re
from collections.abc import Iterator
from itertools import product

from tree_sitter import Node

from kgraph_platform.crawler.formats.code.nodes import Call, line_of, text_of
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.regexes import regex

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")

Routes = Iterator[tuple[str, str, int]]
"""The method, which is empty for any, the route and its line."""

_MAX_GROUPS = 8
_GO_SERVERS = regex(
    r"net/http|.*/(gin-gonic/gin|labstack/echo|go-chi/chi|gorilla/mux|gofiber/fiber|httprouter)"
)
_SCRIPT_SERVERS = regex(r"(express|fastify|koa|koa-router|@koa/router|hono|restify|@hapi/hapi)(/|$)")
_CLIENTS = regex(r"(?i).*(axios|client|http|request|agent|fetch|cache|redis|got|ky)")
_NEXT_FILE = regex(r"(?:^|/)(?:pages/(api/.+)|.*\bapp/(.*/)?route)\.[jt]s$")
_PYTHON_SERVERS = regex(r"(flask|fastapi|starlette|aiohttp|sanic|quart|bottle)\b")


def _joined(prefix: str, path: str) -> str:
    return f"{prefix.rstrip('/')}/{path.lstrip('/')}" if prefix and path else prefix or path


def _first(source: Source, call: Call, *keywords: str) -> list[str]:
    return source.constants(call.keyword(*keywords) or next(iter(call.arguments), None))


def _maker(source: Source, receiver: Node | None) -> Call | None:
    """The call that gave a router, directly or through a variable."""
    value = receiver and (source.value_of(receiver) or receiver)
    return source.calls.get(value.id) if value else None


def _imports(source: Source, pattern: re.Pattern[str]) -> bool:
    return any(pattern.match(name) for name, _ in source.imports)


def _mounted_at(router: Node | None, mounts: list[tuple[str, str]]) -> list[str]:
    return [prefix for name, prefix in mounts if name == text_of(router)]


def python(source: Source) -> Routes:
    is_django = any(name.startswith("django.") for name, _ in source.imports)
    mounts = [
        (text_of(call.arguments[0]), prefix)
        for call in source.calls.values()
        if call.name in ("include_router", "register_blueprint") and call.arguments
        for prefix in source.constants(call.keyword("prefix", "url_prefix"))
    ]
    for call in source.calls.values():
        is_decorator = bool(call.node.parent and call.node.parent.type == "decorator")
        verb, line = call.name.removeprefix("add_").upper(), line_of(call.node)
        if is_django and call.name in ("path", "re_path") and len(call.arguments) > 1:
            if not text_of(call.arguments[1]).startswith("include("):
                yield from (("", path, line) for path in _first(source, call) if path)
            continue
        if not call.receiver or not (
            is_decorator or (call.name.startswith("add_") and _imports(source, _PYTHON_SERVERS))
        ):
            continue
        if verb in METHODS and text_of(call.receiver).rpartition(".")[2] != "mock":
            methods = [verb]
        elif verb in ("ROUTE", "API_ROUTE", "URL_RULE"):
            methods = source.constants(call.keyword("methods", "method")) or ["GET"]
        else:
            continue
        maker = _maker(source, call.receiver)
        own = "".join(source.constants(maker and maker.keyword("prefix", "url_prefix"))[:1])
        # Flask's mount replaces a blueprint's own prefix, where FastAPI's goes before it.
        is_blueprint = maker and maker.name == "Blueprint"
        prefixes = [mount if is_blueprint else mount + own for mount in _mounted_at(call.receiver, mounts)]
        for method, prefix, path in product(methods, prefixes or [own], _first(source, call, "path", "rule")):
            if path.startswith("/") or (prefix and not path):
                yield method.upper(), _joined(prefix, path), line


def go(source: Source) -> Routes:
    if not _imports(source, _GO_SERVERS):
        return
    limits = {
        call.receiver.id: call for call in source.calls.values() if call.name == "Methods" and call.receiver
    }
    for call in source.calls.values():
        is_verb = call.name.upper() in METHODS
        if len(call.arguments) < 2 or not (is_verb or call.name in ("Handle", "HandleFunc", "Any")):
            continue
        if is_verb and _CLIENTS.fullmatch(text_of(call.receiver)[-40:]):
            continue
        for pattern in _first(source, call):
            method, _, path = pattern.rpartition(" ")
            named = limits[call.node.id].arguments if call.node.id in limits else []
            methods = [text_of(constant).strip('"').rpartition("Method")[2].upper() for constant in named]
            prefix = _go_prefix(source, call)
            if path.startswith("/") or (prefix and not path):
                for verb in methods or [call.name.upper() if is_verb else method.strip()]:
                    yield verb if verb in METHODS else "", _joined(prefix, path), line_of(call.node)


def _go_prefix(source: Source, call: Call) -> str:
    groups, group = [], call
    for _ in range(_MAX_GROUPS):
        if (maker := _maker(source, group.receiver)) is None:
            break
        groups.append(group := maker)
    around = filter(None, (source.calls.get(ancestor.id) for ancestor in source.ancestors(call.node)))
    prefix = ""
    for scope in [*groups, *(outer for outer in around if outer.name == "Route")]:
        if scope.name in ("Group", "PathPrefix", "Route"):
            prefix = _joined("".join(_first(source, scope)[:1]), prefix)
    return prefix


def _around(source: Source, node: Node) -> list[Call]:
    """The annotations or decorators of the class that holds a node."""
    classes = ("class_declaration", "interface_declaration")
    holder = next((ancestor for ancestor in source.ancestors(node) if ancestor.type in classes), None)
    if holder is None:
        return []
    exported = (
        holder.parent.named_children if holder.parent and holder.parent.type == "export_statement" else []
    )
    marks = [
        child for child in (*holder.named_children, *exported) if child.type in ("modifiers", "decorator")
    ]
    return [
        source.calls[child.id] for mark in marks for child in mark.named_children if child.id in source.calls
    ]


def _below_class(source: Source, call: Call, paths: list[str], *marks: str) -> Iterator[str]:
    outer = next((annotation for annotation in _around(source, call.node) if annotation.name in marks), None)
    for prefix, path in product(_paths(source, outer), paths):
        yield "/" + _joined(prefix, path).lstrip("/")


def _paths(source: Source, mark: Call | None) -> list[str]:
    """A prefix whose value is unknown gives no routes, since a partial route would be wrong."""
    stated = mark and (mark.keyword("value", "path") or next(iter(mark.arguments), None))
    return source.constants(stated) if stated else [""]


def java(source: Source) -> Routes:
    for call in source.calls.values():
        marks = call.node.parent
        if not (
            marks and marks.type == "modifiers" and marks.parent and marks.parent.type == "method_declaration"
        ):
            continue
        verb, line = call.name.removesuffix("Mapping").upper(), line_of(call.node)
        if verb not in (*METHODS, "REQUEST") or any(
            annotation.name.endswith(("FeignClient", "RestClient"))
            for annotation in _around(source, call.node)
        ):
            continue
        if call.name.endswith("Mapping"):
            stated = re.findall("|".join(METHODS), text_of(call.keyword("method")))
            paths = _below_class(source, call, _paths(source, call), "RequestMapping")
            yield from (
                (*route, line) for route in product([verb] if verb in METHODS else stated or [""], paths)
            )
        elif call.name in METHODS and not call.arguments:
            beside = filter(None, (source.calls.get(child.id) for child in marks.named_children))
            own = _paths(
                source, next((annotation for annotation in beside if annotation.name == "Path"), None)
            )
            yield from ((verb, path, line) for path in _below_class(source, call, own, "Path"))


def javascript(source: Source) -> Routes:
    is_server = _imports(source, _SCRIPT_SERVERS)
    is_nest = any(name.startswith("@nestjs/") for name, _ in source.imports)
    mounts = [
        (text_of(call.arguments[-1]), prefix)
        for call in source.calls.values()
        if call.name in ("use", "route") and len(call.arguments) > 1
        for prefix in _first(source, call)
    ]
    for call in source.calls.values():
        verb, line = call.name.upper(), line_of(call.node)
        if is_server and call.name == "route" and (path := call.keyword("url", "path")):
            found = product(map(str.upper, source.constants(call.keyword("method"))), source.constants(path))
            yield from ((method if method in METHODS else "", route, line) for method, route in found)
        if verb not in (*METHODS, "ALL"):
            continue
        method = verb if verb in METHODS else ""
        if is_nest and call.node.parent and call.node.parent.type == "decorator":
            yield from (
                (method, route, line)
                for route in _below_class(source, call, _paths(source, call), "Controller")
            )
        elif call.receiver and (is_server or text_of(call.receiver) in ("app", "router", "fastify")):
            yield from ((method, route, line) for route in _script_paths(source, call, mounts))


def _script_paths(source: Source, call: Call, mounts: list[tuple[str, str]]) -> Iterator[str]:
    # As in `app.route("/a").get(show).put(change)`.
    head = call
    while head.name != "route" and head.receiver and head.receiver.id in source.calls:
        head = source.calls[head.receiver.id]
    if head.name != "route" and (len(call.arguments) < 2 or call.arguments[-1].type == "object"):
        return
    if _CLIENTS.fullmatch(text_of(head.receiver)[-40:]):
        return
    maker = _maker(source, head.receiver)
    prefixes = _mounted_at(head.receiver, mounts) or source.constants(maker and maker.keyword("prefix"))
    for prefix, path in product(prefixes or [""], _first(source, head if head.name == "route" else call)):
        if path.startswith("/"):
            yield prefix if prefix and path == "/" else _joined(prefix, path)


def by_file_name(key: str, text: str) -> Routes:
    """Next.js takes a route from a file's path. Its handler is named after a method, or tests for one."""
    if found := _NEXT_FILE.search(key):
        path = "/" + re.sub(r"\([^/]*\)(/|$)|/index$", "", found[1] or found[2] or "").rstrip("/")
        form = r"""["']({})["']""" if found[1] else r"export\s+(?:async\s+)?(?:function|const)\s+({})\b"
        uses = list(re.finditer(form.format("|".join(METHODS)), text))
        yield from ((use[1], path, text.count("\n", 0, use.start()) + 1) for use in uses)
        if found[1] and not uses and "export default" in text:
            yield "", path, 1


_BY_LANGUAGE = {"python": python, "go": go, "java": java, "javascript": javascript}


def in_calls(source: Source, language: str) -> Routes:
    if language in _BY_LANGUAGE:
        yield from _BY_LANGUAGE[language](source)
