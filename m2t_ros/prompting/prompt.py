"""The input of a VLM."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from m2t_ros.cogmap.imagery import Snapshot

if TYPE_CHECKING:
    from PIL.Image import Image

PromptPart = Literal[
    "bev", "filter", "rotation", "metadata", "guide", "keyframes",  # from Struct2D
    "grid", "metric", "instruction", "evidence",  # from Map2Thought
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Prompt:
    text: str
    images: tuple["Image", ...] = ()  # placed before the text
    snapshots: tuple[Snapshot, ...] = ()  # the keyframes shown in `images`, for a geometry encoder
    max_tokens: int = 320  # of the reply
    use_adapter: bool = True

    def save_files(self, stem: Path) -> None:
        """Write the text to STEM.txt and the images to STEM-1.png, STEM-2.png and so on. Raises OSError."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".txt").write_text(self.text, "utf-8", "replace")
        for number, image in enumerate(self.images, 1):
            image.save(f"{stem}-{number}.png")


def to_compact_json(data: object) -> str:
    """Return `data` as JSON without spaces or ASCII escapes, which takes the fewest tokens."""
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False)
