"""The documented subcommands and flags, and the settings that the flags override."""

import re
from unittest import mock

import pytest

from m2t_ros.cli.main import SUBCOMMANDS, main
from m2t_ros.config import Config
from m2t_ros.errors import InputError

INPUT_FLAGS = "--config --color-topic --depth-topic --no-depth --no-poses --map-frame"
QUERY_FLAGS = "--pose --timeout --robot-radius"
SETTINGS_FLAGS = "--best-effort --context --reach --standoff"
VLM_FLAGS = "--vlm --adapter --vlm-url --without --save-prompts"
DOCUMENTED_FLAGS = {
    "map": f"--output --force --camera-height --label --room {INPUT_FLAGS}",
    "ask": f"--option --mode --batch --json {QUERY_FLAGS} {SETTINGS_FLAGS} {VLM_FLAGS}",
    "find": f"--json {QUERY_FLAGS} {SETTINGS_FLAGS}",
    "edit": "",
    "export": "--output --show --label --min-confidence",
    "view": f"--output --ask --open --serve --port --mode --best-effort --reach --standoff {QUERY_FLAGS} {VLM_FLAGS}",
    "schema": "",
    "mcp": f"--allow-edits --namespace --mode --best-effort --reach --standoff {QUERY_FLAGS} {VLM_FLAGS}",
    "doctor": f"--namespace --base-frame --seconds --no-models {INPUT_FLAGS}",
    "engines": "--config --depth",
    "bench": "--config --depth",
    "dataset": "--output --simulated --questions --rewrites --import --captions --validation --short-answers --reword"
    " --seed",
    "train": "--output --recipe --fraction --until",
    "eval": "--scenes --maps --videos --config --captions --task --sample --seed --mode --timeout --answers --json"
    f" --best-effort {VLM_FLAGS}",
    "demo": "--output --seed",
}


def get_map_config(*flags):
    """Return the Config with which `m2t map` opens its input."""
    with mock.patch("m2t_ros.cli.map.open_input", side_effect=InputError) as open_input:
        assert main(["map", "no_such_recording", *flags]) == 1
    return open_input.call_args.args[1]


def test_subcommand_table_lists_the_documented_subcommands():
    assert list(SUBCOMMANDS) == list(DOCUMENTED_FLAGS)


def test_version_flag_prints_the_package_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.fullmatch(r"m2t \d+\.\d+\.\d+\n", capsys.readouterr().out)


@pytest.mark.parametrize("subcommand", DOCUMENTED_FLAGS)
def test_help_lists_the_documented_flags(subcommand, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([subcommand, "--help"])
    listed_flags = re.findall(r"^  (?:-\w.*?, )?(--[\w-]+)", capsys.readouterr().out, re.MULTILINE)
    assert sorted(listed_flags) == sorted(["--help", *DOCUMENTED_FLAGS[subcommand].split()])


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ([], {}),
        (["--color-topic", "/color"], {"color_topic": "/color"}),
        (["--depth-topic", "/depth"], {"depth_topic": "/depth"}),
        (["--no-depth"], {"use_depth": False}),
        (["--no-poses"], {"use_poses": False}),
        (["--map-frame", "odom"], {"map_frame": "odom"}),
        (["--camera-height", "1.2"], {"camera_height_m": 1.2}),
        (["--label", "pallet", "--label", "crate"], {"extra_labels": ["pallet", "crate"]}),
        (["--room", "lab: 1, 2"], {"rooms": ["lab: 1, 2"]}),
    ],
)
def test_flag_overrides_only_its_setting(flags, settings):
    assert get_map_config(*flags) == Config(**settings)


def test_flags_override_scalars_and_extend_lists_of_the_config_file(tmp_path):
    config_path = tmp_path / "m2t.yaml"
    config_path.write_text("map_frame: world\nuse_depth: false\nextra_labels: [pallet]")
    config = get_map_config("--config", str(config_path), "--map-frame", "odom", "--label", "crate")
    assert config == Config(map_frame="odom", use_depth=False, extra_labels=["pallet", "crate"])
