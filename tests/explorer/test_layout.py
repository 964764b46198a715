import random
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph_platform.errors import KgraphError
from kgraph_platform.explorer import layers
from kgraph_platform.explorer.centred import lay_out_around
from kgraph_platform.explorer.labels import labels_of
from kgraph_platform.explorer.layout import lay_out


def tangle(seed, size, arrows_per_box):
    dice = random.Random(seed)
    widths = {f"{seed}-{number}": dice.randrange(100, 260) for number in range(size)}
    return widths, {tuple(dice.choices(list(widths), k=2)) for _ in range(size * arrows_per_box)}


def overlaps(box, left, top, right, bottom):
    slack = 0.2
    return (
        left + slack < box.x + box.width
        and box.x < right - slack
        and top < box.y + box.height
        and box.y < bottom
    )


def touches(box, point):
    is_on_a_side = min(abs(point.x - box.x), abs(point.x - box.x - box.width)) < 0.2
    return is_on_a_side and box.y < point.y < box.y + box.height


def assert_is_sound(layout, widths, arrows):
    boxes = layout.boxes.values()
    assert all(layout.boxes[name].width >= width for name, width in widths.items())
    assert all(0 <= box.x <= layout.width - box.width + 0.2 for box in boxes)
    assert all(0 <= box.y <= layout.height - box.height + 0.2 for box in boxes)
    assert not any(overlaps(a, b.x, b.y, b.x + b.width, b.y + b.height) for a, b in combinations(boxes, 2))
    assert layout.routes.keys() == {(tail, head) for tail, head in arrows if tail != head}
    for (tail, head), route in layout.routes.items():
        assert touches(layout.boxes[tail], route[0]) and touches(layout.boxes[head], route[-1])
        for a, b in pairwise(route):
            bounds = min(a.x, b.x), min(a.y, b.y), max(a.x, b.x), max(a.y, b.y)
            assert not any(overlaps(box, *bounds) for box in boxes)


@pytest.mark.slow
@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_arrows_join_their_boxes_and_nothing_runs_through_a_box(seed, is_centred):
    widths, arrows = {}, set()
    for number, (size, density) in enumerate([(2, 2), (5, 3), (9, 1), (20, 1), (25, 3), (4, 0)]):
        more_widths, more_arrows = tangle(seed * 10 + number, size, density)
        widths, arrows = widths | more_widths, arrows | more_arrows

    layout = (
        lay_out_around(f"{seed * 10 + 4}-0", widths, arrows, []) if is_centred else lay_out(widths, arrows)
    )

    assert_is_sound(layout, widths, arrows)


@pytest.mark.slow
@pytest.mark.parametrize("is_centred", [False, True])
def test_the_many_users_of_one_service_wrap_into_the_shape_of_a_screen(is_centred):
    users, between = tangle(3, 110, 0)[0], tangle(3, 20, 2)[1]
    widths = users | {"hub": 100, "db": 100}
    arrows = {*((user, "hub") for user in users), ("hub", "db"), ("db", "3-50"), ("hub", "3-60"), *between}

    layout = lay_out_around("hub", widths, arrows, []) if is_centred else lay_out(widths, arrows)

    assert_is_sound(layout, widths, arrows)
    assert layout.height < min(layout.width, 2500)


def test_arrows_point_right_and_in_a_cycle_the_weak_one_points_back():
    arrows = [("web", "proxy"), ("proxy", "load"), ("load", "proxy"), ("proxy", "shop")]

    layout = lay_out(dict.fromkeys(["web", "proxy", "load", "shop"], 100), arrows, weak=[("proxy", "load")])

    assert [arrow for arrow, route in layout.routes.items() if route[0].x > route[-1].x] == [
        ("proxy", "load")
    ]
    assert layout.routes["proxy", "load"] != layout.routes["load", "proxy"][::-1]


@pytest.mark.slow
def test_the_same_graph_is_always_laid_out_the_same():
    widths, arrows = tangle(7, 30, 2)
    first = lay_out(widths, sorted(arrows))
    layers._solved.cache_clear()

    assert lay_out(widths, sorted(arrows, reverse=True)) == first


def test_a_solver_that_does_not_end_is_given_up(monkeypatch):
    monkeypatch.setattr(layers, "_SECONDS_PER_TRY", 0)

    with pytest.raises(KgraphError, match="could not be laid out"):
        lay_out(*tangle(8, 11, 2))


def test_arrows_between_neighbours_do_not_widen_a_neighbourhood():
    users = ["a", "b", "c", "d"]
    arrows = [*pairwise(users), *((user, "hub") for user in users), ("hub", "db")]

    layout = lay_out_around("hub", dict.fromkeys([*users, "hub", "db"], 100), arrows, [])

    assert len({box.x for box in layout.boxes.values()}) == 3
    assert layout.routes.keys() == set(arrows)
    assert all(0 <= point.x <= layout.width for route in layout.routes.values() for point in route)


def test_long_names_that_differ_in_the_middle_keep_that_part():
    names = {
        f"payments-reconciliation-{part}-settlement-worker-service": part for part in ("eu1", "eu2", "us")
    }

    labels = labels_of([*names, "web"])

    assert all(part in labels[name] and len(labels[name]) <= 32 for name, part in names.items())
    assert labels["web"] == "web"


@given(
    st.sets(st.lists(st.sampled_from(["a" * 17, "b", "-", "…", " ", "注文" * 5]), min_size=1).map("".join))
)
def test_no_two_names_get_one_label(names):
    assert len(set(labels_of(names).values())) == len(names)
