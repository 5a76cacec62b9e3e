"""Names rooms by the labels of the objects in them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

# For each room type, the weight of each object label as evidence for it.
LABEL_WEIGHTS = {
    "kitchen": {"stove": 3, "oven": 3, "dishwasher": 2, "refrigerator": 2, "microwave": 1, "counter": 1, "sink": 1},
    "bathroom": {"toilet": 3, "bathtub": 3, "shower": 3, "sink": 1, "towel": 1},
    "bedroom": {"bed": 8, "nightstand": 1, "wardrobe": 1},
    "living room": {"sofa": 2, "tv": 1, "coffee table": 1, "armchair": 1, "fireplace": 1},
    "office": {"desk": 2, "monitor": 1, "office chair": 1, "whiteboard": 1, "printer": 1},
}
MIN_SCORE = 3
MIN_SCORE_RATIO = 3  # of the best room type to the second best


def assign_room_names(
    labels_by_room: Sequence[Iterable[str]], user_names: Sequence[str | None], reserved_names: Collection[str]
) -> list[str]:
    """Return a distinct name for each room: its entry in `user_names`, else its room type, else "room N"."""
    used_names = {name.casefold() for name in reserved_names}
    names = []
    for room_number, (labels, name) in enumerate(zip(labels_by_room, user_names, strict=True), 1):
        if name is None:
            name = _make_default_name(_classify_room(set(labels)), room_number, used_names)
            used_names.add(name)
        names.append(name)
    return names


def _make_default_name(room_type: str | None, room_number: int, used_names: set[str]) -> str:
    name = room_type or f"room {room_number}"
    suffix = 1 if room_type else room_number
    while name in used_names:
        suffix += 1
        name = f"{room_type or 'room'} {suffix}"
    return name


def _classify_room(labels: set[str]) -> str | None:
    """Return the room type, or None if the evidence is weak or ambiguous."""
    scores = Counter(
        {room_type: sum(weights.get(label, 0) for label in labels) for room_type, weights in LABEL_WEIGHTS.items()}
    )
    (best_type, best_score), (_, second_score) = scores.most_common(2)
    return best_type if best_score >= max(MIN_SCORE, MIN_SCORE_RATIO * second_score) else None
