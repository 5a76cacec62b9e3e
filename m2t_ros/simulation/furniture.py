"""Mesh models of furniture and small objects. Each stands on z = 0 at the origin and faces +y."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from m2t_ros.simulation.shapes import Color, MeshPart, make_cuboid, make_revolved_solid, make_rod, make_rounded_cuboid
from m2t_ros.simulation.textures import PAINTINGS

BLACK, WHITE, STEEL = (28, 28, 32), (238, 238, 234), (165, 168, 174)
WOOD_COLORS = ((150, 102, 60), (110, 72, 44), (190, 150, 100), (86, 58, 40))
FABRIC_COLORS = (
    (170, 45, 45),
    (50, 80, 155),
    (55, 120, 75),
    (215, 175, 55),
    (120, 122, 128),
    (210, 115, 45),
    (110, 65, 140),
)
LEAF_COLORS = ((50, 118, 48), (78, 150, 60))
SIGNS = (-1, 1)


def choose_color(rng: Generator, colors: Sequence[Color]) -> Color:
    """Return one of `colors` at random."""
    return colors[int(rng.integers(len(colors)))]


def _darken_color(color: Color) -> Color:
    return color[0] * 3 // 5, color[1] * 3 // 5, color[2] * 3 // 5


def _make_legs(width: float, depth: float, height: float, thickness: float, color: Color) -> list[MeshPart]:
    return [
        make_cuboid(
            (x * (width - thickness) / 2, y * (depth - thickness) / 2, 0), (thickness, thickness, height), color
        )
        for x, y in product(SIGNS, SIGNS)
    ]


def _make_frame(width: float, height: float, bar: float, depth: float, color: Color) -> list[MeshPart]:
    uprights = [make_cuboid((x * (width - bar) / 2, 0, 0), (bar, depth, height), color) for x in SIGNS]
    return uprights + [make_cuboid((0, 0, z), (width - 2 * bar, depth, bar), color) for z in (0, height - bar)]


def _make_seating(rng: Generator, seats: int, seat_width: float) -> list[MeshPart]:
    color = choose_color(rng, FABRIC_COLORS)
    width = seats * seat_width
    parts = [
        *_make_legs(width + 0.25, 0.75, 0.12, 0.05, WOOD_COLORS[3]),
        make_rounded_cuboid((0, 0, 0.1), (width + 0.1, 0.86, 0.22), color, roundness=0.12),
        make_rounded_cuboid((0, -0.34, 0.1), (width + 0.2, 0.2, 0.68), color, roundness=0.15),
        *(
            make_rounded_cuboid((x * (width / 2 + 0.09), 0, 0.1), (0.2, 0.88, 0.53), color, roundness=0.2)
            for x in SIGNS
        ),
    ]
    for x in (np.arange(seats) - (seats - 1) / 2) * seat_width:
        parts.append(make_rounded_cuboid((x, 0.12, 0.31), (seat_width, 0.68, 0.16), color, roundness=0.25))
        parts.append(make_rounded_cuboid((x, -0.2, 0.45), (seat_width, 0.2, 0.43), color))
    return parts


def _make_table(rng: Generator, width: float, depth: float, height: float) -> list[MeshPart]:
    color = choose_color(rng, WOOD_COLORS)
    return [
        make_cuboid((0, 0, height - 0.04), (width, depth, 0.04), color, "wood"),
        make_cuboid((0, 0, height - 0.1), (width - 0.12, depth - 0.12, 0.06), color, "wood"),
        *_make_legs(width - 0.08, depth - 0.08, height - 0.04, 0.06, color),
    ]


def _make_cupboard(color: Color, size: tuple[float, float, float], columns: int, rows: int) -> list[MeshPart]:
    width, depth, height = size
    cell_width, cell_height = width / columns, (height - 0.1) / rows
    parts = [
        make_cuboid((0, 0, 0), (width, depth - 0.02, height - 0.03), color, "wood"),
        make_cuboid((0, depth / 2 - 0.01, 0), (width - 0.02, 0.004, height - 0.03), _darken_color(color)),
        make_cuboid((0, 0, height - 0.03), (width, depth + 0.02, 0.03), color, "wood"),
    ]
    for column, row in product(range(columns), range(rows)):
        x, z = (column + 0.5) * cell_width - width / 2, 0.06 + row * cell_height
        parts.append(make_cuboid((x, depth / 2, z), (cell_width - 0.02, 0.02, cell_height - 0.02), color, "wood"))
        if rows > 1:
            parts.append(make_cuboid((x, depth / 2 + 0.02, z + cell_height / 2), (0.14, 0.02, 0.02), STEEL))
        else:
            parts.append(
                make_cuboid(
                    (x + cell_width * 0.38 * (-1) ** column, depth / 2 + 0.02, cell_height / 2),
                    (0.02, 0.02, 0.2),
                    STEEL,
                )
            )
    return parts


def _make_screen(width: float, foot: float) -> list[MeshPart]:
    return [
        make_cuboid((0, 0, 0), (width * 0.4, 0.2, 0.015), BLACK),
        make_cuboid((0, -0.02, 0), (0.07, 0.03, foot + 0.05), BLACK),
        make_cuboid((0, 0, foot), (width, 0.04, width * 0.58), BLACK),
        make_cuboid((0, 0.02, foot + 0.02), (width - 0.04, 0.004, width * 0.58 - 0.04), (70, 85, 110), "view"),
    ]


def _make_chair(rng: Generator) -> list[MeshPart]:
    wood = choose_color(rng, (*WOOD_COLORS, BLACK))
    height = rng.uniform(0.85, 0.95)
    return [
        *_make_legs(0.42, 0.42, 0.42, 0.035, wood),
        make_cuboid((0, 0, 0.41), (0.44, 0.44, 0.04), wood, "wood"),
        make_rounded_cuboid((0, 0.01, 0.44), (0.4, 0.39, 0.04), choose_color(rng, FABRIC_COLORS)),
        *(make_cuboid((x * 0.192, -0.192, 0.42), (0.035, 0.035, height - 0.42), wood) for x in SIGNS),
        *(make_cuboid((0, -0.192, height - drop), (0.36, 0.025, 0.085), wood, "wood") for drop in (0.085, 0.22, 0.355)),
    ]


def _make_bed(rng: Generator) -> list[MeshPart]:
    wood = choose_color(rng, WOOD_COLORS)
    width = rng.uniform(1.3, 1.7)
    return [
        *_make_legs(width, 2.0, 0.15, 0.07, wood),
        make_cuboid((0, 0, 0.14), (width, 2.0, 0.16), wood, "wood"),
        make_cuboid((0, -1.02, 0), (width, 0.06, 1.05), wood, "wood"),
        make_rounded_cuboid((0, 0, 0.29), (width - 0.04, 1.98, 0.24), WHITE, roundness=0.12),
        make_rounded_cuboid(
            (0, 0.3, 0.24), (width + 0.06, 1.45, 0.34), choose_color(rng, FABRIC_COLORS), roundness=0.12
        ),
        *(
            make_rounded_cuboid((x * width / 4, -0.75, 0.51), (width * 0.43, 0.42, 0.17), WHITE, roundness=0.55)
            for x in SIGNS
        ),
    ]


def _make_bookshelf(rng: Generator) -> list[MeshPart]:
    wood, width, shelves = choose_color(rng, WOOD_COLORS), rng.uniform(0.8, 1.1), int(rng.integers(4, 6))
    height = shelves * 0.37 + 0.03
    parts = [
        *_make_frame(width, height, 0.03, 0.3, wood),
        make_cuboid((0, -0.145, 0), (width - 0.01, 0.012, height - 0.01), wood),
    ]
    for z in np.arange(shelves) * 0.37 + 0.005:
        parts.append(make_cuboid((0, 0, z), (width - 0.06, 0.29, 0.03), wood, "wood"))
        for x in np.arange(0.06 - width / 2, width * rng.uniform(0.1, 0.44), 0.047):
            parts.append(
                make_cuboid(
                    (x, 0.02, z + 0.03),
                    (0.042, 0.2, rng.uniform(0.19, 0.29)),
                    choose_color(rng, (*FABRIC_COLORS, WHITE)),
                )
            )
    return parts


def _make_plant(rng: Generator) -> list[MeshPart]:
    height = rng.uniform(0.9, 1.3)
    parts = [
        make_revolved_solid((0, 0, 0), [(0.12, 0), (0.17, 0.3), (0.15, 0.3)], choose_color(rng, ((175, 95, 60), WHITE)))
    ]
    for index in range(26):
        outward = np.array([np.cos(index * 2.4), np.sin(index * 2.4), 0])
        joint = outward * rng.uniform(0.04, 0.14) + (0, 0, rng.uniform(0.45, height - 0.2))
        green = LEAF_COLORS[index % 4 == 0]
        parts.append(make_rod((0, 0, 0.28), joint, (0.006, 0.005), green))
        parts.append(make_rod(joint, joint + outward * 0.2 + (0, 0, rng.uniform(0, 0.22)), (0, 0.045, 0.035, 0), green))
    return parts


def _make_lamp(rng: Generator) -> list[MeshPart]:
    height = rng.uniform(1.45, 1.7)
    return [
        make_revolved_solid((0, 0, 0), [(0.15, 0), (0.15, 0.025), (0.018, 0.04), (0.018, height - 0.2)], BLACK),
        make_revolved_solid((0, 0, height - 0.32), [(0.23, 0), (0.13, 0.32)], (255, 232, 165), "fabric"),
    ]


def _make_door(rng: Generator) -> list[MeshPart]:
    wood = choose_color(rng, WOOD_COLORS)
    parts = [
        make_cuboid((0, 0, 0), (0.86, 0.04, 2.03), wood, "wood"),
        *(make_cuboid((x * 0.465, 0, 0), (0.07, 0.06, 2.03), WHITE) for x in SIGNS),
        make_cuboid((0, 0, 2.03), (1.0, 0.06, 0.07), WHITE),
        make_cuboid((0.37, 0.022, 0.92), (0.045, 0.01, 0.18), STEEL),
        make_cuboid((0.32, 0.05, 1.02), (0.14, 0.02, 0.022), STEEL),
    ]
    for x, (z, height) in product((-0.17, 0.17), ((0.2, 0.65), (1.1, 0.75))):
        parts.append(make_cuboid((x, 0.02, z), (0.25, 0.004, height), _darken_color(wood)))
        parts.append(make_cuboid((x, 0.02, z + 0.025), (0.2, 0.012, height - 0.05), wood, "wood"))
    return parts


def _make_window(rng: Generator) -> list[MeshPart]:
    width = rng.uniform(1.0, 1.5)
    height = rng.uniform(1.1, 1.3)
    return [
        *_make_frame(width, height, 0.07, 0.07, WHITE),
        make_cuboid((0, 0, 0.05), (width - 0.1, 0.01, height - 0.1), (255, 255, 255), "view"),
        make_cuboid((0, 0, 0.05), (0.06, 0.06, height - 0.1), WHITE),
        make_cuboid((0, 0, height * 0.6), (width - 0.1, 0.05, 0.04), WHITE),
        make_cuboid((0, 0.03, -0.03), (width + 0.08, 0.13, 0.03), WHITE),
    ]


def _make_picture(rng: Generator) -> list[MeshPart]:
    width = rng.uniform(0.5, 0.9)
    height = rng.uniform(0.45, 0.65)
    return [
        *_make_frame(width, height, 0.035, 0.03, choose_color(rng, (*WOOD_COLORS, BLACK))),
        make_cuboid((0, 0, 0.02), (width - 0.04, 0.01, height - 0.04), WHITE),
        make_cuboid((0, 0, 0.07), (width - 0.14, 0.016, height - 0.14), WHITE, str(rng.choice(PAINTINGS))),
    ]


def _make_refrigerator(rng: Generator) -> list[MeshPart]:
    color = choose_color(rng, (WHITE, (195, 198, 204)))
    height = rng.uniform(1.65, 1.85)
    return [
        make_cuboid((0, 0, 0), (0.68, 0.6, height), color),
        make_cuboid((0, 0.3, 0), (0.66, 0.02, height - 0.01), BLACK),
        make_rounded_cuboid((0, 0.335, 0.06), (0.69, 0.07, height - 0.6), color, "paint", 0.05),
        make_rounded_cuboid((0, 0.335, height - 0.525), (0.69, 0.07, 0.525), color, "paint", 0.05),
        *(
            make_cuboid((0.27, 0.39, height - z), (0.03, 0.03, size), (70, 70, 75))
            for z, size in ((1.05, 0.45), (0.47, 0.28))
        ),
    ]


def _make_microwave(rng: Generator) -> list[MeshPart]:
    return [
        make_cuboid((0, 0, 0), (0.5, 0.34, 0.29), choose_color(rng, (WHITE, STEEL))),
        make_cuboid((0.06, 0.17, 0.035), (0.33, 0.01, 0.22), BLACK),
        make_cuboid((-0.125, 0.18, 0.04), (0.015, 0.02, 0.21), (110, 110, 115)),
        make_cuboid((-0.19, 0.17, 0.22), (0.08, 0.01, 0.035), (20, 60, 40)),
        *(make_rod((-0.19, 0.16, z), (-0.19, 0.185, z), (0.026, 0.026, 0), BLACK) for z in (0.07, 0.15)),
    ]


def _make_backpack(rng: Generator) -> list[MeshPart]:
    color = choose_color(rng, FABRIC_COLORS)
    parts = [
        make_rounded_cuboid((0, 0, 0), (0.33, 0.2, 0.46), color, roundness=0.55),
        make_rounded_cuboid((0, 0.1, 0.04), (0.25, 0.1, 0.21), color, roundness=0.35),
        make_cuboid((0, 0.148, 0.19), (0.19, 0.01, 0.012), BLACK),
        make_cuboid((0, 0.09, 0.33), (0.2, 0.015, 0.012), BLACK),
        *(make_rounded_cuboid((x * 0.165, 0, 0.04), (0.06, 0.11, 0.16), BLACK) for x in SIGNS),
        *_make_cord([(-0.05, 0, 0.44), (-0.03, 0, 0.51), (0.03, 0, 0.51), (0.05, 0, 0.44)], 0.009, BLACK),
    ]
    for x in SIGNS:
        strap = [(x * 0.06, -0.06, 0.42), (x * 0.14, -0.15, 0.36), (x * 0.2, -0.15, 0.18), (x * 0.13, -0.07, 0.04)]
        parts += _make_cord(strap, 0.018, BLACK)
    return parts


def _make_cord(points: Sequence[tuple[float, float, float]], radius: float, color: Color) -> list[MeshPart]:
    return [make_rod(start, end, (radius, radius), color) for start, end in pairwise(points)]


def _make_person(rng: Generator) -> list[MeshPart]:
    shirt, trousers, skin = (
        choose_color(rng, FABRIC_COLORS),
        (45, 55, 85),
        choose_color(rng, ((225, 180, 150), (170, 120, 85), (110, 75, 55))),
    )
    parts = [
        make_rounded_cuboid((0, 0, 0.86), (0.38, 0.23, 0.62), shirt, roundness=0.5),
        make_rod((0, 0, 1.44), (0, 0, 1.56), (0.05, 0.045), skin),
        make_rounded_cuboid((0, 0.01, 1.51), (0.16, 0.19, 0.23), skin, "paint", 0.9),
        make_rounded_cuboid((0, -0.015, 1.61), (0.175, 0.19, 0.15), (50, 35, 25), roundness=0.9),
        make_cuboid((0, 0.095, 1.56), (0.045, 0.01, 0.008), (140, 70, 65)),
    ]
    for x in SIGNS:
        parts += [
            make_cuboid((x * 0.034, 0.098, 1.635), (0.022, 0.01, 0.012), BLACK),
            make_rod((x * 0.09, 0, 0.95), (x * 0.11, x * 0.12, 0.06), (0.1, 0.07, 0.05), trousers, "fabric"),
            make_rounded_cuboid((x * 0.11, x * 0.12 + 0.04, 0), (0.1, 0.26, 0.09), BLACK, roundness=0.6),
            make_rod((x * 0.19, 0, 1.43), (x * 0.25, -x * 0.03, 1.12), (0.06, 0.048), shirt, "fabric"),
            make_rod(
                (x * 0.25, -x * 0.03, 1.13), (x * 0.27, 0.06 - x * 0.06, 0.76), (0.042, 0.036, 0.026, 0.036, 0), skin
            ),
        ]
    return parts


def _make_cup(rng: Generator) -> list[MeshPart]:
    color = choose_color(rng, (*FABRIC_COLORS, WHITE))
    handle = _make_cord([(0.045, 0, 0.09), (0.08, 0, 0.08), (0.08, 0, 0.04), (0.04, 0, 0.025)], 0.008, color)
    return [make_revolved_solid((0, 0, 0), [(0.04, 0), (0.048, 0.11), (0.042, 0.11), (0.038, 0.03)], color), *handle]


def _make_bottle(rng: Generator) -> list[MeshPart]:
    profile = [(0.04, 0), (0.04, 0.18), (0.015, 0.24), (0.015, 0.31)]
    label = make_revolved_solid((0, 0, 0.06), [(0.041, 0), (0.041, 0.08)], WHITE)
    return [make_revolved_solid((0, 0, 0), profile, choose_color(rng, ((30, 95, 50), (95, 50, 25)))), label]


def _make_laptop(rng: Generator) -> list[MeshPart]:
    color = choose_color(rng, (STEEL, (70, 72, 78)))
    return [
        make_cuboid((0, 0, 0), (0.34, 0.24, 0.015), color),
        *(
            make_cuboid((x * 0.028, y * -0.026, 0.015), (0.023, 0.021, 0.002), BLACK)
            for x in range(-5, 6)
            for y in range(4)
        ),
        make_cuboid((0, -0.12, 0), (0.34, 0.01, 0.24), color),
        make_cuboid((0, -0.114, 0.025), (0.31, 0.004, 0.2), (110, 150, 220), "view"),
    ]


def _make_book(rng: Generator) -> list[MeshPart]:
    color = choose_color(rng, FABRIC_COLORS)
    return [
        *(make_cuboid((0, 0, z), (0.18, 0.25, 0.005), color) for z in (0, 0.04)),
        make_cuboid((0, 0, 0.005), (0.17, 0.24, 0.035), WHITE),
        make_cuboid((-0.088, 0, 0.001), (0.005, 0.25, 0.043), color),
        make_cuboid((0, -0.05, 0.045), (0.11, 0.04, 0.001), WHITE),
    ]


def _make_revolved_model(*profile: tuple[float, float]) -> Callable[[Generator], list[MeshPart]]:
    return lambda rng: [make_revolved_solid((0, 0, 0), profile, choose_color(rng, (*FABRIC_COLORS, WHITE)))]


MODELS: dict[str, Callable[[Generator], list[MeshPart]]] = {
    "sofa": lambda rng: _make_seating(rng, 3, rng.uniform(0.5, 0.66)),
    "armchair": lambda rng: _make_seating(rng, 1, rng.uniform(0.5, 0.58)),
    "table": lambda rng: _make_table(rng, rng.uniform(1.3, 2.0), rng.uniform(0.8, 0.95), 0.75),
    "coffee table": lambda rng: _make_table(rng, rng.uniform(0.9, 1.2), 0.55, 0.42),
    "desk": lambda rng: _make_table(rng, rng.uniform(1.2, 1.6), 0.7, 0.74),
    "cabinet": lambda rng: _make_cupboard(
        choose_color(rng, WOOD_COLORS), (rng.uniform(1.3, 1.6), 0.42, rng.uniform(0.55, 0.8)), 4, 1
    ),
    "counter": lambda rng: _make_cupboard(
        choose_color(rng, (*WOOD_COLORS, WHITE)), (rng.uniform(1.8, 2.4), 0.6, 0.9), 4, 1
    ),
    "wardrobe": lambda rng: _make_cupboard(choose_color(rng, WOOD_COLORS), (rng.uniform(1.0, 1.3), 0.58, 2.0), 2, 1),
    "nightstand": lambda rng: _make_cupboard(choose_color(rng, WOOD_COLORS), (0.45, 0.4, 0.55), 1, 2),
    "tv": lambda rng: _make_screen(rng.uniform(0.95, 1.25), 0.07),
    "monitor": lambda rng: _make_screen(rng.uniform(0.5, 0.62), 0.13),
    "rug": lambda rng: [
        make_cuboid((0, 0, 0), (rng.uniform(1.5, 1.9), 1.1, 0.012), choose_color(rng, FABRIC_COLORS), "pattern")
    ],
    "vase": _make_revolved_model((0.04, 0), (0.08, 0.08), (0.085, 0.14), (0.03, 0.25), (0.05, 0.31), (0.02, 0.27)),
    "bowl": _make_revolved_model((0.05, 0), (0.1, 0.04), (0.12, 0.09), (0.113, 0.09), (0.05, 0.015)),
    "trash can": _make_revolved_model(
        (0.12, 0), (0.155, 0.4), (0.165, 0.4), (0.165, 0.42), (0.145, 0.42), (0.115, 0.03)
    ),
    "chair": _make_chair,
    "bed": _make_bed,
    "bookshelf": _make_bookshelf,
    "plant": _make_plant,
    "lamp": _make_lamp,
    "door": _make_door,
    "window": _make_window,
    "picture": _make_picture,
    "refrigerator": _make_refrigerator,
    "microwave": _make_microwave,
    "backpack": _make_backpack,
    "person": _make_person,
    "cup": _make_cup,
    "bottle": _make_bottle,
    "laptop": _make_laptop,
    "book": _make_book,
}
