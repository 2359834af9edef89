"""Seeded, furnished rooms of six types."""

from collections.abc import Callable

import numpy as np

from augpod_ros.virtual import shapes
from augpod_ros.virtual.catalog import Catalog
from augpod_ros.virtual.layout import BACK, FRONT, Layout
from augpod_ros.virtual.options import SPLITS
from augpod_ros.virtual.scene import Item, Room

# Rooms take these types in turn. Those with more classes come more often.
ROOM_CYCLE = (
    "kitchen", "office", "living", "dining", "bedroom", "bathroom", "kitchen",
    "office", "dining", "kitchen", "bedroom",
)  # fmt: skip

_FRUIT = ("apple", "orange", "banana")
_MEAL = (*_FRUIT, "bottle", "cup", "bowl", "wine glass", "cake", *("knife", "fork", "spoon") * 2)
_PANTRY = (*_FRUIT, "bottle", "cup", "bowl", "knife", "kitchenware", "kitchenware")
_BELONGINGS = ("book", "cell phone", "cell phone", "cup", "potted plant", "ornament", "laptop")
_SNACKS = (*_FRUIT, "bowl", "wine glass", "cake", "bottle", "book", "cell phone")


def build_room(catalog: Catalog, split: str, seed: int, index: int) -> Room:
    rng = np.random.default_rng([SPLITS.index(split), seed, index])
    room_type = ROOM_CYCLE[index % len(ROOM_CYCLE)]
    furnish, shortest, longest = _PLANS[room_type]
    width, height, depth = rng.uniform((shortest, 2.5, shortest), (longest, 2.9, longest))
    # An even width in centimetres for training and an odd one for testing: no room is in both.
    size = np.array([(2 * round(width * 50) + SPLITS.index(split)) / 100, height, depth])

    layout = Layout(size, catalog, rng)
    window = layout.at_wall("window", 2, elevation=1.0, walkway=0.6)
    layout.at_wall("door", int(rng.choice([1, 3])), start=0.1 if rng.random() < 0.5 else None)
    furnish(layout)
    _decorate(layout)

    tiled = room_type == "bathroom" or (room_type == "kitchen" and rng.random() < 0.7)
    backdrop = [Item(shapes.shell(rng, size, tiled), None, np.ones(3), np.ones(3), np.zeros(3))]
    if not tiled and rng.random() < 0.5:
        backdrop.append(layout.floor_covering("rug"))
    lamp = size * (rng.uniform(-0.2, 0.2), 0.97, rng.uniform(-0.2, 0.2))
    daylight = window.to_room(np.array([0, 0.7, 0.3])) if window else lamp
    return Room(room_type, size, tuple(layout.items), tuple(backdrop), lamp, daylight)


def _scatter(layout: Layout, support: Item | None, kinds: tuple[str, ...], count: int) -> None:
    if support:
        for kind in layout.rng.choice(kinds, count, replace=False):
            layout.on_top(support, str(kind))


def _laid_table(layout: Layout) -> None:
    if table := layout.on_floor("dining table", central=True):
        sides = layout.rng.permutation(4)[: layout.rng.integers(1, 4)]
        layout.around(table, "chair", sides.tolist(), gap=0.08)
        _scatter(layout, table, _MEAL, int(layout.rng.integers(6, 10)))


def _kitchen(layout: Layout) -> None:
    row = ["counter", "counter", "oven"]
    layout.rng.shuffle(row)
    row.insert(int(layout.rng.choice([0, 3])), "refrigerator")
    start, counters = 0.05, []
    for kind in [*row, "counter"]:
        if unit := layout.at_wall(kind, 0, start=start, walkway=0.8):
            if kind == "counter":
                counters.append(unit)
                layout.at_wall("wall cabinet", 0, start=start, elevation=1.55, walkway=0)
            start += unit.size[0] + 0.005
    counters += filter(None, [layout.at_wall("drawers", walkway=0.7) for _ in range(2)])
    appliances = layout.rng.permutation(["counter sink", "microwave", "toaster"]).tolist()
    for counter in counters:
        if appliances and layout.on_top(counter, appliances[0], BACK):
            appliances.pop(0)
        _scatter(layout, counter, _PANTRY, int(layout.rng.integers(0, 3)))
    if layout.rng.random() < 0.7:
        _laid_table(layout)


