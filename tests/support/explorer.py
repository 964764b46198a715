"""Using the explorer's page."""

import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from tests.support.spans import call, ingest


def box(page, name):
    return page.locator("#scene").get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def query(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def labels(locator):
    return set(locator.evaluate_all("boxes => boxes.map(box => box.ariaLabel)"))


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def earlier_and_later(kgraph):
    """`web` calls `cart`, and later `mail` too. Gives a time in between."""
    ingest(kgraph, *call("web", "cart"))
    time.sleep(0.01)
    between = datetime.now(UTC).isoformat(timespec="milliseconds")
    time.sleep(0.01)
    ingest(kgraph, *call("web", "mail"), source="later")
    return between
