"""Helpers of the benchmarks. Importing this module makes the modules in test/support importable."""

import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
M2T_EXECUTABLE = Path(sys.executable).with_name("m2t")

sys.path.append(str(REPOSITORY_ROOT / "test" / "support"))


def use_recommended_dds_profile() -> None:
    """Make the ROS contexts and nodes that start afterwards use config/fastdds.xml."""
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(REPOSITORY_ROOT / "config" / "fastdds.xml")


def measure_ms(function: Callable[..., object], *arguments: object, clock: Callable[[], float]) -> float:
    """Return the duration of one call on `clock`, in milliseconds."""
    start_s = clock()
    function(*arguments)
    return 1000 * (clock() - start_s)


def measure_cpu_ms(function: Callable[..., object], *arguments: object) -> float:
    return measure_ms(function, *arguments, clock=time.process_time)


def measure_wall_ms(function: Callable[..., object], *arguments: object) -> float:
    return measure_ms(function, *arguments, clock=time.perf_counter)


def read_memory_kb(pid: int, field: str) -> int:
    """Return a field of /proc/PID/status, such as VmHWM."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
