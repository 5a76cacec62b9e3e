from pathlib import Path

import pytest

from m2t_ros.config import Config, read_config
from m2t_ros.errors import ConfigError

EXPECTED_CONFIG = Config(max_range_m=4, extra_labels=("pallet",), keyframes={"min_motion_m": 0.3})
PLAIN_YAML = "max_range_m: 4\nextra_labels: [pallet]\nkeyframes:\n  min_motion_m: 0.3\n"
ROS_PARAMETER_YAML = """/**/mapper:
  ros__parameters: {autostart: true, max_range_m: 4, extra_labels: [pallet], keyframes.min_motion_m: 0.3}
/**/spatial_qa:
  ros__parameters: {base_frame: base_link}
"""


@pytest.mark.parametrize(
    "text",
    [PLAIN_YAML, ROS_PARAMETER_YAML, PLAIN_YAML.replace("\n", "\r\n"), PLAIN_YAML + "  min_turn_deg:\nmap_frame:\n"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_layouts_and_encodings_give_the_same_config(tmp_path, text, encoding):
    (tmp_path / "m2t.yaml").write_bytes(text.encode(encoding))
    assert read_config(tmp_path / "m2t.yaml", {}) == EXPECTED_CONFIG


def test_shipped_parameter_file_gives_the_defaults():
    assert read_config(Path(__file__).parents[1] / "config" / "m2t.yaml", {}) == Config()


def test_overrides_extend_lists_and_replace_scalars(tmp_path):
    (tmp_path / "m2t.yaml").write_text(PLAIN_YAML)
    overrides = {"extra_labels": ["dock"], "max_range_m": 5, "rooms": ["Big hall: 1.5, -2"]}
    config = read_config(tmp_path / "m2t.yaml", overrides)
    assert (config.extra_labels, config.max_range_m) == (("pallet", "dock"), 5)
    assert config.room_points == {"Big hall": (1.5, -2)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_rang_m: 4", "no setting 'max_rang_m'.*max_range_m"),
        ("models.detektor: x", "no setting 'models.detektor'"),
        ("max_range_m: -1", "'max_range_m' cannot be -1"),
        ("zzz: 4", "no setting 'zzz'.*sections are.*association"),
        ("association.min_link_iou: 1.5", "'association.min_link_iou' cannot be 1.5"),
        ("floor.min_obstacle_height_m: 2", "min_obstacle_height_m=2 must be less than max_obstacle_height_m=1.5"),
        ("rooms: [kitchen]", "kitchen: 1.5, -2"),
        ("max_range_m = 4", "name: value"),
        ("keyframes:\n\tmin_motion_m: 1", "line 2"),
    ],
)
def test_invalid_setting_is_named_in_the_error(tmp_path, text, cause):
    (tmp_path / "m2t.yaml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        read_config(tmp_path / "m2t.yaml", {})
