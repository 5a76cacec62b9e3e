"""A labelled image of the map from above, with x to the right and y up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from zlib import crc32

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from m2t_ros.cogmap.grid import compute_plan_bounds
from m2t_ros.cogmap.model import OCCUPIED, CogMap, FloorPlan, MapObject, Place, Region
from m2t_ros.geometry.pose import Array
from m2t_ros.viewer.label_placement import LabelPlacer, find_innermost_pixel, get_window_slices
from m2t_ros.viewer.layers import ObjectFilter

Color = tuple[int, ...]

SUPERSAMPLING = 2  # for anti-aliasing; the sizes below are those of the final image
PLAN_SIZE_RANGE_PX = (900, 3600)  # along the longer side
MIN_PLAN_SIZE_PX = (600, 200)
PIXELS_PER_M = 90
MARGIN_PX = 100
LABEL_FONT_PX = 14
ROOM_FONT_PX = 18
TITLE_FONT_PX = 20
SMALL_OBJECT_PX = 44
MAX_LABEL_LENGTH = 32
MAX_DRAWN_OBJECTS = 500  # bounds the drawing time
MAX_LABELS = 150
MAX_LEADER_RINGS = 3  # a label that would be further from its object is omitted
MAX_FOREGROUND_LUMINANCE = 205
BACKGROUND_COLOR = (255, 255, 255)
FOREGROUND_COLOR = (38, 44, 54)
SECONDARY_TEXT_COLOR = (112, 120, 132)
TRAJECTORY_COLOR = (40, 125, 225)
PLACE_COLOR = (190, 60, 150)
ROOM_OUTLINE_COLOR = (190, 194, 200)
ROOM_COLORS = ((246, 242, 233), (234, 241, 246), (237, 244, 235), (246, 237, 238), (241, 238, 247))


def draw_top_view(cogmap: CogMap, title: str = "", object_filter: ObjectFilter | None = None) -> Image.Image:
    """Return an image of the floor plan, the trajectory and the objects that pass `object_filter`, with a legend.

    Only the MAX_DRAWN_OBJECTS objects with the highest display priority are drawn, and the first MAX_LABELS labelled.
    """
    objects = (object_filter or ObjectFilter()).select_objects(cogmap)[:MAX_DRAWN_OBJECTS]
    summary = _format_summary(cogmap, len(objects))
    cogmap = replace(cogmap, objects=tuple(objects))
    canvas = _Canvas(cogmap)
    canvas.draw_floor(cogmap.floor)
    for map_object in sorted(cogmap.objects, key=lambda map_object: map_object.box.bounds[1][2]):
        canvas.draw_object(map_object)
    canvas.draw_trajectory(cogmap.trajectory[:, 1:3])
    canvas.draw_labels(cogmap, title, summary)
    return canvas.image.reduce(SUPERSAMPLING)


class _Canvas:
    """The supersampled image, and the projection from the map frame to its pixels."""

    def __init__(self, cogmap: CogMap) -> None:
        points = cogmap.trajectory[:, 1:3]
        if cogmap.objects or cogmap.floor.regions or not len(points):
            points = np.vstack([points, *compute_plan_bounds(cogmap)])
        points = np.vstack([points, *((place.x, place.y) for place in cogmap.places)])
        low, high = points.min(axis=0), points.max(axis=0)
        longer_side_m = max(1.0, *(high - low))
        longer_side_px = float(np.clip(longer_side_m * PIXELS_PER_M, *PLAN_SIZE_RANGE_PX))
        self._pixels_per_m = SUPERSAMPLING * longer_side_px / longer_side_m
        self._center = (low + high) / 2
        plan_size = np.maximum((high - low) * self._pixels_per_m / SUPERSAMPLING, MIN_PLAN_SIZE_PX).astype(int)
        width, height = (plan_size + 2 * MARGIN_PX) * SUPERSAMPLING
        self.image = Image.new("RGB", (width, height), BACKGROUND_COLOR)
        self._draw = ImageDraw.Draw(self.image, "RGBA")
        self._instance_ids = {map_object: number for number, map_object in enumerate(cogmap.objects, 1)}
        self._instance_image = np.zeros((height, width), np.int32)  # the topmost object at each pixel, or 0

    def draw_floor(self, floor: FloorPlan) -> None:
        room_mask = Image.new("1", self.image.size)
        for index, region in enumerate(sorted(floor.regions, key=lambda region: -region.area_m2)):
            if len(region.outline) > 2:
                outline = _flatten_points(self._to_pixels(region.outline))
                self._draw.polygon(outline, ROOM_COLORS[index % len(ROOM_COLORS)], ROOM_OUTLINE_COLOR)
                ImageDraw.Draw(room_mask).polygon(outline, 1)
        grid = floor.occupancy
        if grid and floor.regions:
            cells_per_pixel = 1 / (self._pixels_per_m * grid.resolution_m)
            column, row = (self._to_pixels(np.array(grid.origin)) * (-cells_per_pixel, cells_per_pixel)).tolist()
            pixel_to_cell = cells_per_pixel, 0, column, 0, -cells_per_pixel, row
            cell_alpha = Image.fromarray((grid.cells == OCCUPIED) * np.uint8(20))
            alpha = cell_alpha.transform(self.image.size, Image.Transform.AFFINE, pixel_to_cell)
            self.image.paste(FOREGROUND_COLOR, mask=Image.composite(alpha, Image.new("L", alpha.size), room_mask))
        wall_radius = max(SUPERSAMPLING, 0.03 * self._pixels_per_m)
        for wall in self._to_pixels(floor.walls):
            self._draw.line(_flatten_points(wall), FOREGROUND_COLOR, round(2 * wall_radius))
            for endpoint in wall:
                self._draw_disc(endpoint, wall_radius - 0.5, FOREGROUND_COLOR)

    def draw_trajectory(self, points: Array) -> None:
        if len(points):
            pixels = self._to_pixels(points)
            line_color = _blend_colors(TRAJECTORY_COLOR, BACKGROUND_COLOR, 0.35)
            self._draw.line(_flatten_points(pixels), line_color, 2 * SUPERSAMPLING, "curve")
            self._draw_disc(pixels[-1], 5 * SUPERSAMPLING, TRAJECTORY_COLOR)

    def draw_object(self, map_object: MapObject) -> None:
        color = map_object.color or _get_fallback_color(map_object.label)
        hull = cv2.convexHull(self._to_pixels(map_object.box.corners[:, :2]).astype(np.float32))[:, 0]
        fill_color = (*_blend_colors(color, BACKGROUND_COLOR, 0.3), 205)
        self._draw.polygon(_flatten_points(np.vstack([hull, hull[:1]])), fill_color)
        outline = _flatten_points(np.vstack([hull, hull, hull[:1]]))  # two loops, so that every corner has a joint
        self._draw.line(outline, _blend_colors(color, FOREGROUND_COLOR, 0.55), SUPERSAMPLING + 1, "curve")
        cv2.fillConvexPoly(self._instance_image, hull.astype(np.int32), self._instance_ids[map_object])

    def draw_labels(self, cogmap: CogMap, title: str, summary: str) -> None:
        foreground_mask = np.asarray(self.image.convert("L")) < MAX_FOREGROUND_LUMINANCE
        placer = LabelPlacer(foreground_mask)
        self._draw_legend(placer, cogmap, title, summary)
        for map_object in cogmap.objects:
            center, size = self._get_pixel_bounds(map_object)
            if size.max() < SMALL_OBJECT_PX * SUPERSAMPLING:  # a label would hide the object
                placer.reserve_area(center, size)
        for place in cogmap.places[:MAX_LABELS]:
            self._draw_place(placer, place)
        if len(cogmap.floor.regions) > 1:
            for region in cogmap.floor.regions[:MAX_LABELS]:
                self._draw_room_label(placer, region, ~foreground_mask)
        # The list is built first, so that all leader lines are drawn before any text.
        labels = list(self._place_object_labels(placer, cogmap.objects[:MAX_LABELS]))
        for center, text in labels:
            half_size = self._measure_text(text, LABEL_FONT_PX) / 2 - SUPERSAMPLING
            bounds = [*(center - half_size), *(center + half_size)]
            self._draw.rounded_rectangle(bounds, 4 * SUPERSAMPLING, (*BACKGROUND_COLOR, 225))
            self._draw.text(tuple(center), text, FOREGROUND_COLOR, _load_font(LABEL_FONT_PX), "mm")

    def _draw_place(self, placer: LabelPlacer, place: Place) -> None:
        anchor = self._to_pixels(np.array([place.x, place.y]))
        radius = 5 * SUPERSAMPLING
        self._draw_disc(anchor, radius, PLACE_COLOR)
        text = _truncate_text(place.name)
        center = placer.place_near_anchor(anchor, np.full(2, 2 * radius), self._measure_text(text, LABEL_FONT_PX))
        if center is not None:
            self._draw.text(tuple(center), text, PLACE_COLOR, _load_font(LABEL_FONT_PX), "mm")

    def _draw_room_label(self, placer: LabelPlacer, region: Region, background_mask: Array) -> None:
        if len(region.outline) < 3:
            return
        text = f"{_truncate_text(region.name)}, {region.area_m2:.1f} m²"
        text_size = self._measure_text(text, ROOM_FONT_PX)
        outline = self._to_pixels(region.outline)
        room_center = (outline.min(axis=0) + outline.max(axis=0)) / 2
        window = get_window_slices(room_center, np.ptp(outline, axis=0))
        room_mask = np.zeros(background_mask[window].shape, np.uint8)
        cv2.fillPoly(room_mask, [outline.astype(np.int32)], 1, offset=(-window[1].start, -window[0].start))
        center = placer.place_inside_mask(room_mask.view(bool) & background_mask[window], window, text_size)
        if center is None:
            center = placer.place_near_anchor(room_center, np.zeros(2), text_size)
        if center is not None:
            self._draw.text(tuple(center), text, SECONDARY_TEXT_COLOR, _load_font(ROOM_FONT_PX), "mm")

    def _place_object_labels(self, placer: LabelPlacer, objects: Sequence[MapObject]) -> Iterator[tuple[Array, str]]:
        """Yield each label's centre and text: on the object's visible area, or else beside it with a leader line."""
        external_labels = []
        for map_object in objects:
            text = f"{_truncate_text(map_object.name or map_object.label)} {map_object.id}"
            text_size = self._measure_text(text, LABEL_FONT_PX)
            object_center, object_size = self._get_pixel_bounds(map_object)
            window = get_window_slices(object_center, object_size)
            visible_mask = self._instance_image[window] == self._instance_ids[map_object]
            center = placer.place_inside_mask(visible_mask, window, text_size)
            if center is not None:
                yield center, text
                continue
            anchor = find_innermost_pixel(visible_mask, window) if visible_mask.any() else object_center
            external_labels.append((object_size, anchor, text, text_size))
        for object_size, anchor, text, text_size in external_labels:
            anchor_size = np.full(2, min(*object_size, SMALL_OBJECT_PX * SUPERSAMPLING))
            center = placer.place_near_anchor(anchor, anchor_size, text_size, MAX_LEADER_RINGS)
            if center is not None:
                label_edge = np.clip(anchor, center - text_size / 2, center + text_size / 2)
                self._draw.line([*anchor, *label_edge], FOREGROUND_COLOR, SUPERSAMPLING)
                self._draw_disc(anchor, 2 * SUPERSAMPLING, FOREGROUND_COLOR)
                yield center, text

    def _draw_legend(self, placer: LabelPlacer, cogmap: CogMap, title: str, summary: str) -> None:
        width, height = self.image.size
        inset = 24 * SUPERSAMPLING
        header_y = 32 * SUPERSAMPLING
        footer_y = height - inset
        for y in (header_y - inset / 2, footer_y):
            placer.reserve_area(np.array([width / 2, y]), np.array([width, header_y + inset]))
        legend = "x to the right, y up"
        if len(cogmap.trajectory):
            legend = f"blue: the camera's path; {legend}"
        font = _load_font(LABEL_FONT_PX)
        self._draw.text((inset, header_y), _truncate_text(title), FOREGROUND_COLOR, _load_font(TITLE_FONT_PX), "ls")
        self._draw.text((width - inset, header_y), summary, SECONDARY_TEXT_COLOR, font, "rs")
        self._draw_scale_bar(inset, footer_y)
        self._draw.text((width - inset, footer_y), legend, SECONDARY_TEXT_COLOR, font, "rs")

    def _draw_scale_bar(self, left: float, y: float) -> None:
        """Draw the longest bar of 1, 2 or 5 times a power of ten metres that fits in a quarter of the width."""
        max_length_px = self.image.width / 4
        decade = 10.0 ** math.floor(math.log10(max_length_px / self._pixels_per_m))
        lengths_m = [factor * decade for factor in (2, 5) if factor * decade * self._pixels_per_m <= max_length_px]
        length_m = max(lengths_m, default=decade)
        right = left + length_m * self._pixels_per_m
        tick_y = y - 6 * SUPERSAMPLING
        self._draw.line([left, tick_y, left, y, right, y, right, tick_y], FOREGROUND_COLOR, 2 * SUPERSAMPLING)
        text_position = right + 8 * SUPERSAMPLING, y
        self._draw.text(text_position, f"{length_m:g} m", FOREGROUND_COLOR, _load_font(LABEL_FONT_PX), "ls")

    def _draw_disc(self, center: Array, radius: float, color: Color) -> None:
        self._draw.ellipse([*(center - radius), *(center + radius)], color)

    def _to_pixels(self, points: Array) -> Array:
        offsets = (points - self._center) * (self._pixels_per_m, -self._pixels_per_m)
        return np.asarray(offsets + np.array(self.image.size) / 2)

    def _get_pixel_bounds(self, map_object: MapObject) -> tuple[Array, Array]:
        """Return the centre and size of the axis-aligned rectangle around `map_object`."""
        low, high = map_object.box.bounds
        return self._to_pixels(map_object.box.center[:2]), (high - low)[:2] * self._pixels_per_m

    def _measure_text(self, text: str, font_size_px: int) -> Array:
        """Return the width and height of `text`, including its padding."""
        width = self._draw.textlength(text, _load_font(font_size_px))
        return np.array([width + 9 * SUPERSAMPLING, (font_size_px + 7) * SUPERSAMPLING])


@cache
def _load_font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size_px * SUPERSAMPLING)
    except OSError:  # Pillow's built-in font lacks most non-English letters
        return ImageFont.load_default(size_px * SUPERSAMPLING)


def _get_fallback_color(label: str) -> Color:
    return ImageColor.getrgb(f"hsl({crc32(label.encode(errors='replace')) % 359}, 40%, 60%)")


def _blend_colors(color: Color, other: Color, other_weight: float) -> Color:
    return tuple(round(start + other_weight * (end - start)) for start, end in zip(color, other, strict=True))


def _flatten_points(points: Array) -> list[float]:
    return list(map(float, points.ravel()))


def _truncate_text(text: str) -> str:
    """Return `text` on one line, with at most MAX_LABEL_LENGTH characters."""
    text = " ".join(text.split())
    return text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 3] + "..."


def _format_summary(cogmap: CogMap, drawn_count: int) -> str:
    object_count = len(cogmap.objects)
    parts = ["1 object" if object_count == 1 else f"{object_count} objects"]
    if drawn_count < object_count:
        parts.append(f"{drawn_count} shown")
    if cogmap.floor.area_m2 is not None:
        parts.append(f"{cogmap.floor.area_m2:.1f} m² of floor")
    if cogmap.floor.explored_fraction is not None:
        parts.append(f"{cogmap.floor.explored_fraction:.0%} explored")
    return ", ".join(parts)
