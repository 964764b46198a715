"""The page never gives a smaller or different answer than the command without saying so."""

import re
from urllib.parse import quote

import pytest

from kgraph_platform.engines.profile import migrate_store
from kgraph_platform.settings import Settings
from tests.support.crawling import write_files
from tests.support.declarations import HERE, declaring
from tests.support.explorer import box, earlier_and_later, labels, link, query, search
from tests.support.needs import need_module
from tests.support.spans import Span, ingest

need_module("playwright", "dev")

from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow


def section(page, title):
    return page.locator("#panel section", has=page.get_by_role("heading", name=title))


def test_search_opens_the_name_that_was_typed_and_counts_what_it_leaves_out(page, namesakes):
    page.goto(namesakes)

    for name in ("green/api", "pg:5433"):
        search(page, name)
        expect(page.locator("#panel h2")).to_have_text(name)
    page.get_by_role("combobox", name="Search").fill("worker")
    expect(page.locator("#matches")).to_contain_text("3 more matches")


def test_search_does_not_guess_among_namesakes(page, namesakes):
    page.goto(namesakes)

    search(page, "api")
    expect(page.locator("#matches")).to_be_visible()
    expect(page.locator("#matches")).to_contain_text("Several things have this name")
    assert query(page) == {}
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text("green/api")


def test_a_host_and_a_node_of_one_name_have_an_impact(page, namesakes):
    page.goto(f"{namesakes}/?name=n1&impact=1")

    expect(page.locator(".verdict")).to_contain_text("2 services are affected")


def test_an_unknown_environment_gets_no_answer_and_is_not_listed(page, shop):
    environments = page.get_by_label("Environment")
    page.goto(f"{shop}/?name=orders-db&impact=1&env=prdo")

    expect(page.locator("#sheet")).to_contain_text("No environment is named “prdo”")
    expect(page.locator("#panel")).to_be_hidden()
    expect(environments.locator("option")).to_have_text(["All environments", "production"])
    link(page, "production").click()
    expect(page.locator(".verdict")).to_contain_text(
        "5 services are affected if orders-db fails. Counted only in production"
    )

    page.goto(f"{shop}/?env=PROD")
    expect(environments).to_have_value("production")
    expect(environments.locator("option")).to_have_count(2)


def test_the_flags_of_a_command_work_in_a_link_and_are_shown(page, shop):
    page.goto(f"{shop}/?name=orders-db&impact=true&observed=0&live=1")

    expect(page.locator(".verdict")).to_contain_text("without recordings")
    expect(link(page, "All paths")).to_have_attribute("aria-current", "true")
    expect(page.locator(".victim", has_not_text="declared only")).to_have_count(0)
    link(page, "without recordings ×").click()  # noqa: RUF001
    expect(page.locator(".verdict")).to_have_text("5 services are affected if orders-db fails.")


def test_drift_on_an_empty_graph_gives_no_all_clear(page, kgraph, explore):
    migrate_store(Settings(kgraph.home))
    page.goto(f"{explore(kgraph.home)}/?view=drift")

    expect(page.locator("#sheet")).to_contain_text("There is nothing to compare")
    expect(page.locator("#sheet")).not_to_contain_text(re.compile(r"agree|Unresolved"))


def test_a_map_without_arrows_says_why(page, kgraph, explore):
    ingest(kgraph, Span("web", "server"))
    page.goto(explore(kgraph.home))

    expect(page.locator("#scope")).to_contain_text(kgraph("deps").stderr.strip())


def test_evidence_that_several_variants_share_is_shown_once(page, kgraph, explore, tmp_path):
    stack = "services: {api: {build: ../api}, cache: {image: redis}}"
    files = {"api/main.py": 'connect("redis://cache:6379")'}
    files |= {f"{variant}/compose.yaml": stack for variant in ("small", "large")}
    kgraph("crawl", write_files(tmp_path / "shop", files))
    assert len(kgraph.json("why", "api", "cache")["evidence"]) == 2

    said = kgraph("why", "api", "cache").stdout
    assert (said.count("connects_to"), said.count("api/main.py:1")) == (1, 1)
    assert "small/compose.yaml" in said and "large/compose.yaml" in said

    page.goto(f"{explore(kgraph.home)}/?name=api&to=cache")
    fact = page.locator(".fact", has_text="connects_to")
    expect(fact).to_have_count(1)
    expect(fact.get_by_text("api/main.py:1")).to_have_count(1)
    expect(fact).to_contain_text(re.compile(r"(?=.*small/compose.yaml)(?=.*large/compose.yaml)"))


