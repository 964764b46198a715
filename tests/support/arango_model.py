"""The databases of the ArangoDB double: collections, documents, indexes and graphs."""

import itertools
import re

from tests.support.arango_aql import Refusal, unknown

DOCUMENT, EDGE = 2, 3

_KEY = r"[A-Za-z0-9_\-.@()+,=;$!*'%:]{1,254}"
_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,255}"
_revisions = itertools.count(1)


def _as_stored(value):
    """A whole double comes back without its fraction, and integers have 64 bits."""
    if isinstance(value, dict):
        return {key: _as_stored(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_stored, value))
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return float(value) if isinstance(value, int) and not -(2**63) <= value < 2**64 else value


class Collection:
    def __init__(self, name, kind):
        self.name, self.kind = name, kind
        self.replication_factor = 1
        self.documents = {}
        self.indexes = [{"id": f"{name}/0", "type": "primary", "fields": ["_key"]}]

    def find(self, key, revision=None):
        if key not in self.documents:
            raise Refusal(404, 1202, "document not found")
        if revision not in (None, self.documents[key]["_rev"]):
            raise Refusal(412, 1200, "conflict, _rev values do not match")
        return self.documents[key]

    def write(self, document):
        key = document.get("_key")
        if not (isinstance(key, str) and re.fullmatch(_KEY, key)):
            raise Refusal(400, 1221, "illegal document key")
        if self.kind == EDGE and not all(
            re.fullmatch(f"{_NAME}/{_KEY}", str(document.get(end))) for end in ("_from", "_to")
        ):
            raise Refusal(400, 1233, "edge attribute missing or invalid")
        old = self.documents.get(key)
        handle = {"_key": key, "_id": f"{self.name}/{key}", "_rev": f"_r{next(_revisions)}"}
        self.documents[key] = _as_stored(document) | handle
        return handle | ({"_oldRev": old["_rev"]} if old else {})

    def insert(self, document, replaces):
        if document.get("_key") in self.documents and not replaces:
            raise Refusal(409, 1210, "unique constraint violated")
        return self.write(document)

    def update(self, patch):
        if any(isinstance(value, dict) for value in patch.values()):
            raise unknown("how to merge objects")
        return self.write(self.find(patch["_key"]) | patch)

    def remove(self, key, revision=None):
        document = self.find(key, revision)
        del self.documents[key]
        return {field: document[field] for field in ("_key", "_id", "_rev")}

    def add_index(self, definition):
        if definition["type"] != "persistent" or any("." in field for field in definition["fields"]):
            raise unknown(f"the index {definition}")
        for index in self.indexes:
            if (index["type"], index["fields"]) == ("persistent", definition["fields"]):
                return 200, index | {"isNewlyCreated": False}
        index = {
            "id": f"{self.name}/{len(self.indexes)}",
            "type": "persistent",
            "fields": definition["fields"],
        }
        self.indexes.append(index)
        return 201, index | {"isNewlyCreated": True}


class Graph:
    def __init__(self, name, database):
        self.name, self._database = name, database
        self.definitions = {}
        self._members = set()

    @property
    def _used(self):
        return {name for each in self.definitions.values() for name in (*each["from"], *each["to"])}

    def as_json(self):
        return {
            "_id": f"_graphs/{self.name}",
            "_key": self.name,
            "_rev": "_r0",
            "name": self.name,
            "edgeDefinitions": list(self.definitions.values()),
            "orphanCollections": sorted(self._members - self._used),
        }

    def define(self, definition, *, is_new):
        name = definition["collection"]
        if is_new and name in self.definitions:
            raise Refusal(400, 1920, "multi use of edge collection in edge def")
        if not is_new and name not in self.definitions:
            raise Refusal(404, 1930, "edge collection not used in graph")
        self._need(name, EDGE)
        for vertex in (*definition["from"], *definition["to"]):
            self._need(vertex, DOCUMENT)
            self._members.add(vertex)
        self.definitions[name] = {field: definition[field] for field in ("collection", "from", "to")}

    def undefine(self, name):
        if self.definitions.pop(name, None) is None:
            raise Refusal(404, 1930, "edge collection not used in graph")

    def add_orphan(self, name):
        if name in self._members:
            raise Refusal(400, 1929 if name in self._used else 1938, "collection already used")
        self._need(name, DOCUMENT)
        self._members.add(name)

    def remove_orphan(self, name):
        if name not in self._members - self._used:
            raise Refusal(400, 1928, "collection is not in list of orphan collections")
        self._members.remove(name)

    def _need(self, name, kind):
        if name not in self._database.collections:
            self._database.create_collection(name, kind)
        if self._database.collections[name].kind != kind:
            raise Refusal(400, 1927, "collection has the wrong type")


class Database:
    def __init__(self):
        self.collections = {}
        self.graphs = {}
        self.replication_factor, self.sharding = 1, ""

    def create_collection(self, name, kind):
        if not re.fullmatch(_NAME, name):
            raise Refusal(400, 1208, "illegal name")
        if name in self.collections:
            raise Refusal(409, 1207, "duplicate name")
        self.collections[name] = Collection(name, kind)

    def collection(self, name):
        if name not in self.collections:
            raise Refusal(404, 1203, f"collection or view not found: {name}")
        return self.collections[name]

    def graph(self, name):
        if name not in self.graphs:
            raise Refusal(404, 1924, f"graph '{name}' not found")
        return self.graphs[name]
