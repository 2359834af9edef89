"""Which models stand for each kind of thing in a room, and which kinds are labelled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from augpod_ros.classes import CHALLENGE_CLASSES
from augpod_ros.virtual import shapes
from augpod_ros.virtual.furniture import Furniture
from augpod_ros.virtual.meshes import Glow, Model

SHAPE_VARIANTS = 12


@dataclass(frozen=True)
class Kind:
    models: tuple[str, ...] = ()
    shape: Callable[[Generator], Model] | None = None
    label: str | None = None  # where the kind's own name is not a class
    scale: tuple[float, float] = (0.95, 1.05)
    stretch: tuple[float, float, float] = (1, 1, 1)  # corrects a library's proportions
    tinted: bool = False
    lamp: bool = False


def _models(cc0: str = "", by: str = "", kator: str = "", scopia: str = "") -> tuple[str, ...]:
    folders = {"blendswap-cc-0": cc0, "blendswap-cc-by": by, "katorlegaz": kator, "scopia": scopia}
    return tuple(f"{folder}/{name}" for folder, names in folders.items() for name in names.split())


_PEOPLE = "female01 female02 female03 male01 male02 male03 holdingMale01 boyStanding girlStanding"
_SMALL = (1.05, 1.3)
_EXACT = (1.0, 1.0)

KINDS = {
    "bottle": Kind(
        _models("yogurtBottle", "beer_bottle", "red-wine-bottle-01", "wine_bottle"), scale=(1, 1.2)
    ),
    "cup": Kind(_models("", "coffee_cup", "coffee-mug", "cup"), scale=_SMALL, tinted=True),
    "knife": Kind(_models(by="kitchenKnife"), scale=(1, 1.15), stretch=(1.3, 1, 1)),
    "bowl": Kind(shape=shapes.bowl),
    "wine glass": Kind(shape=shapes.wine_glass, scale=(1, 1.15)),
    "fork": Kind(_models(by="fork"), scale=(1.2, 1.35), stretch=(1.6, 1.5, 1)),
    "spoon": Kind(_models(by="spoon"), scale=(1.15, 1.3), stretch=(1.3, 1.2, 1)),
    "banana": Kind(shape=shapes.banana, scale=(1, 1.15)),
    "apple": Kind(shape=shapes.apple, scale=(1, 1.2)),
    "orange": Kind(shape=shapes.orange, scale=(1, 1.2)),
    "cake": Kind(_models(scopia="birthday_cake"), shapes.cake),
    "potted plant": Kind(_models("littlePlant cactus", "succulentPlant"), scale=(1.1, 1.5)),
    "floor plant": Kind(
        _models("plant", "mediumIndoorPlant decorativePlant", scopia="maceta"),
        label="potted plant",
        scale=(0.95, 1.3),
    ),
    "mouse": Kind(shape=shapes.mouse, scale=(1, 1.2)),
    "keyboard": Kind(shape=shapes.keyboard),
    "laptop": Kind(_models(by="laptop", kator="apple-ibook-2001"), scale=(1, 1.15)),
    "cell phone": Kind(_models("iphone", "mobile"), scale=(1.25, 1.45)),
    "book": Kind(_models(by="book"), shapes.book),
    "clock": Kind(shape=shapes.wall_clock),
    "chair": Kind(
        _models(
            "oakChair plasticChair chair chairWithCushion chair2 antiqueChair",
            "ella_chair_f chairWithCushion kitchenChair chair3",
            "dining-chair",
            "chair chair4 white_kitchen_chair",
        ),
        tinted=True,
    ),
    "office chair": Kind(_models(kator="office-chair", scopia="office_chair"), label="chair"),
    "dining table": Kind(
        _models("oakTable", "table", scopia="black_table table4 round-table wooden_table_office")
    ),
    "couch": Kind(
        _models(
            "couch sofa2",
            "sofa2 sofa3",
            "futon-couch mid-century-sofa",
            "clear_sofa simple_sofa burlap_sofa",
        ),
        tinted=True,
    ),
    "bed": Kind(
        _models("bed1 bed2 bedWithTexture bed3", "juniorBed", scopia="bed1 iron_bed"), tinted=True
    ),
    "toilet": Kind(_models("toiletsUnit", "toilets_unit_jay_hardy modernToilet")),
    "television": Kind(_models("led_tv", scopia="tv"), scale=(1, 1.4)),
    "monitor": Kind(_models("led_tv", scopia="tv"), label="television", scale=(0.7, 0.9)),
    "wall television": Kind(_models(scopia="wall-flat-tv"), label="television"),
    "microwave": Kind(_models(by="microwave"), scale=(1.05, 1.2), tinted=True),
    "toaster": Kind(_models(scopia="toaster"), scale=(1, 1.15), tinted=True),
    "refrigerator": Kind(_models("refrigerator largeFridge", kator="fridge"), scale=(1, 1.1)),
    "oven": Kind(_models("doubleOven", "largeStove"), scale=_EXACT),
    "sink": Kind(_models("washbasin", "washbasin_jay_hardy")),
    "counter sink": Kind(shape=shapes.counter_sink, label="sink"),
    "person": Kind(tuple(f"reallusion/{name}" for name in _PEOPLE.split())),
    # The rest is unlabelled, so none of it may show or resemble a class.
    "counter": Kind(_models(by="kitchenLowerCabinet"), scale=_EXACT),
    "drawers": Kind(_models("drawersCabinet lowerCabinet", "kitchenIsland"), scale=_EXACT),
    "wall cabinet": Kind(_models("upperCabinet", "kitchenUpperCabinet"), scale=(0.85, 0.9)),
    "desk": Kind(_models(by="biurko3 officeTable"), scale=(1, 1.05), stretch=(1.05, 1, 1.1)),
    "sideboard": Kind(_models(by="dresserWithDrawers tvStand"), tinted=True),
    "low cabinet": Kind(_models(by="tvStand"), scale=(0.85, 1), stretch=(1, 0.9, 1.3)),
    "bedside cabinet": Kind(_models("bedsideTable2", "bedsideTable"), scale=(1, 1.1)),
    "wardrobe": Kind(_models("cupboard", "wardrobe", scopia="wardrobe1")),
    "shelves": Kind(_models("shelves", "bookcase", "filing-cabinet"), tinted=True),
    "bath": Kind(_models(by="bath_jay_hardy")),
    "radiator": Kind(_models("radiator1"), scale=(0.6, 0.8)),
    "towel": Kind(_models("towel2"), tinted=True),
    "clutter": Kind(_models("dustbin teddyBear speaker2", "backpack suitcase")),
    "kitchenware": Kind(_models("tetrapak coffeeBrewer", "espressokettle", "dinner-plate")),
    "ornament": Kind(_models("teddyBear", "radio", scopia="frame1 frame2"), scale=(0.8, 1)),
    "table lamp": Kind(_models("desklamp", "lamp", scopia="little_lamp1 little_lamp2"), lamp=True),
    "floor lamp": Kind(_models(scopia="living_lamp"), lamp=True),
    "rug": Kind(shape=shapes.rug, scale=(0.8, 1.2)),
    "door": Kind(_models(scopia="door puerta"), scale=_EXACT, stretch=(1, 1, 0.4)),
    "window": Kind(shape=shapes.window),
    "picture": Kind(shape=shapes.picture),
}


def label_of(kind: str) -> str | None:
    return kind if kind in CHALLENGE_CLASSES else KINDS[kind].label


class Catalog:
    """Loads or builds each model once, when it is first picked."""

    def __init__(self, furniture: Furniture) -> None:
        self._furniture = furniture
        self._models: dict[tuple[str, str | int], Model] = {}

    def pick(self, kind: str, rng: Generator) -> Model:
        variants: list[str | int] = [*KINDS[kind].models]
        variants += range(SHAPE_VARIANTS) if KINDS[kind].shape else []
        return self.model(kind, variants[rng.integers(len(variants))])

    def model(self, kind: str, variant: str | int) -> Model:
        """`variant` is a library model's name, or the seed of the kind's shape."""
        if (kind, variant) not in self._models:
            self._models[kind, variant] = self._build(KINDS[kind], variant)
        return self._models[kind, variant]

    def _build(self, kind: Kind, variant: str | int) -> Model:
        if kind.shape and isinstance(variant, int):
            return kind.shape(np.random.default_rng(variant))
        model = self._furniture.load(str(variant))
        if kind.lamp:
            return replace(model, parts=tuple(replace(p, glow=Glow.BY_NIGHT) for p in model.parts))
        return model


def credits_text(furniture: Furniture) -> str:
    """The attribution that the models' licences ask for."""
    lines = [
        "These pictures were rendered from models in the Sweet Home 3D furniture libraries",
        "(https://www.sweethome3d.com), which were simplified, resized and recoloured.",
        "Creative Commons Attribution 3.0: https://creativecommons.org/licenses/by/3.0/",
        "Its United States form: https://creativecommons.org/licenses/by/3.0/us/",
    ]
    licence = None
    for name in sorted({name for kind in KINDS.values() for name in kind.models}):
        entry = furniture.entry(name)
        if entry.licence != licence:
            licence = entry.licence
            lines += ["", licence]
        lines.append(f"  {entry.title} ({name}) by {entry.creator}")
    return "\n".join(lines) + "\n"
