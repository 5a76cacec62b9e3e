import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def list_files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_wheel_contains_every_file_and_answers_without_ros(tmp_path):
    source = tmp_path / "source"
    site = tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "*.m2t", "demo"))
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source], check=True)
    assert list_files(site / "m2t_ros") == list_files(source / "m2t_ros")
    for directory in ("config", "launch"):
        assert list_files(site / "share/m2t_ros" / directory) == list_files(source / directory)

    for module in ("rclpy", "m2t_msgs"):
        (site / f"{module}.py").write_text("raise ImportError")
    sofa = {"id": 1, "label": "sofa", "center": [0, 0, 0.4], "size": [2, 0.9, 0.8]}
    (tmp_path / "map.json").write_text(json.dumps({"objects": [sofa]}))
    command = [site / "bin/m2t", "ask", "map.json", "How long is the sofa?", "--json"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert json.loads(output)["value"] == 2
