"""The texts in a file that may be addresses, each under its most telling name."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from kgraph_platform.crawler.formats.code.discovery import discovered, with_usual_scheme
from kgraph_platform.crawler.formats.code.nodes import (
    Call,
    last_name,
    line_of,
    tail_of,
)
from kgraph_platform.crawler.formats.code.operations import outermost
from kgraph_platform.crawler.formats.code.partial import UNKNOWN, known_part
from kgraph_platform.crawler.formats.code.syntax import LIST_MAKERS
from kgraph_platform.crawler.formats.code.texts import Evaluator, without_slots
from kgraph_platform.crawler.formats.common.references import references
from kgraph_platform.crawler.formats.common.setting_names import (
    ARGUMENT,
    names_a_credential,
    names_a_host,
    names_a_port,
    names_an_address,
    words,
)
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

_HOST_KEY = "host"
_MAY_BE_ADDRESS = re.compile(
    rb"(?i)://|[\w}]:\d{2}|^\W{1,2}:\d{2}|(?:host|server|source|addr\w*) ?=|\$\{|@tcp"
)
_EVIDENT = regex(
    r"(?i)://|[a-z}][\w-]{0,63}:(?:80|443|\d{4,5}|\$\{\w*port)(?![\d.-])"
    r"|\b(?:host|server|data source) ?=|@tcp\("
)
_PROSE = regex(r"(?:^|\s)[^\s=;,]+\s+[^\s=;,]+(?:\s|$)|^[^=,]*[^=,\s]\s+[^\s=]|<\w|\n")
_NAME = regex(r"[A-Za-z$][^\s]*")
_RUN_TOGETHER = regex(r"^(?!local|v)([a-z]{2,12})(host|hostname)$")
_HAS_PORT = regex(r":\d{2,5}$")
_WORD_AS_DEFAULT = regex(r":-?(?!(?:true|false)\})[a-z][\w.-]*\}")
_PATH_KEYS = word_set("url urls uri endpoint endpoints")
_SETTERS = word_set("set with use add base bootstrap for")
# The first argument of these is a host.
_CONNECTS = regex(
    r"(?i)(?!dis|on|is|has|close)(\w*(connect(ion)?(async|parameters|factory|pool)?|dial(context|timeout)?)"
    r"|(strict)?redis(client|standaloneconfiguration)?|jedis(pool)?|(mongo|memcached?|smtp|tcp|mqtt)client"
    r"|createclient|foraddress|fortarget|(in)?secure_channel|smtp(_ssl)?|mysqli|httphost|inetsocketaddress"
    r"|socket|fsockopen|addserver|addcontactpoints?|newcluster|gethostbyname|lookuphost"
    r"|elasticsearch|opensearch|cluster|minio|influxdbclient)"
)
_GIVES_ADDRESS = regex(r"(?i)\w*service_?(url|uri|addr(ess)?|host|endpoint)\w*")
_PUTS = word_set("put set Set setProperty setParameter define Add config option setdefault setIfMissing")
# Whatever is said to these, or named so, is shown or compared, or says how the program itself is reached.
_SHOWN_CALLS = regex(
    r"(?i)(f?print|e?println|log|debug|info|warn|error|fatal|panic|trace|assert|expect$|puts|write(line)?$|echo"
    r"|raise|alert|wrapf?$|.*(exception|error)$|(starts|ends)_?with|has(prefix|suffix)|equals|contains|includes"
    r"|replace|g?sub$|match|split|indexof|listen|bind$|serve$|run$|useurls|.*redirect|.*origins?$|.*cors"
    r"|api(operation|param|model|info|property)|schema$|server$|contact$|license|deprecated|obsolete|xml)"
)
_SHOWN_ENDINGS = word_set("""
    help usage description doc example examples sample title summary message msg text label placeholder link
    links href namespace issuer issuers icon logo context
""")
_SHOWN_WORDS = word_set("""
    docs documentation homepage license terms xmlns audience origin origins cors redirect redirects logout
    listen bind allowed referer referrer swagger callback patterns
