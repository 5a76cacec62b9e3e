"""The captions and colours of objects, shared by every visualisation."""

from collections.abc import Sequence
from colorsys import hls_to_rgb
from zlib import crc32

from PIL import Image, ImageDraw, ImageFont

from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.cogmap.model import MapObject


def get_label_color(map_object: MapObject) -> tuple[float, float, float]:
    """Return an RGB colour in [0, 1] that depends only on the label of `map_object`."""
    return hls_to_rgb(crc32(map_object.label.encode(errors="replace")) / 2**32, 0.74, 1.0)


def get_label_color_uint8(map_object: MapObject) -> tuple[int, ...]:
    """Return `get_label_color` with channels from 0 to 255."""
    return tuple(round(255 * channel) for channel in get_label_color(map_object))


def format_caption(map_object: MapObject) -> str:
    """Return the label and the id, after the name if a user has given one."""
    caption = f"{map_object.label} {map_object.id}"
    return f"{map_object.name} ({caption})" if map_object.name else caption


def annotate_snapshot(snapshot: Snapshot, objects: Sequence[MapObject]) -> Image.Image:
    """Return the image of `snapshot` with a box and a caption for each of `objects` that it shows."""
    image = Image.fromarray(snapshot.image)
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(max(10, image.width // 40))
    line_width = max(1, image.width // 300)
    visible_objects = [map_object for map_object in objects if map_object.id in snapshot.boxes]
    for map_object in visible_objects:
        draw.rectangle(snapshot.boxes[map_object.id], outline=get_label_color_uint8(map_object), width=line_width)
    for map_object in visible_objects:  # a second pass, so that no box covers a caption
        left, top, _, _ = snapshot.boxes[map_object.id]
        caption = " ".join(format_caption(map_object).split())
        _, _, width, height = font.getbbox(caption)
        left = max(0, min(left, image.width - width - 6))
        draw.rectangle((left, top, left + width + 6, top + height + 3), get_label_color_uint8(map_object))
        draw.text((left + 3, top), caption, "black", font)
    return image
