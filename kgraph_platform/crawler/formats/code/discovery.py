"""The names that code asks a service registry for."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kgraph_platform.crawler.formats.code.nodes import Call, literal, tail_of
from kgraph_platform.crawler.formats.code.texts import Evaluator
from kgraph_platform.regexes import regex

_NAME_KEYWORDS = ("name", "value", "serviceId", "id", "app_id", "appId", "service_name", "serviceName")
_URL_KEYWORDS = ("url", "baseUri")
# By the call's name: what its receiver, or else its file, must mention.
_ASKS = {
    name: regex(mention)
    for names, mention in {
        "FeignClient ReactiveFeignClient RibbonClient LoadBalancerClient GrpcClient": "",
        "RegisterRestClient getNextServerFromEureka getInstancesByVipAddress getInstancesByAppId": "",
        "Client": "io.micronaut",
        "getInstances getApplication": "DiscoveryClient|EurekaClient",
        "choose": "LoadBalancer",
        "lb": "cloud.gateway",
        "getAllInstances selectInstances selectOneHealthyInstance": "nacos",
        "getHealthyServiceInstances getHealthServices Service service": "[Cc]onsul",
        "InvokeMethodAsync CreateInvokeMethodRequest CreateInvokeHttpClient InvokeMethodGrpcAsync": "Dapr",
        "invokeMethod invoke_method invoke InvokeMethod InvokeMethodWithContent": "dapr",
    }.items()
    for name in names.split()
}
_COMMON_CALLS = {"Service": "(?i)health|catalog", "service": "(?i)health|catalog", "invoke": "invoker"}
_GO_MICRO = regex(r"New\w+(Service|Client)")
_REGISTRY_URL = regex(r"(?:discovery|consul|etcd|nacos|xds|kubernetes)://[^/\s]*/(?:[\w.-]+/)*(?=[\w$])")
_DAPR_URL = regex(r"\S*/v1\.0/invoke/(?=[\w$])")
_ASPIRE_URL = regex(r"^https?(?:\+https?)?://(?:_\w+\.)?")


def with_usual_scheme(text: str) -> str:
    """A URL whose path names the service, as `discovery:///cart` does, becomes `lb://cart`."""
    if "/" not in text:
        return text
    if found := _REGISTRY_URL.match(text) or _DAPR_URL.match(text):
        return f"lb://{text[found.end() :]}"
    return _ASPIRE_URL.sub("http://", text) if "+http" in text[:12] or "://_" in text else text


def discovered(evaluator: Evaluator, decided: set[int]) -> Iterator[tuple[Node, str]]:
    """Each as a URL. The ids of the expressions that are thereby read are added to `decided`."""
    source = evaluator.source
    is_go_micro = any(re.search("go-micro|micro/micro", name) for name, _ in source.imports)
    mentions: dict[re.Pattern[str], bool] = {}
    for call in source.calls.values():
        if mention := _ASKS.get(call.name):
            if mention not in mentions:
                mentions[mention] = bool(mention.search(source.text))
            if not (
                mentions[mention] and re.search(_COMMON_CALLS.get(call.name, ""), tail_of(call.receiver))
            ):
                continue
        elif not (is_go_micro and _GO_MICRO.fullmatch(call.name) and len(call.arguments) == 2):
            continue
        name, url = call.keyword(*_NAME_KEYWORDS) or _first_name(call), call.keyword(*_URL_KEYWORDS)
        decided.update(node.id for node in (name, url) if node)
        names = [text if "://" in text else f"lb://{text}" for text in evaluator.texts(name)] if name else []
        yield from ((call.node, text) for text in _chosen(names, evaluator.texts(url) if url else []))


def _first_name(call: Call) -> Node | None:
    """Dapr takes a context or an HTTP method before it."""
    named = (
        part for part in call.arguments if literal(part) or not re.match("ctx|context|Http", tail_of(part))
    )
    return next(named, None)


def _chosen(names: list[str], urls: list[str]) -> Iterator[str]:
    """A URL wins over the name, which is the fallback of one such as `${cart.url:}`."""
    for url in filter(None, urls):
        yield f"{url[:-1]}{names[0]}}}" if url.endswith(":}") and names else url
    if not any(urls):
        yield from (name for name in names if not name.startswith("lb:///"))
