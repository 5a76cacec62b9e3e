import pytest

from m2t_ros.cli.main import main


@pytest.fixture(scope="package")
def dataset_directory(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("set")
    size_flags = ["--simulated", "2", "--questions", "60", "--rewrites", "12", "--validation", "0.5"]
    assert main(["dataset", *size_flags, "-o", str(output_directory)]) == 0
    return output_directory