""")
_STATEMENTS = ("statement", "declaration", "definition", "block", "body", "function", "func_literal")


@lru_cache(maxsize=4096)
def _takes_a_host(callee: str) -> bool:
    return len(callee) < 60 and bool(_CONNECTS.fullmatch(callee) or _GIVES_ADDRESS.fullmatch(callee))


class Addresses:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._source = evaluator, evaluator.source
        named = (*self._source.bindings.items(), *evaluator.returned.items())
        self._keys = {value.id: _spelled_out(name) for name, values in named for value in values}
        self._keys.update((value.id, key) for key, value in self._source.fields)
        self._ports: dict[int, Node] = {}
        self._seeds = [value for name, values in named if _is_host_key(name) for value in values]
        self._seeds += (value for key, value in self._source.fields if _is_host_key(key))
        self._functions = {function.name: function for function in self._source.functions if function.name}
        for call in self._source.calls.values():
            self._name_arguments(call)

    def _name_arguments(self, call: Call) -> None:
        if call.node.id in self._evaluator.lookups or not call.parentheses:
            return
        callee = last_name(call.receiver) if call.name == "new" else call.name
        if _takes_a_host(callee):
            # Go's `Dial` takes a context or a network first.
            arguments = [part for part in call.arguments if tail_of(part) not in ("ctx", '"tcp"', '"udp"')]
            # Node's Redis clients take the port first.
            if arguments and arguments[0].type == "number":
                arguments = arguments[1::-1]
            named = [(_HOST_KEY, argument) for argument in arguments[:1] if argument.type != "object"]
            if len(arguments) > 1:
                self._ports[arguments[0].id] = arguments[1]
        elif _is_host_key(callee) and (len(words(callee)) == 1 or words(callee)[0] in _SETTERS):
            named = [(callee, argument) for argument in call.arguments[:1]]
        elif callee in _PUTS and len(arguments := call.arguments) == 2:
            named = [(last_name(arguments[0]).removesuffix("_CONFIG"), arguments[1])]
        elif callee in self._functions:
            passed = zip(self._functions[callee].parameter_names, call.arguments, strict=False)
            named = [(name, argument) for name, argument in passed if _is_host_key(name)]
        else:
            return
        for key, argument in named:
            self._keys[argument.id] = key
            if _is_host_key(key):
                self._seeds.append(argument)

    def entries(self) -> Iterator[tuple[str, str, int]]:
        """The key, text and line of each."""
        evaluator, decided = self._evaluator, set[int]()
        for node, text in discovered(evaluator, decided):
            yield "url", known_part(text, True), line_of(node)
        seeds = [item for seed in self._seeds for item in self._source.leaves(seed)]
        seeds += (node for node in self._source.marked["string"] if _MAY_BE_ADDRESS.search(node.text or b""))
        seeds += (lookup.node for lookup in evaluator.lookups.values() if not lookup.is_section)
        seeds += evaluator.joined
        wholes = (outermost(self._source, seed, evaluator.lookups) for seed in seeds)
        ordered = sorted(dict.fromkeys(wholes), key=lambda whole: whole.start_byte)
        # Only when all are evaluated is it known which have served as defaults.
        for whole, texts in [(whole, evaluator.texts(whole)) for whole in ordered]:
            if whole.id not in evaluator.defaults and whole.id not in decided and texts != [UNKNOWN]:
                yield from self._entries_of(whole, texts)

    def _entries_of(self, whole: Node, texts: list[str]) -> Iterator[tuple[str, str, int]]:
        path = self._path_to(whole)
        if path is None:
            return
        for text in texts:
            key, is_lookup = self._key_of(text, ".".join(path) or ARGUMENT)
            if words(key)[-1] in _SHOWN_ENDINGS or not _SHOWN_WORDS.isdisjoint(words(key)):
                continue
            text = known_part(with_usual_scheme(without_slots(text)), names_an_address(key))
            if _PROSE.search(text):
                continue
            if _EVIDENT.search(text):
                yield key, text, line_of(whole)
            elif _may_be_host(key, text, is_lookup) and not any(map(names_a_credential, path[-1:])):
                yield key, text + self._port_after(whole, text), line_of(whole)

    def _key_of(self, text: str, place: str) -> tuple[str, bool]:
        """A text that is one look-up goes by its variable, unless only its place calls it a host."""
        first = next(references(text), None) if text.startswith("${") else None
        if not first or first.end < len(text) or first.key in self._evaluator.foreign:
            return place, False
        is_place_telling = names_a_credential(place) or (names_a_host(place) and not names_a_host(first.name))
        return place if is_place_telling else first.name, True

    def _port_after(self, host: Node, text: str) -> str:
        port = self._evaluator.texts(self._ports.get(host.id))[0]
        return f":{port}" if port.isdecimal() and len(port) > 1 and "$" not in text else ""

    def _path_to(self, whole: Node) -> list[str] | None:
        """The value's name after those of the literals around it. `None` if it is only shown or compared."""
        path: list[str] = []
        is_named, has_met_call, around = True, False, self._source.ancestors(whole)[:16]
        for node in (whole, *around):
            call = self._source.calls.get(node.id) if node != whole else None
            if call and call.name not in LIST_MAKERS:
                if not has_met_call and _SHOWN_CALLS.match(call.name) and not _takes_a_host(call.name):
                    return None
                # An argument of `Client("x")` is not named by the variable that holds the client.
                is_named, has_met_call = False, True
            elif _is_comparison(node) or node.type.startswith(("throw", "raise", "assert", "echo", "import")):
                return None
            if is_named and (key := self._keys.get(node.id)):
                path.insert(0, key)
            if node.type.endswith(_STATEMENTS):
                is_docstring = [node] == around[:1] and node.type == "expression_statement"
                return None if is_docstring and whole.id not in self._source.calls else path
        return path


def _may_be_host(key: str, text: str, is_lookup: bool) -> bool:
    if not _NAME.fullmatch(text):
        return False
    if is_lookup:
        return names_an_address(key) or names_a_port(key) or bool(_WORD_AS_DEFAULT.search(text))
    if _HAS_PORT.search(text):
        return names_an_address(key)
    # Under `url`, a bare word is a relative path.
    return names_a_host(key) and (text.startswith("$") or words(key)[-1] not in _PATH_KEYS)


def _is_comparison(node: Node) -> bool:
    operator = tail_of(node.child_by_field_name("operator"))
    return operator in ("==", "!=", "===", "!==") or node.type == "comparison_operator"


@lru_cache(maxsize=4096)
def _spelled_out(name: str) -> str:
    """`dbhost` and `servername` name hosts too."""
    return "server" if name == "servername" else _RUN_TOGETHER.sub(r"\1_\2", name)


@lru_cache(maxsize=4096)
def _is_host_key(name: str) -> bool:
    return names_a_host(_spelled_out(name))
