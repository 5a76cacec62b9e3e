"""The one typed configuration behind ROS parameters, YAML files and flags, with one section per pipeline stage."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from m2t_ros.errors import ConfigError

NODE_ONLY_PARAMETERS = (
    "autostart",
    "autosave_s",
    "base_frame",
    "map_file",
    "map_folder",
    "qos_overrides",
    "robot_radius_m",
    "use_sim_time",
    "vlm",
)
NUMBER_PATTERN = r"[-+]?(?:\d+\.?\d*|\.\d+)"


def _parse_room(text: str) -> tuple[str, tuple[float, float]]:
    match = re.fullmatch(rf"\s*(\S.*?)\s*:\s*({NUMBER_PATTERN})[\s,]+({NUMBER_PATTERN})\s*", text)
    if not match:
        raise ValueError("expected a room's name and a map point inside it, as in 'kitchen: 1.5, -2'")
    return match[1], (float(match[2]), float(match[3]))


def _validate_room(text: str) -> str:
    _parse_room(text)
    return text


RoomName = Annotated[str, AfterValidator(_validate_room)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=10)]


class StrictModel(BaseModel):
    """An immutable model that rejects unknown keys, infinity and NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


StrictModelT = TypeVar("StrictModelT", bound=StrictModel)


class ModelConfig(StrictModel):
    """The networks, and the inference runtime."""

    detector: str = Field(
        "google/owlvit-base-patch32", description="An OWL-ViT, OWLv2 or Grounding DINO model: hub name or directory"
    )
    segmenter: str = Field("facebook/sam2.1-hiera-tiny", description="A SAM 2.1 model: hub name or directory")
    classifier: str = Field("google/siglip-base-patch16-224", description="A SigLIP model: hub name or directory")
    depth: str = Field(
        "Ruicheng/moge-2-vits-normal-onnx",
        description="MoGe-2's ONNX or a transformers metric depth model: hub name or directory; empty for stereo only",
    )
    pi3: str = Field("", description="π³'s weights, to map a video as the paper does: hub name or directory")
    runtime: Literal["auto", "tensorrt", "cuda", "openvino", "onnxruntime"] = Field(
        "auto", description="The inference runtime; auto selects the first of the others that is available"
    )


class KeyframeConfig(StrictModel):
    """Keyframe selection."""

    min_motion_m: float = Field(0.15, gt=0, description="Translation after which a frame is a keyframe candidate")
    min_turn_deg: float = Field(8.0, gt=0, description="Rotation after which a frame is a keyframe candidate")
    min_sharpness_ratio: Fraction = Field(
        0.6, description="A frame below this fraction of the recent median sharpness is skipped as blurred"
    )
    idle_period_s: float = Field(1.0, gt=0, description="Period at which a stationary camera is sampled")


class PoseFilterConfig(StrictModel):
    """The dead band that separates corrections of `map` to `odom` from the localiser's jitter."""

    max_jitter_m: float = Field(0.08, gt=0, description="Translation of map to odom that is ignored as jitter")
    max_jitter_deg: float = Field(2.0, gt=0, description="Rotation of map to odom that is ignored as jitter")
    settle_time_s: float = Field(1.0, ge=0, description="Time that a small correction must persist to be applied")


class DetectionConfig(StrictModel):
    """2D detection."""

    min_score: float = Field(
        0.04, ge=0, lt=1, description="Detector score above which a box gets a mask; fusion rejects false positives"
    )
    nms_iou_threshold: float = Field(
        0.6, gt=0, le=1, description="Box IoU above which non-maximum suppression drops the lower-scoring box"
    )
    # A keyframe stores at most 64 masks, and splitting at room corners adds up to 8.
    max_detections: int = Field(40, ge=1, le=56, description="Maximum number of masks per keyframe")
    max_proposals: int = Field(
        64, ge=1, description="Maximum number of boxes stored per keyframe for the open-vocabulary search"
    )


class AssociationConfig(StrictModel):
    """Association of observations with tracks."""

    neighbor_keyframe_count: int = Field(
        12, ge=1, description="Number of covisible keyframes that a new keyframe's masks are compared with"
    )
    min_link_iou: Fraction = Field(0.3, description="Covisible mask IoU above which an observation joins a track")
    min_merge_iou: Fraction = Field(
        0.45, description="Covisible mask IoU above which a second track that matches an observation is merged"
    )
    pseudo_count: float = Field(
        0.2, gt=0, description="Weight of a virtual view with IoU 0, which keeps a tiny overlap from forming a link"
    )
    label_weight: Fraction = Field(0.4, description="Fraction by which completely different labels reduce the IoU")
    max_cooccurrence_fraction: Fraction = Field(
        0.2, description="Two tracks are not merged if more than this fraction of keyframes has a mask for each"
    )


