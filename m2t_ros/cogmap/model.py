"""The data model of a map. Lengths are in metres, z is up, and times are header stamps in seconds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array

# Cell values, as in nav_msgs/OccupancyGrid.
UNKNOWN = -1
FREE = 0
OCCUPIED = 100


@dataclass(frozen=True, eq=False)
class MapObject:
    id: int
    label: str
    box: OrientedBox  # the complete object, including occluded parts
    observed: OrientedBox | None = None  # the measured extent, if `box` extends it from support or size priors
    confidence: float = 1.0  # the probability that an object of this category is here
    label_scores: Mapping[str, float] = field(default_factory=dict)  # probabilities of the most likely labels
    color: tuple[int, int, int] | None = None  # RGB, 0 to 255
    first_seen: float | None = None
    last_seen: float | None = None
    aliases: tuple[int, ...] = ()  # ids of the objects that were merged into this one
    name: str = ""  # given by a user


@dataclass(frozen=True, eq=False)
class Change:
    """An object was observed to be absent from `origin`. A moved object keeps its id and is now at `destination`."""

    kind: Literal["moved", "removed"]
    object_id: int
    label: str
    origin: Array
    destination: Array | None
    last_seen: float  # stamp of the last observation at `origin`
    noticed: float  # stamp at which the change was detected


@dataclass(frozen=True, eq=False)
class Region:
    """A room."""

    id: int
    name: str
    outline: Array  # (n, 2) polygon
    area_m2: float
    explored_fraction: float = 1.0  # of the area, observed by the camera


@dataclass(frozen=True, eq=False)
class OccupancyGridMap:
    """A 2D grid for navigation. The corner of `cells[row, column]` is at `origin + resolution_m * (column, row)`."""

    origin: tuple[float, float]
    resolution_m: float
    cells: Array  # int8: UNKNOWN, FREE or OCCUPIED


@dataclass(frozen=True, eq=False)
class FloorPlan:
    height_m: float | None = None  # z of the floor
    area_m2: float | None = None
    explored_fraction: float | None = None  # of the area, observed by the camera
    regions: tuple[Region, ...] = ()
    walls: Array = field(default_factory=lambda: np.empty((0, 2, 2)))  # (n, 2, 2): the endpoints of each wall
    occupancy: OccupancyGridMap | None = None


@dataclass(frozen=True)
class SensorSources:
    """The source of the map's depth, poses and scale. "input" means that the input stream supplied it."""

    depth: str = "input"
    poses: str = "input"
    scale: str = "input"  # or "depth network", "camera height", "object sizes" or "none"
    scale_uncertainty: float = 0.0  # the relative standard deviation of every length
    coverage: float = 1.0  # the fraction of the input's duration that has a pose in the map

    @property
    def is_metric(self) -> bool:
        """False if lengths are known only up to a common scale factor."""
        return self.scale != "none"


@dataclass(frozen=True)
class MapWarning:
    """A fault of the input that may have affected the map."""

    code: str  # a stable identifier, such as "inconsistent_views"
    message: str  # the evidence, the likely cause and the fix


@dataclass(frozen=True)
class Place:
    """A position that a user has named."""

    name: str
    x: float
    y: float
    yaw: float | None = None  # the heading to arrive with, in radians


@dataclass(frozen=True)
class Edit:
    """A user's request to change the map. `edits.edit_map` validates and applies it."""

    action: Literal["relabel", "name", "delete", "merge", "add_place", "undo"]
    object_id: int | None = None
    other_id: int | None = None  # the object that "merge" adds to `object_id`
    text: str = ""  # the label or the name
    x: float | None = None
    y: float | None = None
    yaw: float | None = None


@dataclass(frozen=True, eq=False)
class EditRecord:
    """An accepted edit, with what is needed to find its objects again in later revisions."""

    edit: Edit
    targets: tuple[MapObject, ...] = ()
    max_object_id: int = 0  # of the map when the edit was made


@dataclass(frozen=True, eq=False)
class EditLayer:
    """The edits of a map, and the derived values that they replace, so that they can be undone."""

    records: tuple[EditRecord, ...] = ()
    original_objects: tuple[MapObject, ...] = ()  # only those that were changed or deleted
    original_changes: tuple[Change, ...] = ()
    original_places: tuple[Place, ...] = ()


@dataclass(frozen=True, eq=False)
class CogMap:
    objects: tuple[MapObject, ...] = ()
    floor: FloorPlan = field(default_factory=FloorPlan)
    changes: tuple[Change, ...] = ()
    trajectory: Array = field(default_factory=lambda: np.empty((0, 4)))  # (n, 4): stamp, x, y, z of the colour camera
    vocabulary: tuple[str, ...] = ()  # the labels that the detector searched for; empty for imported boxes
    frame_id: str = "map"
    revision: int = 0
    stamp: float | None = None  # of the newest frame
    sources: SensorSources = SensorSources()
    warnings: tuple[MapWarning, ...] = ()  # empty if the input had no fault
    places: tuple[Place, ...] = ()
    edit_layer: EditLayer = EditLayer()  # `objects`, `changes` and `places` already include its effects


# search(noun, timeout_s) searches the stored keyframes and returns the matching objects, best first.
# An object that the map holds under another label keeps its id. Raises TimeoutError after timeout_s.
ObjectSearch = Callable[[str, float], Sequence[MapObject]]
