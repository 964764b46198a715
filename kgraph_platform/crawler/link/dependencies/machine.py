"""Addresses of the developer's machine, on which each service has a port of its own."""

from collections.abc import Sequence

from kgraph_platform.crawler.claims import Reaches
from kgraph_platform.crawler.formats.common.setting_names import words
from kgraph_platform.crawler.link.dependencies.addresses import DOCKER_HOST, LOOPBACK
from kgraph_platform.crawler.link.dependencies.calls import Call
from kgraph_platform.crawler.link.dependencies.keys import FRONT_END_WORDS
from kgraph_platform.crawler.link.dependencies.nearby import Nearby, only_service, reaching
from kgraph_platform.crawler.link.identity.services import Services
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.regexes import regex

_PORT_KEYS = ("server.port", "quarkus.http.port", "micronaut.server.port", "port", "http.port", "app.port")
_SPRING_PORT = 8080
_COMMON_PORTS = (80, 443, 8080)
_PRIVATE_IP = regex(r"(10\.\d+|192\.168)\.\d+\.\d+")


class Machine:
    def __init__(self, everyone: Sequence[Contents], services: Services) -> None:
        self._listening = Nearby(services, ((port, one) for one in everyone for port in _local_ports(one)))

    def callees(self, call: Call) -> list[Reaches]:
        """Where an address leads that no name does, if it is the machine's."""
        caller, address, found, basis, is_telemetry = call
        # A worker has its server's code, and so knows that server's own address.
        listening = [
            callee
            for callee in only_service(self._listening.some(address.port, caller))
            if not (LOOPBACK.fullmatch(address.host) and _run_one_program(caller, callee))
        ]
        own = [callee for callee in listening if callee.has_code]
        if DOCKER_HOST.fullmatch(address.host) or _is_on_the_machine(call):
            # In a container, a default for a stock server is that of a feature which nothing has switched on.
            is_a_default = found.setting.layer == "code" and address.variant.platform != "code"
            callees = own if is_a_default else listening
        elif LOOPBACK.fullmatch(address.host) or address.variant.platform == "k8s":
            callees = []
        elif _PRIVATE_IP.fullmatch(address.host) and address.port not in _COMMON_PORTS:
            callees = own
        else:
            # A name that only the developer's hosts file has, such as `peer1`, is that of the own registry.
            kinds = [kind for kind in caller.uses if kind.has_key(found.key)]
            callees = [callee for callee in own if not callee.serves.isdisjoint(kinds)]
        return list(reaching(caller, callees, found.setting.place, basis, is_telemetry))


def leads_nowhere(call: Call) -> bool:
    """Whether it is the Docker host's as a default for development, or at the caller's own port."""
    is_own = call.address.port in call.caller.running.workload.published
    return bool(DOCKER_HOST.fullmatch(call.address.host)) and (
        is_own or call.found.setting.layer != "manifest"
    )


def _run_one_program(one: Contents, other: Contents) -> bool:
    return one.has_code and other.has_code and one.running.folder == other.running.folder


def _is_on_the_machine(call: Call) -> bool:
    setting = call.found.setting
    if not LOOPBACK.fullmatch(call.address.host) or call.address.port in _own_ports(call.caller):
        return False
    if setting.use:
        # A logging driver runs on the machine, and a proxy's `localhost` is its own container.
        return setting.layer == "manifest" or call.address.variant.platform == "code"
    is_for_browsers = not FRONT_END_WORDS.isdisjoint(words(call.found.key)[-3:])
    return setting.layer in ("code", "file") and not (setting.is_excerpt or is_for_browsers)


def _own_ports(contents: Contents) -> set[int]:
    stated = contents.settings.get(*_PORT_KEYS)
    if stated and stated.value.isdecimal():
        return {int(stated.value), *contents.running.workload.ports}
    is_spring = any(package.startswith("spring-") for package in contents.packages)
    is_default = is_spring and not stated and not contents.lacks_config
    return {*contents.running.workload.ports, *[_SPRING_PORT] * is_default}


def _local_ports(contents: Contents) -> set[int]:
    """Those at which a developer's machine reaches it."""
    workload = contents.running.workload
    if contents.packages or workload.key.variant.platform == "code":
        return {*workload.published, *_own_ports(contents)}
    return set(workload.published)
