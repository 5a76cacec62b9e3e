"""Numbered object marks on images, and the tiling of keyframes into one image."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from m2t_ros.cogmap.imagery import Snapshot

MARK_COLOR = (220, 30, 30)
TILE_SIZE_PX = 256
TILES_PER_ROW = 4
MAX_TILES = 8


def draw_mark(image: Image.Image, x: float, y: float, object_id: int) -> None:
    """Draw `object_id` centred on pixel (x, y). Its size is relative to `image`, so it stays legible after scaling."""
    draw = ImageDraw.Draw(image)
    font_size = max(image.size) / 22
    font = ImageFont.load_default(font_size)
    half_height = 0.6 * font_size
    half_width = max(draw.textlength(str(object_id), font) / 2 + 0.2 * font_size, half_height)
    bounds = [x - half_width, y - half_height, x + half_width, y + half_height]
    draw.rounded_rectangle(bounds, half_height, MARK_COLOR, "white")
    draw.text((x, y), str(object_id), "white", font, "mm")


def tile_snapshots(snapshots: Sequence[Snapshot]) -> Image.Image:
    """Return one image with a tile for each of `snapshots`, in which the objects are outlined and marked."""
    column_count = min(len(snapshots), TILES_PER_ROW)
    row_count = math.ceil(len(snapshots) / column_count)
    mosaic = Image.new("RGB", (column_count * TILE_SIZE_PX, row_count * TILE_SIZE_PX))
    for index, snapshot in enumerate(snapshots):
        image = Image.fromarray(snapshot.image)
        for object_id, box in snapshot.boxes.items():
            left, top, right, _ = box
            ImageDraw.Draw(image).rectangle(box, outline=MARK_COLOR, width=max(1, image.width // 160))
            draw_mark(image, (left + right) / 2, max(top, image.height / 20), object_id)
        row, column = divmod(index, column_count)
        mosaic.paste(ImageOps.pad(image, (TILE_SIZE_PX, TILE_SIZE_PX)), (column * TILE_SIZE_PX, row * TILE_SIZE_PX))
    return mosaic
