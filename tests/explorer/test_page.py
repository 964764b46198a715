import re
from itertools import pairwise

import pytest

from kgraph_platform.engines.profile import open_store
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import STATUS_RECORDS
from tests.support.declarations import HERE, declaring
from tests.support.explorer import box, labels, link, query, search
from tests.support.needs import need_module
from tests.support.spans import call, ingest

need_module("playwright", "dev")

from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow

HOSTILE = [
    '<img src=x onerror="document.title=1">',
    "</text><script>alert(1)</script>",
    'it\'s "q" &amp; `b` #?&name=%41+',
    "注文 サービス",
    "خدمة الدفع",
    "__proto__",
]


def test_the_three_kinds_of_arrow_differ_without_colour(page, shop):
    page.goto(shop)

    expect(page.locator("#scene .observed")).to_have_count(3)
    expect(page.locator("#scene .declared")).to_have_count(1)
    looks = {
        page.locator(f"#scene .{kind} .line").first.evaluate(
            "line => (style => style.strokeWidth + style.strokeDasharray)(getComputedStyle(line))"
        )
        for kind in ("both", "observed", "declared")
    }
    assert len(looks) == 3
    expect(page.locator("#scene .observed .diamond").first).to_be_visible()
    link(page, "Observed").click()
    expect(box(page, "reviews")).to_have_count(0)
    expect(page.locator("#scope")).to_contain_text("1 dependency hidden by the filter")


def test_a_click_shows_details_another_the_impact_and_the_url_holds_both(page, shop):
    page.goto(shop)
    box(page, "checkout").click()

    panel = page.locator("#panel")
    for text in ("@shop/ordering", "CODEOWNERS:", "node-1", "GET /checkout/{id}", "compose.yaml:"):
        expect(panel).to_contain_text(text)
    link(page, "Impact").click()
    expect(panel).to_contain_text("4 services are affected if checkout fails")
    assert query(page) == {"name": "checkout", "impact": "1"}
    page.reload()
    expect(page.locator(".node.hurt")).to_have_count(4)
    assert labels(page.locator(".node.hurt")) == {"storefront", "gateway", "warehouse", "receipts"}
    expect(panel.locator(".victim", has_text="warehouse")).to_contain_text("asynchronous")
    page.go_back()
    expect(panel).to_contain_text("Where it runs")
    page.go_back()
    expect(panel).to_be_hidden()


def test_drift_leads_to_evidence_and_changes_are_listed(page, shop):
    page.goto(shop)
    link(page, "Drift 4").click()

    expect(page.get_by_role("region", name="Undeclared")).to_contain_text(re.compile(r"compose\.yaml:\d+"))
    expect(page.get_by_role("region", name="Unresolved")).to_contain_text("api.cards.example")
    page.get_by_role("region", name="Unseen").get_by_role("link").click()
    expect(page.locator("#panel h2")).to_have_text("storefront depends on reviews")
    link(page, "Changes").click()
    expect(page.get_by_role("row", name="storefront → reviews")).to_contain_text("added")
    expect(page.locator("#sheet")).to_contain_text("The log reaches back only to")


def test_it_works_by_keyboard(page, shop):
    page.goto(shop)
    expect(box(page, "gateway")).to_be_visible()
    link(page, "Declared").focus()

    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#panel h2")).to_have_text("storefront")
    expect(box(page, "storefront")).to_be_focused()
    search(page, "MAIL")
    expect(page.locator("#panel h2")).to_have_text("mailer")
    page.keyboard.press("i")
    expect(box(page, "receipts")).to_have_class(re.compile("hurt"))
    page.keyboard.press("n")
    expect(page.locator(".node")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_be_hidden()


def test_the_map_pans_and_zooms_and_a_drag_selects_nothing(page, shop):
    page.goto(shop)
    checkout = box(page, "checkout")
    checkout.hover()
    before = checkout.bounding_box()

    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 + 90, before["y"] + before["height"] / 2, steps=3)
    page.mouse.up()
    assert checkout.bounding_box()["x"] == pytest.approx(before["x"] + 90, abs=4)
    page.keyboard.press("+")
    assert checkout.bounding_box()["width"] == pytest.approx(before["width"] * 1.25, rel=0.05)
    page.get_by_role("button", name="Fit").click()
    assert checkout.bounding_box() == pytest.approx(before, abs=4)
    assert query(page) == {}