def test_a_broker_is_drawn_with_its_users_and_a_topic_tells_producers_from_consumers(page, shop):
    page.goto(f"{shop}/?name=broker")

    expect(page.locator("#scope")).to_contain_text("Around broker")
    assert labels(page.locator(".node.lit")) == {"broker", "orders", "checkout", "receipts", "warehouse"}
    expect(section(page, "Producers")).to_contain_text("publishes to orders")
    box(page, "orders").click()
    expect(page.locator("#panel h2")).to_have_text("orders")
    expect(section(page, "Producers").locator(".neighbour > :first-child")).to_have_text(["checkout"])
    expect(section(page, "Consumers").locator(".neighbour > :first-child")).to_have_text(
        ["receipts", "warehouse"]
    )


@pytest.mark.parametrize("narrowing", ["only=observed", "around=mailer", "team=fulfilment"])
def test_no_filter_hides_what_an_impact_counts(page, shop, narrowing):
    page.goto(f"{shop}/?name=reviews&impact=1&{narrowing}")

    expect(page.locator(".verdict")).to_contain_text("2 services")
    assert labels(page.locator(".node.lit")) == {"reviews", "storefront", "gateway"}
    expect(page.locator(".dependency.lit")).to_have_count(2)


def test_a_server_that_hangs_raises_a_banner_until_it_answers(page, shop):
    page.clock.install()
    page.goto(shop)
    expect(link(page, "Drift 4")).to_be_visible()

    for question in ("status", "show"):
        page.route(f"**/api/{question}?*", lambda _: None)
        with page.expect_request(f"**/api/{question}?*"):
            box(page, "checkout").click()
        page.clock.fast_forward(6_000)
        expect(page.locator("#banner")).to_contain_text("kgraph does not answer")
        page.unroute_all()
        box(page, "basket").click()
        expect(page.locator("#banner")).to_be_hidden()


def test_with_two_repositories_a_file_comes_with_its_source_and_blind_spots_show(page, kgraph, explore):
    for name in ("billing", "blog"):
        with declaring(kgraph, name) as source:
            web, _ = (source.workload(f"{name}-{part}", name) for part in ("web", "db"))
            source.connect(web, f"{name}-db")
            source.blind_spot(web, "secret", "MAIL_URL", HERE)
    ingest(kgraph, Span("blog-web", "server"))
    page.goto(f"{explore(kgraph.home)}/?name=blog-web")

    expect(section(page, "Depends on")).to_contain_text("declared only, basis: address")
    expect(section(page, "Blind spots")).to_contain_text("blog: manifest.yaml:1")
    assert labels(page.locator(".node:has(.blind-spot)")) == {"billing-web", "blog-web"}
    link(page, "2 blind spots").click()
    expect(page.get_by_role("row", name="billing-web")).to_contain_text("billing: manifest.yaml:1")
    page.keyboard.press("d")
    expect(page.get_by_role("region", name="Unseen").locator("code")).to_have_text(
        ["billing: manifest.yaml:1", "blog: manifest.yaml:1"]
    )


def test_a_team_narrows_each_view_and_has_a_panel(page, shop):
    page.goto(f"{shop}/?name=warehouse")
    link(page, "@shop/fulfilment").click()

    expect(section(page, "Owns")).to_contain_text("receipts")
    expect(section(page, "Depends on")).to_contain_text("@shop/platform")
    link(page, "Its map").click()
    expect(box(page, "storefront")).to_have_count(0)
    expect(page.get_by_label("Team", exact=True)).to_have_value("@shop/fulfilment")
    link(page, "Drift 1").click()
    expect(page.locator("#sheet .pair")).to_have_text(["warehouse to orders-db"])

    page.goto(f"{shop}/?view=drift&team=fulfillment")
    expect(page.locator("#sheet")).to_contain_text("No team is named")
    link(page, "@shop/fulfilment").click()
    expect(page.locator("h1")).to_have_text("Drift of @shop/fulfilment")
    page.keyboard.press("b")
    expect(page.locator("#sheet")).to_contain_text("None is noted for this team's services")


def test_the_map_goes_back_in_time_and_says_so(page, kgraph, explore):
    before, url = earlier_and_later(kgraph), explore(kgraph.home)
    page.goto(url)
    expect(box(page, "mail")).to_be_visible()
    expect(page.locator("#past")).to_be_hidden()

    page.get_by_role("button", name="Time and options").click()
    page.get_by_label("Go back in time").fill(before)
    page.keyboard.press("Enter")
    expect(page.locator("#past")).to_contain_text("You are looking at the past")
    expect(box(page, "mail")).to_have_count(0)
    assert (query(page), labels(page.locator(".node"))) == ({"at": before}, {"web", "cart"})
    link(page, "Back to now").click()
    expect(box(page, "mail")).to_be_visible()

    page.goto(f"{url}/?view=changes&at={quote(before)}")
    expect(page.locator("#sheet")).to_contain_text("3 changes")
    page.goto(f"{url}/?at=7d")
    expect(page.locator("#sheet")).to_contain_text("The change log only reaches back to")
    page.goto(f"{url}/?at=1ms")
    expect(page).to_have_url(re.compile(r"at=\d{4}-"))
