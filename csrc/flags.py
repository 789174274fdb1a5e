"""The compiler's flags for each unit of this folder, on each platform.

setup.py builds with them. They stand apart so that the tests and the cross-compiler
can ask for those of a platform that they are not running on.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

# No contraction: a multiply and an add fuse only where a kernel says so, which keeps
# the bits the same in a tile and in its tail.
COMMON_FLAGS = {
    "unix": ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"],
    # Whole-program optimisation could move AVX code out of its unit.
    "msvc": ["/std:c11", "/O2", "/fp:precise", "/GL-"],
}
# GCC and clang infer POPCNT from AVX2, but Zig does not.
AVX2 = ["-mavx2", "-mfma", "-mpopcnt"]
X86_FLAGS = {
    "isa_avx2": {"unix": AVX2, "msvc": ["/arch:AVX2"]},
    "isa_avx512": {
        "unix": [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
        "msvc": ["/arch:AVX512"],
    },
}


def architectures(
    platform: str, command: Sequence[str], environment: Mapping[str, str]
) -> set[str]:
    """Name what a compiler's command builds for: ``x86_64``, something else, or several.

    ``platform`` is setuptools' name for the target, which follows a cross build.
    """
    if platform.startswith("macosx"):
        # The name only tells how Python was built. Setuptools lets ARCHFLAGS replace
        # every -arch of the command, even when it is empty.
        if "ARCHFLAGS" in environment:
            command = environment["ARCHFLAGS"].split()
        if named := {value for flag, value in pairwise(command) if flag == "-arch"}:
            return named
    if platform.endswith("universal2"):
        return {"x86_64", "arm64"}
    return {"x86_64" if "x86_64" in platform or "amd64" in platform else "other"}


def isa_flags(unit: str, family: str, targets: set[str]) -> list[str]:
    """Return the flags that turn on the instruction set of a unit, such as ``isa_avx2``."""
    if unit not in X86_FLAGS or "x86_64" not in targets:
        return []
    flags = X86_FLAGS[unit][family]
    if len(targets) == 1:
        return flags
    # One call of clang compiles both halves, and the Arm half may refuse x86 flags.
    return [word for flag in flags for word in ("-Xarch_x86_64", flag)]
