"""What is asked for can be read: on a large estate, beside the panel, and on a phone."""

import pytest

from tests.support.explorer import box, labels, link, query, search
from tests.support.needs import need_module

need_module("playwright", "dev")

from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 700}


def name_pixels(page, name):
    size = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    return box(page, name).locator(".name").evaluate(size)


def test_names_stay_readable_beside_the_panel(page, shop):
    page.set_viewport_size({"width": 1024, "height": 700})
    page.goto(shop)

    for name in ("mailer", "gateway"):
        search(page, name)
        expect(box(page, name)).to_have_attribute("aria-pressed", "true")
        expect(box(page, name)).to_be_in_viewport(ratio=0.99)
        assert name_pixels(page, name) >= 12
    page.get_by_role("button", name="Fit").click()
    expect(box(page, "mailer")).to_be_in_viewport(ratio=0.99)


def test_an_impact_that_the_whole_map_has_no_room_for_is_drawn_alone_and_a_crop_is_counted(page, shop):
    out_of_view = page.get_by_role("button", name="out of view")
    page.set_viewport_size({"width": 1200, "height": 700})
    page.goto(f"{shop}/?name=orders-db&impact=1")

    expect(page.locator("#scope")).to_contain_text("Impact of orders-db")
    expect(box(page, "gateway")).to_be_in_viewport(ratio=0.99)
    expect(out_of_view).to_be_hidden()
    page.set_viewport_size(PHONE)
    expect(box(page, "gateway")).not_to_be_in_viewport()
    out_of_view.click()
    expect(box(page, "gateway")).to_be_in_viewport(ratio=0.99)
    expect(out_of_view).to_be_hidden()


def test_tab_goes_through_the_header_from_left_to_right(page, shop):
    page.goto(shop)
    expect(page.get_by_label("Team", exact=True)).to_be_visible()
    page.keyboard.press("/")

    lefts = []
    for _ in range(3):
        page.keyboard.press("Tab")
        lefts.append(page.locator("header :focus").bounding_box()["x"])

    assert lefts == sorted(lefts)


def test_a_large_estate_opens_on_an_overview_which_expands(page, large):
    page.goto(f"{large}/?name=team/team-1")

    expect(page.locator("#scope")).to_contain_text("51 services in 5 teams")
    expect(page.locator(".dependency.lit")).to_have_count(3)
    box(page, "team-1").click()
    expect(box(page, "s15")).to_be_visible()
    assert labels(page.locator(".node")) == {"config", *(f"s{number:02}" for number in range(9, 21))}
    link(page, "Whole estate").click()
    link(page, "Namespaces").click()
    box(page, "odd").click()
    expect(box(page, "s35")).to_be_visible()
    assert query(page) == {"namespace": "odd"}


def test_services_that_nothing_divides_are_listed(page, namesakes_home, explore):
    page.goto(f"{explore(namesakes_home, max_nodes=5)}/?namespace=(none)")

    expect(page.locator("#sheet")).to_contain_text("too large for one map")
    page.locator(".tile", has_text="cafeteria").click()
    expect(page.locator("#scope")).to_contain_text("Around cafeteria")


def test_on_a_large_estate_the_map_follows_the_selection(page, large):
    scope = page.locator("#scope")
    page.goto(f"{large}/?around=s10")

    box(page, "s11").click()
    expect(scope).to_contain_text("Around s11")
    page.locator("#panel").get_by_role("link", name="s12", exact=True).click()
    expect(box(page, "s13")).to_be_in_viewport()
    page.get_by_role("link", name="Evidence that s11").click()
    expect(page.locator("#panel h2")).to_have_text("s11 depends on s12")
    expect(scope).to_contain_text("Around s12")
    search(page, "config")
    expect(scope).to_contain_text("26 more not drawn")


def test_after_a_search_and_i_the_answer_has_the_focus_however_fast_the_keys_come(page, shop):
    page.goto(shop)
    expect(box(page, "checkout")).to_be_visible()
    waiting = []
    page.route("**/api/search?*", lambda route: waiting.append(route))

    with page.expect_request("**/api/search?*"):
        search(page, "orders-db")
    page.keyboard.press("i")
    waiting.pop().continue_()

    expect(page.locator(".verdict")).to_be_focused()
    expect(page.locator(".verdict")).to_contain_text("affected if orders-db fails")


def test_on_a_phone_an_impact_is_on_the_screen_and_tables_have_room(page, shop):
    page.set_viewport_size(PHONE)
    page.goto(f"{shop}/?name=orders-db&impact=1")

    for shown in (page.locator(".verdict"), page.locator(".victim").nth(1), box(page, "orders-db")):
        expect(shown).to_be_in_viewport(ratio=0.99)
    for view, text in (("Changes", "storefront → reviews"), ("Drift 4", "warehouse to orders-db")):
        link(page, view).click()
        cell = page.locator("td", has_text=text).bounding_box()
        assert cell["width"] > 300 and cell["height"] < 50
        assert page.evaluate("[document.body, sheet].every(part => part.scrollWidth <= 390)")


def test_two_fingers_zoom(page, shop):
    page.goto(shop)
    before, touches = name_pixels(page, "checkout"), page.context.new_cdp_session(page)

    for kind, reach in (("touchStart", 50), ("touchMove", 100)):
        points = [{"id": side + 1, "x": 700 + side * reach, "y": 150} for side in (-1, 1)]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert name_pixels(page, "checkout") == pytest.approx(2 * before, rel=0.05)
