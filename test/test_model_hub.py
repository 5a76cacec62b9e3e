import os
import subprocess
import sys
from unittest import mock

import pytest

from m2t_ros.config import ModelConfig
from m2t_ros.errors import ModelError
from m2t_ros.model_hub import PINNED_REVISIONS, resolve_model
from m2t_ros.vlm.settings import DEFAULT_MODEL

NAME = "facebook/dinov2-small"


@pytest.fixture(autouse=True)
def empty_caches(monkeypatch, tmp_path):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path / "m2t"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


def test_default_models_are_pinned():
    models = ModelConfig()
    assert {models.detector, models.segmenter, models.classifier, DEFAULT_MODEL} <= PINNED_REVISIONS.keys()


def test_pinned_revision_is_downloaded_once_and_then_needs_no_request():
    directory = resolve_model(NAME, ["config.json"])
    assert directory.name == PINNED_REVISIONS[NAME]
    assert (directory / "config.json").is_file()
    with mock.patch("socket.socket.connect") as connect, mock.patch("huggingface_hub.model_info") as model_info:
        assert resolve_model(NAME, ["config.json"]) == directory
    assert not connect.called and not model_info.called


def test_interrupted_download_is_completed_at_the_next_start():
    with mock.patch("huggingface_hub.snapshot_download", side_effect=OSError("connection reset")):  # noqa: SIM117
        with pytest.raises(ModelError, match="connection reset"):
            resolve_model(NAME, ["config.json"])
    assert (resolve_model(NAME, ["config.json"]) / "config.json").is_file()


def test_snapshot_without_a_download_record_is_used_offline(tmp_path):
    snapshot_directory = tmp_path / "hub/models--facebook--dinov2-small/snapshots" / PINNED_REVISIONS[NAME]
    with mock.patch("huggingface_hub.model_info", side_effect=OSError):
        with pytest.raises(ModelError, match=f"{NAME}.*unreachable"):
            resolve_model(NAME)
        snapshot_directory.mkdir(parents=True)
        assert resolve_model(NAME) == snapshot_directory


def test_importing_the_package_disables_telemetry():
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    program = "import m2t_ros; from huggingface_hub import constants; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "True\n"
