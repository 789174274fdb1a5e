"""The limits of control groups, in mock trees of files."""

import sys

import pytest

from fastcommittee._base.checks import memory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no limit")

# The process's line, its mount's file system, the limit's file and how that spells none.
VERSIONS = {
    "v1": (
        "4:cpu,memory",
        "cgroup cgroup rw,cpu,memory",
        "limit_in_bytes",
        2**63 - 4096,
    ),
    "v2": ("0:", "cgroup2 cgroup2 rw,nsdelegate", "max", "max"),
}


@pytest.fixture(params=VERSIONS)
def limit_of(request, tmp_path, monkeypatch):
    line, file_system, name, unlimited = VERSIONS[request.param]
    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    mount = tmp_path / "control groups"

    def limit_of(group, limits, root="/"):
        for path, limit in limits.items():
            (mount / path).mkdir(parents=True, exist_ok=True)
            (mount / path / f"memory.{name}").write_text(f"{limit or unlimited}\n")
        (tmp_path / "cgroup").write_text(f"9:name=systemd:/other\n{line}:{group}\n")
        folder = str(mount).replace(" ", r"\040")
        (tmp_path / "mountinfo").write_text(
            "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"30 20 0:30 {root} {folder} rw,relatime shared:9 - {file_system}\n"
        )
        return memory.memory_limit()

    return limit_of


@pytest.mark.parametrize("lowest", ["", "slurm", "slurm/job:7", "slurm/job:7/step"])
def test_the_lowest_limit_around_the_process_counts(limit_of, lowest):
    limits = {"": None, "slurm": 9000, "slurm/job:7": None, "slurm/job:7/step": 8000}
    others = {"other": 10, "slurm/job:8": 10, "slurm/job:7/step/inner": 10}
    assert limit_of("/slurm/job:7/step", limits | others | {lowest: 5000}) == 5000


def test_a_container_sees_its_own_group_as_the_root(limit_of):
    assert limit_of("/", {"": 7000}) == 7000
    assert limit_of("/docker/1f", {"docker": 10}, root="/docker/1f") == 7000
    assert limit_of("/docker/1f/job", {"job": 6000}, root="/docker/1f") == 6000


def test_groups_that_do_not_hold_the_process_do_not_count(limit_of):
    without_files = memory.memory_limit()
    assert without_files > memory.SMALL_BYTES
    assert limit_of("/job", {"": None, "job": None}) == without_files
    assert limit_of("/job", {"": 10}, root="/docker/1f") == without_files
    assert limit_of("/../job", {"": 10}) == without_files
