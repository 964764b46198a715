"""A strict stand-in for ArangoDB 3.12's HTTP API, written from its documentation.

It fails items one by one, keeps no order within a batch or a result, pages and expires its cursors, checks
each account's rights by database and collection, and refuses every route, option and query that it does not
know. It can lose a reply, and answer as a cluster does.

As a process: python -m tests.support.arango_double [PORT]. It prints its URL, and `root` has no password.
"""

import base64
import itertools
import json
import random
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from tests.support.arango_aql import Query, Refusal, unknown
from tests.support.arango_model import Database, Graph

# On a database, READ is Access. On a collection, it is Read Only.
NO_ACCESS, READ, WRITE, ADMINISTRATE = range(4)

_ROUTES = []
# The driver always sends these. They are known only when off.
_OFF = {"returnNew", "returnOld", "silent", "dropCollection", "dropCollections"}


def _route(method, path, right, options="", fields=None):
    """`right` is needed on the database."""

    def register(handler):
        known_fields = fields and set(fields.split())
        _ROUTES.append(
            (method, re.compile(path.replace("*", "([^/]+)")), right, options.split(), known_fields, handler)
        )
        return handler

    return register


class _Cursor:
    def __init__(self, rows, size, allows_retry, idle_seconds):
        self.pages = [rows[start : start + size] for start in range(0, len(rows), size)] or [[]]
        self.allows_retry, self.idle_seconds = allows_retry, idle_seconds
        self.last_page = self.used_at = 0


