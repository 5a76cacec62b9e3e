import os

from m2t_ros.nodes.mapper.respawn_record import RespawnRecord


def test_record_is_read_only_by_the_same_node_under_the_same_parent(tmp_path, monkeypatch):
    RespawnRecord(tmp_path, "/a/mapper").write_map_name("lab.m2t")
    assert RespawnRecord(tmp_path, "/a/mapper").read_map_name() == "lab.m2t"
    assert RespawnRecord(tmp_path, "/b/mapper").read_map_name() == ""
    monkeypatch.setattr(os, "getppid", os.getpid)
    assert RespawnRecord(tmp_path, "/a/mapper").read_map_name() == ""


def test_damaged_record_is_ignored(tmp_path):
    record = RespawnRecord(tmp_path, "/mapper")
    record.write_map_name("lab.m2t")
    (path,) = tmp_path.iterdir()
    for text in ("", "[]", "{}"):
        path.write_text(text)
        assert record.read_map_name() == ""
