import json

import pytest

from m2t_ros.errors import InputError
from m2t_ros.files import remove_partial_writes, wrap_read_errors, write_atomically


@pytest.mark.parametrize("name", ["map.json", "x" * 255], ids=["short name", "longest name"])
def test_file_is_replaced_only_after_the_block(tmp_path, name):
    path = tmp_path / name
    path.write_text("old")
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_directory_is_written_atomically(tmp_path):
    path = tmp_path / "model"
    with write_atomically(path) as temporary_path:
        temporary_path.mkdir()
        (temporary_path / "weights").write_text("data")
        assert not path.exists()
    assert (path / "weights").read_text() == "data"


def test_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "map.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_remove_partial_writes_affects_only_the_given_path(tmp_path):
    with write_atomically(tmp_path / "other") as other_path:
        other_path.write_text("kept")
        with pytest.raises(FileNotFoundError), write_atomically(tmp_path / "map") as temporary_path:
            temporary_path.write_text("partial")
            remove_partial_writes(tmp_path / "map")
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(None, r"a\.json: No such file"), ("{", r"a\.json as a scene: Expecting"), ("{}", "'objects' is missing")],
)
def test_read_errors_name_the_path_and_the_cause(tmp_path, content, expected_message):
    path = tmp_path / "a.json"
    if content is not None:
        path.write_text(content)
    with pytest.raises(InputError, match=expected_message), wrap_read_errors(path, "a scene"):
        json.loads(path.read_text())["objects"]