class ArangoDouble:
    def __init__(self, port=0):
        self.databases = {"_system": Database()}
        self.accounts = {"root": ("", ADMINISTRATE)}
        """Each user's password, and the level that holds where nothing is granted."""
        self.grants = {}
        """Levels by user, database and collection. `None` is the database itself, and `*` any collection."""
        self.db_servers = 0
        """With any, it is a cluster."""
        self.cursors = {}
        self.seconds = 0
        """The clock by which cursors expire. Only a test moves it."""
        self.loses_reply = lambda method, path: False
        """If so, the request is carried out and the connection is closed."""
        self.page_limit = 1_000
        self.is_down = False
        self.writes_left = None
        """When it runs out, that write is done in part and every later one is refused."""
        self.after_write = lambda: None
        self.unsynced_writes = 0
        self._random = random.Random(0)
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.double = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, target, headers, body):
        with self._lock:
            try:
                return self._dispatch(method, urlsplit(target), headers, json.loads(body) if body else None)
            except Refusal as refusal:
                return refusal.status, refusal.body

    def _dispatch(self, method, url, headers, body):
        if self.is_down:
            raise Refusal(503, 503, "service unavailable due to startup or maintenance mode")
        user = self._signed_in(headers.get("Authorization", ""))
        name, path = re.fullmatch(r"(?:/_db/([^/]+))?(.*)", url.path).groups("_system")
        granted = self._level(user, name)
        if granted == NO_ACCESS:
            raise Refusal(401, 11, "not authorized to execute this request")
        if name not in self.databases:
            raise Refusal(404, 1228, "database not found")
        options = {key: {"0": False, "1": True}.get(value, value) for key, value in parse_qsl(url.query)}
        for route_method, pattern, right, known_options, known_fields, handler in _ROUTES:
            if route_method == method and (match := pattern.fullmatch(path.removeprefix("/_api"))):
                strange = [
                    key for key, on in options.items() if key not in known_options and (on or key not in _OFF)
                ]
                if strange := strange + sorted(body.keys() - known_fields if known_fields else ()):
                    raise unknown(f"{strange} in {method} {path}")
                if granted < right:
                    raise Refusal(403, 11, "forbidden")
                request = SimpleNamespace(
                    name=name,
                    db=self.databases[name],
                    options=options,
                    body=body,
                    headers=headers,
                    user=user,
                )
                return handler(self, request, *match.groups())
        raise unknown(f"{method} {path}")

    def _signed_in(self, authorization):
        user, _, password = base64.b64decode(authorization.removeprefix("Basic ")).decode().partition(":")
        if user not in self.accounts or self.accounts[user][0] != password:
            raise Refusal(401, 11, "not authorized to execute this request")
        return user

    def _level(self, user, database, collection=None):
        """A grant by name wins. Otherwise the highest of the wider ones holds."""
        wildcard = max(self.accounts[user][1], self.grants.get((user, "_system", None), NO_ACCESS))
        on_database = self.grants.get((user, database, None), wildcard)
        if collection is None:
            return on_database
        wider = max(wildcard, on_database, self.grants.get((user, database, "*"), NO_ACCESS))
        return self.grants.get((user, database, collection), wider)

    def _collection(self, request, name, right):
        collection = request.db.collection(name)
        if self._level(request.user, request.name, name) < right:
            raise Refusal(403, 11, "forbidden")
        return collection

    def _need_server_rights(self, request):
        if self._level(request.user, "_system") < ADMINISTRATE:
            raise Refusal(403, 11, "forbidden")

    def _write(self, request, action, status=201):
        """One document or a list of them. A list is answered item by item, under a status of success."""
        is_list = isinstance(request.body, list)
        items = request.body if is_list else [request.body]
        order = self._random.sample(range(len(items)), len(items))
        results = [Refusal(409, 1200, "write-write conflict").body] * len(items)
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left < -1 or (self.writes_left < 0 and not is_list):
                raise Refusal(500, 1305, "the double was told to fail")
            order = order if self.writes_left >= 0 else order[: len(order) // 2]
        for index in order:
            try:
                results[index] = action(items[index])
            except Refusal as refusal:
                if not is_list:
                    raise
                results[index] = refusal.body
        self.after_write()
        is_synced = request.options.get("waitForSync", False)
        self.unsynced_writes += not is_synced
        return status if is_synced else 202, results if is_list else results[0]

    @_route("POST", "/database", ADMINISTRATE, fields="name")
    def _create_database(self, request):
        if request.name != "_system":
            raise Refusal(403, 1230, "operation only allowed in system database")
        if request.body["name"] in self.databases:
            raise Refusal(409, 1207, "duplicate database name")
        self.databases[request.body["name"]] = Database()
        return 201, {"result": True}

    @_route("DELETE", "/database/*", ADMINISTRATE)
    def _drop_database(self, request, name):
        if self.databases.pop(name, None) is None:
            raise Refusal(404, 1228, "database not found")
        return 200, {"result": True}

    @_route("GET", "/database/current", READ)
    def _current_database(self, request):
        in_cluster = {"replicationFactor": request.db.replication_factor, "sharding": request.db.sharding}
        return 200, {"result": {"name": request.name, **(in_cluster if self.db_servers else {})}}

    @_route("POST", "/user", READ, fields="user passwd active")
    def _create_user(self, request):
        self._need_server_rights(request)
        if request.body["user"] in self.accounts:
            raise Refusal(409, 1702, "duplicate user")
        self.accounts[request.body["user"]] = request.body["passwd"], NO_ACCESS
        return 201, {"user": request.body["user"], "active": True, "extra": {}}

    @_route("DELETE", "/user/*", READ)
    def _drop_user(self, request, user):
        self._need_server_rights(request)
        if self.accounts.pop(user, None) is None:
            raise Refusal(404, 1703, "user not found")
        return 202, {}

    @_route("PUT", "/user/*/database/*", READ, fields="grant")
    @_route("PUT", "/user/*/database/*/*", READ, fields="grant")
    def _grant(self, request, user, database, collection=None):
        self._need_server_rights(request)
        if collection not in (None, "*"):
            self.databases[database].collection(collection)
        levels = {"none": NO_ACCESS, "ro": READ, "rw": WRITE if collection else ADMINISTRATE}
        self.grants[user, database, collection] = levels[request.body["grant"]]
        return 200, {}

    @_route("GET", "/collection", READ)
    def _collections(self, request):
        held = request.db.collections.items()
        listed = [(name, each) for name, each in held if self._level(request.user, request.name, name)]
        return 200, {
            "result": [
                {"id": name, "name": name, "isSystem": False, "type": each.kind} for name, each in listed
            ]
        }

    @_route(
        "POST",
        "/collection",
        ADMINISTRATE,
        fields="name type waitForSync isSystem keyOptions replicationFactor",
    )
    def _create_collection(self, request):
        name, factor = request.body["name"], self._replication_factor(request)
        request.db.create_collection(name, request.body["type"])
        request.db.collection(name).replication_factor = factor
        return 200, {"name": name}

    def _replication_factor(self, request):
        factor = request.body.get("replicationFactor", request.db.replication_factor)
        if request.db.sharding == "single" and factor != request.db.replication_factor:
            raise Refusal(400, 10, "the collections of a OneShard database share one replication factor")
        if 0 < self.db_servers < factor:
            raise Refusal(400, 1487, "the number of current DB-Servers is lower than requested")
        return factor

    @_route("GET", "/collection/*/properties", READ)
    def _properties(self, request, name):
        factor = self._collection(request, name, READ).replication_factor
        return 200, {"name": name, **({"replicationFactor": factor} if self.db_servers else {})}

    @_route("PUT", "/collection/*/properties", ADMINISTRATE, fields="replicationFactor")
    def _configure(self, request, name):
        self._collection(request, name, WRITE).replication_factor = self._replication_factor(request)
        return self._properties(request, name)

    @_route("PUT", "/collection/*/truncate", READ, "waitForSync")
    def _truncate(self, request, name):
        collection = self._collection(request, name, WRITE)
        self._write(request, lambda _: collection.documents.clear())
        return 200, {"name": name}

    @_route("GET", "/index", READ, "collection")
    def _indexes(self, request):
        return 200, {"indexes": self._collection(request, request.options["collection"], READ).indexes}

    @_route("POST", "/index", ADMINISTRATE, "collection", "type fields inBackground")
    def _add_index(self, request):
        collection = self._collection(request, request.options["collection"], WRITE)
        status, index = collection.add_index(request.body)
        return status, index | {"error": False, "code": status}

    @_route("GET", "/document/*/*", READ)
    def _read(self, request, name, key):
        return 200, self._collection(request, name, READ).find(key)

    @_route("POST", "/document/*", READ, "waitForSync overwrite overwriteMode")
    def _insert(self, request, name):
        collection, mode = self._collection(request, name, WRITE), request.options.get("overwriteMode")
        if mode not in (None, "replace") or request.options.get("overwrite"):
            raise unknown("that way to overwrite")
        return self._write(request, lambda each: collection.insert(each, replaces=bool(mode)))

    @_route("PUT", "/document/*/*", READ, "waitForSync ignoreRevs overwrite")
    def _replace(self, request, name, key):
        collection = self._collection(request, name, WRITE)
        collection.find(key, None if request.options.get("ignoreRevs", True) else request.body.get("_rev"))
        return self._write(request, lambda each: collection.write(each | {"_key": key}))

    @_route("PATCH", "/document/*", READ, "waitForSync ignoreRevs overwrite keepNull mergeObjects")
    def _update(self, request, name):
        return self._write(request, self._collection(request, name, WRITE).update)

    @_route("DELETE", "/document/*", READ, "waitForSync ignoreRevs overwrite")
    def _remove_many(self, request, name):
        collection = self._collection(request, name, WRITE)
        return self._write(request, lambda each: collection.remove(each["_key"]), 200)

    @_route("DELETE", "/document/*/*", READ, "waitForSync ignoreRevs overwrite")
    def _remove(self, request, name, key):
        collection = self._collection(request, name, WRITE)
        return self._write(request, lambda _: collection.remove(key, request.headers.get("If-Match")), 200)

    @_route(
        "POST",
        "/cursor",
        READ,
        fields="query bindVars count batchSize ttl memoryLimit options stream allowRetry",
    )
    def _query(self, request):
        body = request.body
        query = Query(body["query"], body.get("bindVars", {}))
        collection = self._collection(request, query.collection, WRITE if query.removes else READ)
        cursor_id = str(next(self._ids))
        self.cursors[cursor_id] = _Cursor(
            query.run(collection.documents, self._random.shuffle),
            min(body.get("batchSize", 1_000), self.page_limit),
            body.get("options", {}).get("allowRetry", False),
            body.get("ttl", 30),
        )
        self.cursors[cursor_id].used_at = self.seconds
        return 201, self._page(request, cursor_id)[1]

    @_route("POST", "/cursor/*", READ)
    @_route("POST", "/cursor/*/*", READ)
    def _page(self, request, cursor_id, asked=None):
        cursor = self._cursor(cursor_id)
        number = int(asked or cursor.last_page + 1)
        is_repeat = cursor.allows_retry and number == cursor.last_page
        if number > len(cursor.pages) or not (is_repeat or number == cursor.last_page + 1):
            raise Refusal(404, 404, "batch not found")
        cursor.last_page, cursor.used_at = number, self.seconds
        page = {"result": cursor.pages[number - 1], "hasMore": number < len(cursor.pages), "id": cursor_id}
        if page["hasMore"]:
            page["nextBatchId"] = number + 1
        elif not cursor.allows_retry:
            del self.cursors[cursor_id], page["id"]
        return 200, page

    @_route("DELETE", "/cursor/*", READ)
    def _close_cursor(self, request, cursor_id):
        self._cursor(cursor_id)
        del self.cursors[cursor_id]
        return 202, {"id": cursor_id}

    def _cursor(self, cursor_id):
        cursor = self.cursors.get(cursor_id)
        if cursor is None or self.seconds - cursor.used_at > cursor.idle_seconds:
            self.cursors.pop(cursor_id, None)
            raise Refusal(404, 1600, "cursor not found")
        return cursor

    @_route("GET", "/gharial", READ)
    def _graphs(self, request):
        return 200, {"graphs": [graph.as_json() for graph in request.db.graphs.values()]}

    @_route("POST", "/gharial", ADMINISTRATE, fields="name options")
    def _create_graph(self, request):
        name = request.body["name"]
        if name in request.db.graphs:
            raise Refusal(409, 1925, "graph already exists")
        request.db.graphs[name] = Graph(name, request.db)
        return 202, {"graph": request.db.graphs[name].as_json()}

    @_route("POST", "/gharial/*/edge", ADMINISTRATE, fields="collection from to")
    def _define(self, request, name):
        request.db.graph(name).define(request.body, is_new=True)
        return 202, {}

    # `purge` is not in the documentation, but the driver sends it.
    @_route("PUT", "/gharial/*/edge/*", ADMINISTRATE, fields="collection from to purge")
    def _redefine(self, request, name, _):
        request.db.graph(name).define(request.body, is_new=False)
        return 202, {}

    @_route("DELETE", "/gharial/*/edge/*", ADMINISTRATE)
    def _undefine(self, request, name, collection):
        request.db.graph(name).undefine(collection)
        return 202, {}

    @_route("POST", "/gharial/*/vertex", ADMINISTRATE, fields="collection")
    def _add_orphan(self, request, name):
        request.db.graph(name).add_orphan(request.body["collection"])
        return 202, {}

    @_route("DELETE", "/gharial/*/vertex/*", ADMINISTRATE)
    def _remove_orphan(self, request, name, collection):
        request.db.graph(name).remove_orphan(collection)
        return 202, {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = self.server.double.answer(self.command, self.path, self.headers, body)
        if self.server.double.loses_reply(self.command, urlsplit(self.path).path):
            self.close_connection = True
            return
        payload = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ArangoDouble(*map(int, sys.argv[1:])) as double:
        print(double.url, flush=True)
        threading.Event().wait()