def _dining_room(layout: Layout) -> None:
    _laid_table(layout)
    if sideboard := layout.at_wall("sideboard"):
        layout.on_top(sideboard, str(layout.rng.choice(["toaster", "microwave"])), BACK)
        _scatter(layout, sideboard, _SNACKS, 2)
    layout.at_wall(str(layout.rng.choice(["shelves", "couch", "refrigerator"])))
    layout.on_floor("floor plant")


def _living_room(layout: Layout) -> None:
    if couch := layout.at_wall("couch", 0):
        layout.around(couch, "low cabinet", [0], gap=0.5)
        if layout.items[-1] is not couch:
            _scatter(layout, layout.items[-1], (*_SNACKS, "laptop"), 4)
    if stand := layout.at_wall("sideboard"):
        layout.on_top(stand, "television", BACK)
        _scatter(layout, stand, _BELONGINGS, 1)
    for kind in ("couch", "shelves", "floor lamp"):
        layout.at_wall(kind)
    layout.on_floor("floor plant")


def _bedroom(layout: Layout) -> None:
    layout.at_wall("bed", 0)
    for kind in ("table lamp", "cell phone"):
        if cabinet := layout.at_wall("bedside cabinet", 0):
            layout.on_top(cabinet, kind)
            _scatter(layout, cabinet, _BELONGINGS, 1)
    layout.at_wall("wardrobe")
    if layout.rng.random() < 0.5:
        _workplace(layout)
    else:
        _scatter(layout, layout.at_wall("sideboard"), _BELONGINGS, 3)
        layout.at_wall("wall television", elevation=1.1)


def _workplace(layout: Layout) -> None:
    if desk := layout.at_wall("desk", walkway=0.8):
        if layout.rng.random() < 0.7:
            layout.on_top(desk, "monitor", BACK)
            layout.on_top(desk, "keyboard", FRONT)
        else:
            layout.on_top(desk, "laptop", FRONT)
        layout.on_top(desk, "mouse")
        _scatter(layout, desk, _BELONGINGS, 2)
        if layout.rng.random() < 0.7:
            layout.around(desk, "office chair", [0], gap=layout.rng.uniform(0.1, 0.4))


def _office(layout: Layout) -> None:
    _workplace(layout)
    _workplace(layout)
    layout.at_wall("shelves")
    layout.at_wall(str(layout.rng.choice(["couch", "radiator", "floor lamp"])))
    layout.on_floor("floor plant")


def _bathroom(layout: Layout) -> None:
    for kind in ("bath", "toilet", "sink"):
        layout.at_wall(kind)
    _scatter(layout, layout.at_wall("bedside cabinet"), ("bottle", "cup", "potted plant"), 1)
    layout.at_wall("towel", elevation=0.9, walkway=0.3)


def _decorate(layout: Layout) -> None:
    rng = layout.rng
    if rng.random() < 0.6:
        layout.at_wall("clock", elevation=rng.uniform(1.3, 1.8))
    for _ in range(rng.integers(1, 4)):
        layout.at_wall("picture", elevation=rng.uniform(1.15, 1.5), walkway=0.3)
    if rng.random() < 0.5:
        layout.on_floor("person")
    for _ in range(rng.integers(0, 3)):
        layout.at_wall("clutter", walkway=0)


# How each type is furnished, and the shortest and longest that its walls are, in metres.
_PLANS: dict[str, tuple[Callable[[Layout], None], float, float]] = {
    "kitchen": (_kitchen, 4.2, 5.2),
    "dining": (_dining_room, 4.0, 5.0),
    "living": (_living_room, 4.2, 5.4),
    "bedroom": (_bedroom, 4.0, 5.0),
    "office": (_office, 3.8, 4.8),
    "bathroom": (_bathroom, 2.9, 3.5),
}
