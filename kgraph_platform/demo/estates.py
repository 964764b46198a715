"""Made-up estates: which service uses what."""

import random
from typing import NamedTuple


class Service(NamedTuple):
    calls: tuple[str, ...] = ()
    """A name that is not in the estate is an outside host, which sends no spans."""
    database: tuple[str, str, int, str] | None = None
    """The database's system, host, port and name."""
    publishes: str | None = None
    consumes: str | None = None
    language: str = "go"


Estate = dict[str, Service]

SHOP: Estate = {
    "gateway": Service(calls=("storefront",), language="cpp"),
    "storefront": Service(calls=("catalog", "basket", "checkout", "suggestions"), language="nodejs"),
    "catalog": Service(database=("postgresql", "catalog-db", 5432, "catalog")),
    "suggestions": Service(calls=("catalog",), language="python"),
    "basket": Service(database=("redis", "basket-cache", 6379, "")),
    "checkout": Service(
        calls=("basket", "catalog", "payments"),
        database=("postgresql", "orders-db", 5432, "orders"),
        publishes="orders",
        language="java",
    ),
    "payments": Service(calls=("api.cards.example",), language="java"),
    "warehouse": Service(database=("postgresql", "orders-db", 5432, "stock"), consumes="orders"),
    "receipts": Service(calls=("mailer",), consumes="orders", language="python"),
    "mailer": Service(language="ruby"),
}


def entry_points(estate: Estate) -> list[str]:
    called = {name for service in estate.values() for name in service.calls}
    return [name for name, service in estate.items() if name not in called and not service.consumes]


def synthetic_estate(size: int, seed: int = 0) -> Estate:
    """Make `size` services in domains of ten.

    Each is a small tree of calls, some of them to other domains.
    """
    rng = random.Random(seed)
    names = [f"service-{number:05}" for number in range(size)]
    estate = {}
    for number, name in enumerate(names):
        domain, rank = divmod(number, 10)
        callees = [domain * 10 + child for child in (2 * rank + 1, 2 * rank + 2) if child < 9]
        if rank in (1, 2):
            callees.append(rng.randrange(-(-size // 10)) * 10 + 8)
        estate[name] = Service(
            calls=tuple(dict.fromkeys(names[callee] for callee in callees if callee < size)),
            database=("postgresql", f"db-{domain:04}", 5432, f"data_{rank}") if 4 <= rank < 9 else None,
            publishes=f"events-{domain:04}" if rank == 3 else None,
            consumes=f"events-{domain:04}" if rank == 9 else None,
        )
    return estate
