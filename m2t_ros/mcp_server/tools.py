"""The MCP tools. Their docstrings and parameter descriptions are sent to the client's model."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Annotated, Any

import PIL.Image
import PIL.ImageDraw
from mcp.server.mcpserver import Image
from pydantic import Field

from m2t_ros.cogmap.edits import EDIT_SYNTAX, describe_edit, edit_from_arguments
from m2t_ros.cogmap.json_format import change_to_json
from m2t_ros.cogmap.model import MapObject
from m2t_ros.errors import InputError
from m2t_ros.mcp_server.backend import MapBackend
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.query_schema import build_query_schema
from m2t_ros.viewer.top_view import draw_top_view

PAGE_SIZE = 100

Json = dict[str, Any]
PoseArgument = Annotated[
    list[float] | None,
    Field(min_length=3, max_length=3, description="The robot's [x, y, yaw] in the map frame. Omit it for the default."),
]
ContextArgument = Annotated[str, Field(description="The `context` of the previous reply, for a follow-up.")]
OffsetArgument = Annotated[int, Field(ge=0, description=f"How many entries to skip. A page holds {PAGE_SIZE}.")]


@dataclass(frozen=True)
class MapTools:
    backend: MapBackend
    default_pose: Pose2D | None
    default_settings: RequestSettings

    def ask_question(
        self,
        question: Annotated[str | Json, Field(description="English text, or a query as get_query_schema describes.")],
        options: Annotated[tuple[str, ...], Field(description="Multiple-choice options.")] = (),
        pose: PoseArgument = None,
        context: ContextArgument = "",
        best_effort: Annotated[bool, Field(description="Return a low-confidence guess instead of a refusal.")] = False,
    ) -> Json:
        """Answer a spatial question: counts, sizes, distances, directions, relations, fit or reachability."""
        text = question if isinstance(question, str) else json.dumps(question)
        best_effort = best_effort or self.default_settings.best_effort
        settings = replace(self.default_settings, context=context, best_effort=best_effort)
        return self._add_objects(self.backend.ask_question(text, options, self._get_pose(pose), settings))

    def find_objects(self, description: str, pose: PoseArgument = None, context: ContextArgument = "") -> Json:
        """Rank the objects that match a description such as "the chair nearest the door", best first."""
        settings = replace(self.default_settings, context=context)
        return self._add_objects(self.backend.find_objects(description, self._get_pose(pose), settings))

    def plan_goal(self, command: str, pose: PoseArgument = None, context: ContextArgument = "") -> Json:
        """Plan a command such as "go to chair #3" or "take the mug to the sofa". This does not move the robot.

        Each of `legs` has an action, a goal [x, y, yaw] and a path. If `goal` is null, do not drive:
        `no_goal_reason` says why, and `search_pose` may suggest where to look for a missing object.
        """
        settings = replace(self.default_settings, context=context, best_effort=False)
        return self._add_objects(self.backend.ask_question(command, (), self._get_pose(pose), settings))

    def list_objects(
        self,
        label: Annotated[str, Field(description="List only this exact label, a key of `label_counts`.")] = "",
        offset: OffsetArgument = 0,
    ) -> Json:
        """List the mapped objects, rooms and named places, and the warnings about the map's input."""
        cogmap = self.backend.get_map()
        label = label.strip().casefold()
        objects = [map_object for map_object in cogmap.objects if label in ("", map_object.label.casefold())]
        return {
            "frame_id": cogmap.frame_id,
            "is_metric": cogmap.sources.is_metric,
            "label_counts": Counter(map_object.label for map_object in cogmap.objects),
            "total": len(objects),
            "objects": [_summarize_object(map_object) for map_object in objects[offset : offset + PAGE_SIZE]],
            "rooms": [region.name for region in cogmap.floor.regions],
            "places": [{"name": place.name, "pose": [place.x, place.y, place.yaw]} for place in cogmap.places],
            "warnings": [warning.message for warning in cogmap.warnings],
        }

    def list_changes(self, offset: OffsetArgument = 0) -> Json:
        """List the objects that were moved or removed, newest first. Times are sensor time stamps in seconds."""
        changes = sorted(self.backend.get_map().changes, key=lambda change: change.noticed, reverse=True)
        return {"total": len(changes), "changes": list(map(change_to_json, changes[offset : offset + PAGE_SIZE]))}

    def get_top_view(self) -> Image:
        """Return a labelled picture of the map from above."""
        return _encode_image(draw_top_view(self.backend.get_map()), "png")

    def get_object_image(self, object_id: int) -> Image:
        """Return a camera image of one object, with a red box around it."""
        objects = [entry for entry in self.backend.get_map().objects if object_id in (entry.id, *entry.aliases)]
        if not objects:
            raise InputError(f"The map has no object with id {object_id}.")
        for snapshot in self.backend.get_snapshots(objects):
            if objects[0].id in snapshot.boxes:
                image = PIL.Image.fromarray(snapshot.image)
                PIL.ImageDraw.Draw(image).rectangle(snapshot.boxes[objects[0].id], outline="red", width=3)
                return _encode_image(image, "jpeg")
        raise InputError(f"The map has no camera image of object {object_id}.")

    def get_query_schema(self) -> Json:
        """Return the JSON Schema of a query, with examples. Use a query if a question is not understood."""
        return build_query_schema()

    def list_edits(self) -> Json:
        """List the corrections that people have made to the map, oldest first."""
        return {"edits": self.backend.list_edits()}

    def edit_map(self, words: Annotated[list[str | int | float], Field(description=f"One of: {EDIT_SYNTAX}.")]) -> Json:
        """Correct the map and save it, as in ["relabel", 3, "water dispenser"]. The `edit` of a reply has this form."""
        edit = edit_from_arguments(list(map(str, words)))
        self.backend.edit_map(edit)
        return {"applied": describe_edit(edit)}

    def _get_pose(self, pose: list[float] | None) -> Pose2D | None:
        if pose is None:
            return self.default_pose
        x, y, yaw = pose
        return x, y, yaw

    def _add_objects(self, reply: Json) -> Json:
        """Return `reply` with a summary of each of its objects that is on the map."""
        if not reply["object_ids"]:
            return reply | {"objects": []}
        objects_by_id = {map_object.id: map_object for map_object in self.backend.get_map().objects}
        mapped_ids = filter(objects_by_id.__contains__, reply["object_ids"])
        return reply | {"objects": [_summarize_object(objects_by_id[object_id]) for object_id in mapped_ids]}


def _summarize_object(map_object: MapObject) -> Json:
    return {
        "id": map_object.id,
        "label": map_object.label,
        "name": map_object.name,
        "center": map_object.box.center.round(3).tolist(),
        "size": map_object.box.size.round(3).tolist(),
        "confidence": round(float(map_object.confidence), 2),
    }


def _encode_image(image: PIL.Image.Image, image_format: str) -> Image:
    buffer = BytesIO()
    image.save(buffer, image_format)
    return Image(data=buffer.getvalue(), format=image_format)