def test_names_stay_text_in_every_view(page, kgraph, explore):
    resources = [{"service.name": name, "deployment.environment.name": HOSTILE[0]} for name in HOSTILE]
    ingest(kgraph, *(span for pair in pairwise(resources) for span in call(*pair)), source=HOSTILE[1])
    page.goto(explore(kgraph.home))

    def assert_no_markup():
        assert page.locator("body script, img:not(.brand img)").count() == 0

    for name in HOSTILE:
        box(page, name).click()
        expect(page.locator("#panel h2")).to_have_text(name)
        assert query(page)["name"] == name
        assert_no_markup()
    page.get_by_label("Environment").select_option(HOSTILE[0])
    page.get_by_label("Environment").blur()
    search(page, "注文")
    expect(page.locator("#panel h2")).to_have_text("注文 サービス")
    for key, place in (("i", ".rows .victim"), ("d", "#sheet .pair"), ("c", "#sheet tr:has(time)")):
        page.keyboard.press(key)
        expect(page.locator(place, has_text=HOSTILE[1]).first).to_be_visible()
        assert_no_markup()
    assert query(page)["env"] == HOSTILE[0]


def test_it_follows_the_graph_from_nothing_to_stale_and_filters_by_environment(page, kgraph, explore):
    def calls(environment, *names):
        return call(*({"service.name": each, "deployment.environment.name": environment} for each in names))

    page.goto(explore(kgraph.home))
    expect(page.locator("#sheet")).to_contain_text("There is no graph")

    ingest(kgraph, *calls("production", "web", "cart"))
    box(page, "cart").focus()
    ingest(kgraph, *calls("staging", "web", "beta"), source="more")
    expect(box(page, "beta")).to_be_visible()
    expect(box(page, "cart")).to_be_focused()
    expect(page.locator("#banner")).to_be_hidden()

    with open_store(Settings(kgraph.home), "writer") as store:
        store.put_record(STATUS_RECORDS, "lifecycle", {"running": False, "updated_at_unix_ms": 0})
    expect(page.locator("#banner")).to_contain_text("The graph is stale")

    page.get_by_label("Environment").select_option("staging")
    expect(box(page, "cart")).to_have_count(0)
    assert labels(page.locator(".node")) == {"web", "beta"}


def test_it_says_when_the_server_is_gone_and_keeps_the_map(page, shop):
    page.goto(shop)
    expect(box(page, "checkout")).to_be_visible()

    page.context.set_offline(True)
    expect(page.locator("#banner")).to_contain_text("kgraph does not answer")
    expect(box(page, "checkout")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#banner")).to_be_hidden()


def test_a_misspelled_name_in_the_url_offers_the_right_one(page, shop):
    page.goto(f"{shop}/?name=chekout")

    link(page, "checkout").click()

    expect(box(page, "checkout")).to_have_attribute("aria-pressed", "true")


def test_the_token_is_asked_for_once_and_is_in_no_url(page, shop_home, explore):
    urls = []
    page.on("request", lambda sent: urls.append(sent.url))
    page.goto(explore(shop_home, token="open-sésame") + "/?name=basket")

    for token, outcome in (("wrong", "That token was refused"), ("open-sésame", "Depends on")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(outcome)
    page.reload()

    expect(page.locator("#panel h2")).to_have_text("basket")
    assert not any("open-s" in url for url in [*urls, page.url])


def test_entries_weak_paths_and_blind_spots_are_shown(kgraph, explore, page):
    with declaring(kgraph) as source:
        web, job, mail, db = map(source.workload, ("web", "job", "mail", "db"))
        source.connect(source.entry("web", "shop.example"), "web", basis="reference")
        source.connect(web, "db")
        source.edge(job, "depends_on", db, HERE, basis="start order")
        source.blind_spot(mail, "secret", "DATABASE_URL", HERE)
    url, panel = explore(kgraph.home), page.locator("#panel")

    page.goto(f"{url}/?name=db&impact=1")
    for text in (
        "2 services and 1 entry",
        "entry for shop.example",
        "weak: start order",
        "mail DATABASE_URL",
    ):
        expect(panel).to_contain_text(text)
    expect(page.locator("#scene .dependency.weak")).to_have_count(1)
    page.goto(f"{url}/?name=ingress/web&to=web&view=drift")
    expect(panel).to_contain_text("basis: reference")
    expect(page.locator("#sheet")).to_contain_text("There is nothing to compare")