class EstimationConfig(StrictModel):
    """Estimation of an object's box from a track."""

    max_view_count: int = Field(20, ge=2, description="Number of highest-scoring observations that a box is fitted to")
    min_detection_score: Fraction = Field(0.05, description="Multi-view detector score below which a track is ignored")
    floor_clearance_m: float = Field(
        0.05, ge=0, description="Points lower than this above the floor are dropped, unless most of the object is"
    )
    floor_update_threshold_m: float = Field(
        0.03, ge=0, description="Change of the floor height after which all boxes are estimated again"
    )


class ClassificationConfig(StrictModel):
    """Selection of an object's label."""

    crop_count: int = Field(3, ge=1, description="Number of image crops per object that the classifier evaluates")
    detector_weight: Weight = Field(2.0, description="Weight of the detector's log score")
    classifier_weight: Weight = Field(0.7, description="Weight of the classifier's log probability")
    min_subcategory_fraction: Fraction = Field(
        0.6, description="Fraction of its family's probability that a specific label needs (dresser, not cabinet)"
    )


class ConfidenceConfig(StrictModel):
    """The confidence model, whose odds are a product of powers, and the thresholds on its result."""

    min_object_confidence: Fraction = Field(0.5, description="Confidence at which an object enters the map")
    min_merge_confidence: Fraction = Field(
        0.3, description="Confidence above which a duplicate contributes its points to an object"
    )
    min_hypothesis_confidence: Fraction = Field(0.1, description="Confidence below which a hypothesis is discarded")
    even_odds_score: float = Field(
        0.12, ge=0.001, le=1, description="Detector score at which a typical object of length 1 m has confidence 0.5"
    )
    detection_exponent: Weight = Field(3.0, description="Exponent of the multi-view detector score")
    classifier_exponent: Weight = Field(0.5, description="Exponent of the classifier's probability")
    class_probability_exponent: Weight = Field(1.5, description="Exponent of the fused class probability")
    view_count_exponent: Weight = Field(0.5, description="Exponent of the number of observations")
    saturation_view_count: int = Field(6, ge=1, description="Number of observations beyond which more add nothing")
    size_cost_weight: Weight = Field(0.5, description="Reduction of the log odds per unit of size prior cost")
    estimated_depth_weight: Weight = Field(1.0, description="Reduction of the log odds if no view has sensor depth")


class SuppressionConfig(StrictModel):
    """Suppression of duplicates and parts. Containment is the fraction of one box's volume inside another."""

    min_duplicate_containment: Fraction = Field(
        0.45, description="Containment, in either direction, above which two objects of one family are merged"
    )
    min_mutual_containment: Fraction = Field(
        0.5, description="Containment, in both directions, above which two objects of different families are one"
    )
    min_known_part_containment: Fraction = Field(
        0.4, description="Containment above which a part that the vocabulary lists for an object is suppressed"
    )
    min_part_containment: Fraction = Field(0.6, description="Containment at which any other object can be a part")
    min_part_mask_coverage: Fraction = Field(
        0.7, description="Fraction of a part's points that the enclosing object's masks must cover"
    )
    min_independent_confidence: Fraction = Field(
        0.4, description="Confidence at which an object inside another's masks is kept as a separate object"
    )
    max_merge_size_cost_increase: float = Field(
        0.3, ge=0, description="Largest increase of the size prior cost at which a merged box is accepted"
    )


class ChangeDetectionConfig(StrictModel):
    """Detection of removed and moved objects."""

    min_miss_count: int = Field(3, ge=1, description="Consecutive keyframes that must show an object to be absent")
    min_free_fraction: Fraction = Field(
        0.3, description="Fraction of an object's points that a view must observe as free space to count as a miss"
    )
    min_free_fraction_estimated: Fraction = Field(0.9, description="The same for an object without sensor depth")
    max_background_conflict_fraction: Fraction = Field(
        0.3, description="A view is no miss if more than this fraction of the background also contradicts the map"
    )
    min_move_distance_m: float = Field(0.25, ge=0, description="Displacement at which an object is reported as moved")
    max_size_ratio: float = Field(1.6, ge=1, description="Largest length ratio between a removed object and its match")
    max_color_distance: float = Field(
        80.0, ge=0, description="Largest RGB distance (0 to 255 per channel) between a removed object and its match"
    )


class FloorConfig(StrictModel):
    """The occupancy grid and the room segmentation."""

    min_obstacle_height_m: float = Field(
        0.12, ge=0, description="Points lower than this above the floor are not obstacles"
    )
    max_obstacle_height_m: float = Field(
        1.5, gt=0, description="Points higher than this above the floor are not obstacles; at least the robot's height"
    )
    max_doorway_width_m: float = Field(
        1.1, gt=0, le=5, description="A narrower gap between walls always separates two rooms"
    )
    max_opening_width_m: float = Field(
        3.5, gt=0, le=20, description="A narrower gap in a straight wall separates rooms, unless the camera crossed it"
    )
    min_room_area_m2: float = Field(
        1.5, gt=0, description="Smallest area at which a corridor or other remaining space becomes a room"
    )

    @model_validator(mode="after")
    def _validate_height_range(self) -> "FloorConfig":
        if self.min_obstacle_height_m >= self.max_obstacle_height_m:
            raise ValueError(
                f"min_obstacle_height_m={self.min_obstacle_height_m:g} must be less than "
                f"max_obstacle_height_m={self.max_obstacle_height_m:g}"
            )
        return self


