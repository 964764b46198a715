"""Who implements each contract, and so does what the contract says of its implementers."""

from collections import defaultdict

from kgraph_platform.crawler.claims import Claims, Contract, Implementers, Uses
from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.common.prose import digest
from kgraph_platform.crawler.link.builders import Builder, Builders
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.link.mentions import services_by_name
from kgraph_platform.model.elements import type_of


def attach_contracts(claims: Claims, declarations: Declarations) -> None:
    id_of = declarations.context.id_of
    contracts = [(id_of(contract.thing), contract) for contract in claims.of(Contract)]
    if not contracts:
        return
    builders, consumed = Builders(declarations), set(declarations.edges("depends_on"))
    for node, contract in contracts:
        built = builders.at(folder_of(contract.place.file))
        # A client's copy of a contract lies in its folder too.
        if not any((builder, node) in consumed for builder, _ in built):
            for builder, purpose in built:
                declarations.edge(builder, "implements", node, contract.place, purpose=purpose)
    _implement_by_name(contracts, declarations)
    implementers: dict[str, list[Builder]] = defaultdict(list)
    for builder, node in declarations.edges("implements"):
        implementers[node].append((builder, declarations.purpose_of((builder, "implements", node))))
    for use in claims.of(Uses):
        if isinstance(use.subject, Implementers):
            for builder, purpose in implementers[id_of(use.subject.contract)]:
                declarations.relate(builder, use.relationship, use.target, use.place, purpose)


def _implement_by_name(contracts: list[tuple[str, Contract]], declarations: Declarations) -> None:
    implemented, named = (
        {node for _, node in declarations.edges("implements")},
        services_by_name(declarations),
    )
    for node, contract in contracts:
        if node in implemented or not contract.service_names:
            continue
        services = next(filter(None, (named.get(digest(name)) for name in contract.service_names)), [])
        real = [members for members in services if not all(map(declarations.purpose_of, members))] or services
        if len(real) != 1 or type_of(real[0][0]) == "catalog.resource":
            message = "no service is built from this contract's folder, or has its title"
            declarations.warn(contract.place, message)
            continue
        implemented.add(node)
        for member in real[0]:
            declarations.edge(
                member, "implements", node, contract.place, None, declarations.purpose_of(member)
            )
