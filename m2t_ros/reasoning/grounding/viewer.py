"""The position and heading to which "me", "left" and "right" refer."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from m2t_ros.reasoning.answer import Pose2D, RefusalError, Status
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.spatial.box_array import BoxArray, normalize_complex
from m2t_ros.reasoning.spatial.facing_direction import estimate_facing_directions
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex

BODY_HEIGHT_M = 3.0  # tall enough that distances from the viewer are horizontal
WORKSTATION_CATEGORIES = ("desk", "sink", "stove", "piano")  # a viewer at one of these faces it
WORKING_DISTANCE_M = 0.5  # from an object that the viewer is at and faces
VIEWING_DISTANCE_M = 1.5  # from an object that the viewer only faces


@dataclass(frozen=True, eq=False)
class Viewer:
    """The robot, or the observer that a question describes."""

    body: Candidates  # a vertical line, or the object at which the viewer stands
    heading: complex | None  # a unit vector
    is_heading_stated: bool = False  # the heading comes from the question, not from the robot's pose
    is_position_assumed: bool = False  # neither the question nor a pose gives the position

    @classmethod
    def from_position(cls, scene: SceneIndex, xy: complex, heading: complex | None) -> Viewer:
        """Return a viewer whose body is a vertical line at `xy`."""
        line = BoxArray.from_segments(np.array([xy]), np.array([xy]), scene.floor_z - 1, scene.floor_z + BODY_HEIGHT_M)
        return cls(Candidates.from_boxes(line), heading)

    @classmethod
    def from_pose(cls, scene: SceneIndex, pose: Pose2D) -> Viewer:
        """Return the viewer at the robot's `pose`."""
        return cls.from_position(scene, complex(pose[0], pose[1]), cmath.rect(1, pose[2]))

    @property
    def xy(self) -> complex:
        return complex(self.body.boxes.xy[0])

    @property
    def row(self) -> int:
        return int(self.body.rows[0])

    def require_heading(self) -> complex:
        """Return the heading. Raises RefusalError if it is unknown."""
        if self.heading is None:
            raise RefusalError(Status.NO_POSE, "That depends on which way I face. Say what is faced.")
        return self.heading


def create_viewer(
    scene: SceneIndex, robot: Viewer | None, location: Candidates | None, faced: Candidates | None, turn_deg: float
) -> Viewer | None:
    """Return the viewer that stands at `location`, faces `faced` and then turns left by `turn_deg`.

    What is not given comes from `robot`; the result is None if nothing is. Raises RefusalError for a turn from an
    unknown heading.
    """
    viewer = robot
    if location:
        viewer = Viewer(location, None)
        if not faced and viewer.row != NO_ROW:
            if scene.get_category_mask(*WORKSTATION_CATEGORIES)[viewer.row]:
                faced = location
            else:  # on a sofa or in a door, the viewer has the object's facing direction
                viewer = Viewer(location, _estimate_group_front(scene, location), is_heading_stated=True)
    if faced:
        viewer = _face_objects(scene, viewer, faced, WORKING_DISTANCE_M if location else VIEWING_DISTANCE_M)
    if viewer and turn_deg:
        viewer = replace(viewer, heading=viewer.require_heading() * cmath.rect(1, math.radians(turn_deg)))
    return viewer


def _face_objects(scene: SceneIndex, viewer: Viewer | None, faced: Candidates, distance_m: float) -> Viewer:
    """Turn `viewer` toward `faced`. If it is missing or at their center, put it `distance_m` in front of them."""
    center = complex(np.average(faced.boxes.xy, weights=faced.weight))
    if viewer and abs(center - viewer.xy) >= 0.01:
        return replace(viewer, heading=complex(normalize_complex(center - viewer.xy)), is_heading_stated=True)
    front = _estimate_group_front(scene, faced)
    xy = center + front * (float(faced.boxes.compute_half_extent(front).max()) + distance_m)
    return replace(Viewer.from_position(scene, xy, -front), is_heading_stated=True, is_position_assumed=viewer is None)


def _estimate_group_front(scene: SceneIndex, group: Candidates) -> complex:
    """Return the weighted mean facing direction, biased toward the room's center if there are several objects."""
    objects = group[group.rows != NO_ROW]
    to_room_center = normalize_complex(scene.rooms.xy[scene.room_indices[objects.rows]] - objects.boxes.xy)
    directions = estimate_facing_directions(scene, objects.rows) + to_room_center * (len(objects) > 1)
    return complex(normalize_complex((directions * objects.weight).sum()))
