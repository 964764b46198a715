"""The syntax of a config file, by its name or else by its content."""

import re
from collections.abc import Callable

from kgraph_platform.crawler.formats.config import blocks, kinds, markup, proxies, syntaxes
from kgraph_platform.crawler.formats.config.syntaxes import Entries
from kgraph_platform.regexes import regex

NGINX = "nginx"
READERS: dict[str, Callable[[str], list[Entries]]] = {
    "yaml": syntaxes.read_yaml,
    "json": syntaxes.read_json,
    "toml": syntaxes.read_toml,
    "properties": syntaxes.read_properties,
    "env": syntaxes.read_dotenv,
    "ini": syntaxes.read_ini,
    "xml": markup.read_xml,
    "hocon": blocks.read_hocon,
    "logstash": blocks.read_logstash,
    "fluent": blocks.read_fluent,
    "httpd": proxies.read_httpd,
    "haproxy": proxies.read_haproxy,
    "caddy": proxies.read_caddy,
    "vcl": proxies.read_vcl,
}

_BY_ENDING = {
    ending: ending for ending in ("yaml", "json", "toml", "properties", "env", "ini", "hocon", "vcl", "caddy")
} | {"yml": "yaml", "jsonc": "json", "json5": "json", "hjson": "hocon", "cnf": "ini"}
_TELLS_NOTHING = ("conf", "cfg", "config", "xml", "nginx", "vhost", "htaccess")
_NAMES_WITHOUT_ENDING = ("*caddyfile*", "nginx", "default", "*.conf.*")
NAMES = (
    *(f"*.{ending}" for ending in (*_BY_ENDING, *_TELLS_NOTHING, *kinds.TEMPLATE_ENDINGS)),
    *_NAMES_WITHOUT_ENDING,
)

# The first that is found decides.
_BY_CONTENT = [
    (syntax, regex(sign, re.MULTILINE))
    for syntax, sign in {
        "xml": r"(?i)<(?:\w+:)?(?:configuration|beans|persistence|hibernate-configuration|context|nlog"
        r"|log4net|connectionStrings|appSettings|included)(?:>|\s+[\w:]+=)",
        NGINX: r"(?:^|[{;])[ \t]*(?:[a-z]+_pass\s+[^\s=][^;\n]{0,500};|upstream\s+\S+\s*\{"
        r"|server\s*\{\s*listen\s|(?:worker_processes|server_name|try_files)[ \t]+[^\s=])",
        "httpd": r"(?i)^[ \t]*(?:<(?:VirtualHost|IfModule|Directory)\s"
        r"|(?:ProxyPass\w*|BalancerMember|RewriteRule|SetHandler|LoadModule)[ \t]+[^\s=])",
        "caddy": r"^[ \t]*(?:reverse_proxy|php_fastcgi)[ \t]+[^\s=]",
        "vcl": r"""^[ \t]*\.host[ \t]*=[ \t]*["]""",
        "haproxy": r"^[ \t]*(?:backend|listen)[ \t]+[\w.${}-]+(?:[ \t]+\S*:\d+)?[ \t]*(?:#.*)?$",
        "logstash": r"^[ \t]*(?:input|output|filter)\s*\{(?s:.{0,2000}?)=>",
        "fluent": r"^[ \t]*(?:<(?:match|source)[ >]|\[(?:OUTPUT|INPUT|SERVICE)\])",
        "toml": r"^[ \t]*\[\[(?:inputs|outputs)\.",
        "json": r'\A\s*\{\s*"',
        "hocon": r"""^[ \t]*[\w."-]+[ \t]*(?:[=:][ \t]*)?\{[ \t]*$|\$\{\?""",
        "yaml": r"^[\w.-]+:[ \t]*\n[ -]",
        "ini": r"^[\w.-]+[ \t]*=|^\[[\w .:-]+\]",
    }.items()
]


def may_have_a_syntax(key: str) -> bool:
    """It rules out the templates of pages and of code, and XML that lies with no configuration."""
    name, ending = kinds.plain_name(key), kinds.ending_of(key)
    if ending == "xml":
        return kinds.is_named_as_config(key) or kinds.lies_with_config(key)
    return ending in (*_BY_ENDING, *_TELLS_NOTHING, "") or "caddyfile" in name


def syntax_of(key: str, text: str) -> str | None:
    name, ending = kinds.plain_name(key), kinds.ending_of(key)
    if "caddyfile" in name:
        return "caddy"
    if ending in _BY_ENDING:
        return _BY_ENDING[ending]
    text = re.sub(r"\r\n?", "\n", text)
    is_markup = text.lstrip().startswith("<")
    found = (syntax for syntax, sign in _BY_CONTENT if (is_markup or syntax != "xml") and sign.search(text))
    syntax = next(found, None)
    if syntax == "ini" and name.startswith(("application.", "reference.")):
        return "hocon"
    # Scripts, pages and code hold lines that look like keys and values.
    is_other = ending == "xml" or text.startswith("#!") or ending not in (*_TELLS_NOTHING, "")
    return None if is_other and syntax in ("ini", "yaml", "hocon") else syntax
