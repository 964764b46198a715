"""Cutting the URLs within a value down to their schemes, hosts and ports."""

import re

from kgraph_platform.regexes import regex

REFERENCE = "\ue000-\uf8ff"
"""The private characters that stand for references to variables while a value is cut, as a range."""

# A URL reaches to the next space or URL.
_URL = regex(r"(?<![\w+.:-])([\w+.:-]*)://((?:(?![,;\"'|]{1,3}[\w+.:-]{1,40}://)\S)*)")
_HOST = rf"(?:\[[0-9A-Fa-f:]+\]|[\w.*{REFERENCE}-]++)"
_PORT = rf"(?::(?:[0-9]{{1,5}}+|[{REFERENCE}]))"
_HOSTS = regex(rf"/?{_HOST}{_PORT}?(?>(?:,{_HOST}{_PORT})*)")
_BEFORE_PARAMETERS = regex(rf"{_HOSTS.pattern}(?>(?:,{_HOST})*)(?:/[^@?;]*+)?[?;][\w.-]+=")
# Paths on the web often hold an `@`. After a port it may end a login, unless a longer path precedes it.
_BEFORE_WEB_PATH = regex(r"[^:/?#@]++[/?#]|[^:/?#@]++:[0-9]{1,5}/(?:@|[^@/]*+/)")
# A store's URL may name its server in the query, as `s3://bucket?endpoint=minio:9000` does.
_HOST_PARAMETER = regex(rf"[?&](?:endpoint|host)=((?:https?://)?{_HOST}{_PORT}?)(?=/?(?:&|$))")
_WEB = {"http", "https", "ws", "wss"}


def without_logins_and_paths(text: str) -> str:
    """A `/` stays where a path was, so that nothing that is appended later becomes part of the host."""
    return _URL.sub(_cut, text) if "://" in text else text


def _cut(url: re.Match[str]) -> str:
    scheme, rest = url.groups()
    is_web = scheme.rpartition(":")[2].lower() in _WEB
    rest = rest[_end_of_login(rest, is_web) :]
    hosts = _HOSTS.match(rest)
    after = rest[hosts.end() :] if hosts else ""
    if not hosts or after.startswith(":"):
        return ""
    # Parameters such as `;failoverPartner=host` are read as pairs, and a quote closes what was opened.
    kept = after if after.startswith((";", ",", '"', "'")) else "/" if after else ""
    named = _HOST_PARAMETER.findall(after) if not is_web and kept == "/" else []
    cut = ",".join(f"{scheme}://{host}" for host in hosts[0].split(",")) + kept
    return " ".join([cut, *(f"host={host}" for host in named)])


def _end_of_login(rest: str, is_web: bool) -> int:
    """Passwords are not always escaped, so a login reaches to the last `@` that is in no parameter."""
    start = 0
    while (sign := rest.find("@", start)) >= 0:
        if _BEFORE_PARAMETERS.match(rest, start):
            break
        # After an `@`, only a name with a dot is taken for the host, since the password may go on.
        may_be_host = not start or "." in rest[start:sign].partition("/")[0]
        if is_web and may_be_host and _BEFORE_WEB_PATH.match(rest, start):
            break
        start = sign + 1
    return start