class Config(StrictModel):
    """The settings of the mapper."""

    color_topic: str = Field("", description="The colour image topic; empty to detect it")
    depth_topic: str = Field("", description="The depth image topic; empty to detect it, if there is one")
    odometry_topic: str = Field("", description="A nav_msgs/Odometry topic to take poses from, if TF lacks them")
    use_depth: bool = Field(True, description="False estimates depth from colour, even if the camera has depth")
    use_poses: bool = Field(True, description="False estimates the camera's poses from its images, without TF")
    camera_height_m: float = Field(
        0.0, ge=0, description="The camera's usual height, to scale a map from colour alone; 0 if unknown"
    )
    map_frame: str = Field("map", description="The fixed frame, z up, that the map is built in")
    max_range_m: float = Field(6.0, gt=0, le=20, description="Depth beyond this is ignored")
    extra_labels: tuple[str, ...] = Field((), description="Labels to detect in addition to the built-in vocabulary")
    rooms: tuple[RoomName, ...] = Field((), description="Room names, each as 'name: x, y' with a point inside the room")
    models: ModelConfig = ModelConfig()
    pose_filter: PoseFilterConfig = PoseFilterConfig()
    keyframes: KeyframeConfig = KeyframeConfig()
    detection: DetectionConfig = DetectionConfig()
    association: AssociationConfig = AssociationConfig()
    estimation: EstimationConfig = EstimationConfig()
    classification: ClassificationConfig = ClassificationConfig()
    confidence: ConfidenceConfig = ConfidenceConfig()
    suppression: SuppressionConfig = SuppressionConfig()
    change_detection: ChangeDetectionConfig = ChangeDetectionConfig()
    floor: FloorConfig = FloorConfig()

    @property
    def room_points(self) -> dict[str, tuple[float, float]]:
        """The point of each entry of `rooms`, by name."""
        return dict(map(_parse_room, self.rooms))


def read_config(path: Path | None, overrides: Mapping[str, Any]) -> Config:
    """Return the mapper's settings. The arguments and errors are those of `read_section`."""
    return read_section(Config, path, overrides)


def read_section(model_type: type[StrictModelT], path: Path | None, overrides: Mapping[str, Any]) -> StrictModelT:
    """Return the settings of the YAML file at `path`, which is plain or a ROS parameter file, with `overrides`.

    An override extends a list of the file, and replaces any other value.
    Raises ConfigError for an unreadable file, an unknown name or an invalid value.
    """
    settings = _expand_dotted_names(_read_settings(path)) if path else {}
    for name, value in overrides.items():
        file_value = settings.get(name)
        settings[name] = file_value + value if isinstance(file_value, list) else value
    try:
        return model_type.model_validate(settings)
    except ValidationError as error:
        details = error.errors()[0]
        name = ".".join(map(str, details["loc"]))
        if details["type"] == "extra_forbidden":
            raise ConfigError(f"There is no setting '{name}'. {_suggest_names(name, model_type())}") from error
        raise ConfigError(f"The setting '{name}' cannot be {details['input']!r}: {details['msg']}.") from error


def _read_settings(path: Path) -> dict[Any, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        raise ConfigError(f"Cannot read {path}: it must hold lines of the form 'name: value'")
    parameters_by_node = {
        node_name: section["ros__parameters"] or {}
        for node_name, section in settings.items()
        if isinstance(section, dict) and "ros__parameters" in section
    }
    if not parameters_by_node:
        return settings
    return {
        name: value
        for node_name, parameters in parameters_by_node.items()
        if node_name.endswith(("mapper", "*"))
        for name, value in parameters.items()
        if str(name).split(".")[0] not in NODE_ONLY_PARAMETERS
    }


def _expand_dotted_names(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Turn `models.runtime: x` into `models: {runtime: x}`. A name without a value is dropped, to keep its default."""
    expanded: dict[str, Any] = {}
    for name, value in settings.items():
        section_name, dot, key = str(name).partition(".")
        if dot or isinstance(value, dict):
            previous = expanded.get(section_name)
            section = previous if isinstance(previous, dict) else {}
            expanded[section_name] = section | _expand_dotted_names({key: value} if dot else value)
        elif value is not None and value != [""]:  # ROS cannot type an empty list
            expanded[section_name] = value
    return expanded


def _suggest_names(unknown_name: str, defaults: StrictModel) -> str:
    similar_names = get_close_matches(unknown_name, list(_iterate_names(defaults)))
    if similar_names:
        return f"Similar settings: {', '.join(similar_names)}."
    return f"The settings and sections are: {', '.join(type(defaults).model_fields)}."


def _iterate_names(model: StrictModel, prefix: str = "") -> Iterator[str]:
    for name, value in model:
        if isinstance(value, StrictModel):
            yield from _iterate_names(value, f"{prefix}{name}.")
        else:
            yield prefix + name
