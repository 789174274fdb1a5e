"""The choices that the build and the dispatcher make for systems that are not at hand."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastcommittee import kernels

CSRC = Path(__file__).parents[2] / "csrc"
pytestmark = pytest.mark.skipif(not CSRC.is_dir(), reason="needs the C sources")

BOTH = "-arch arm64 -arch x86_64"
UNIVERSAL = "macosx-10.9-universal2"


def flags_for(unit, platform, command="cc", family="unix", **environment):
    flags = runpy.run_path(str(CSRC / "flags.py"))
    targets = flags["architectures"](platform, command.split(), environment)
    return flags["isa_flags"](unit, family, targets)


@pytest.mark.parametrize(
    ("platform", "command", "environment", "expected"),
    [
        ("linux-x86_64", "cc", {}, "plain"),
        ("linux-x86_64", "cc", {"ARCHFLAGS": "-arch arm64"}, "plain"),
        ("linux-aarch64", "cc", {}, "none"),
        ("freebsd-14.1-RELEASE-amd64", "cc", {}, "plain"),
        ("mingw_x86_64_ucrt_gnu", "gcc", {}, "plain"),
        ("macosx-11.0-x86_64", "cc", {}, "plain"),
        ("macosx-11.0-arm64", "cc", {}, "none"),
        (UNIVERSAL, f"cc {BOTH}", {}, "for one half"),
        (UNIVERSAL, f"cc {BOTH}", {"ARCHFLAGS": ""}, "for one half"),
        (UNIVERSAL, f"cc {BOTH}", {"ARCHFLAGS": "-arch x86_64"}, "plain"),
        (UNIVERSAL, f"cc {BOTH}", {"ARCHFLAGS": "-arch arm64"}, "none"),
        ("macosx-11.0-arm64", "cc", {"ARCHFLAGS": BOTH}, "for one half"),
        ("macosx-11.0-arm64", "cc -arch arm64", {"ARCHFLAGS": "-arch x86_64"}, "plain"),
        ("macosx-11.0-x86_64", "cc -arch arm64", {}, "none"),
    ],
)
@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_x86_flags_follow_the_target(name, platform, command, environment, expected):
    found = flags_for(f"isa_{name}", platform, command, **environment)
    if expected == "none":
        assert found == []
        return
    if expected == "for one half":
        assert set(found[::2]) == {"-Xarch_x86_64"}
        found = found[1::2]
    assert all(flag.startswith("-m") for flag in found)
    assert {"-mavx2", "-mfma"} <= set(found)
    assert ("-mavx512f" in found) == (name == "avx512")


@pytest.mark.parametrize("unit", ["dispatch", "isa_generic", "isa_neon"])
def test_units_that_run_on_any_cpu_get_no_x86_flags(unit):
    assert flags_for(unit, "linux-x86_64") == []
    assert flags_for(unit, UNIVERSAL, f"cc {BOTH}") == []


def test_msvc_has_flags_of_its_own():
    assert flags_for("isa_avx2", "win-amd64", family="msvc") == ["/arch:AVX2"]
    assert flags_for("isa_avx512", "win-amd64", family="msvc") == ["/arch:AVX512"]
    assert flags_for("isa_avx2", "win-arm64", family="msvc") == []


# A Mac whose CPU has every feature. Its arguments are the system's answers.
FAKE_MAC = {
    "cpuid.h": "#define __cpuid_count(leaf, sub, a, b, c, d) ((void)leaf, a = b = c = d = ~0u)",
    "sys/sysctl.h": "int sysctlbyname(const char *, void *, size_t *, void *, size_t);",
    "main.c": r"""
#include <stdio.h>
#include <string.h>
#include "platform.h"
#define __APPLE__ 1
#include "dispatch.c"

const fc_kernels fc_generic_kernels = {"generic"}, fc_avx2_kernels = {"avx2"},
                 fc_avx512_kernels = {"avx512"};
static char **answers;

int sysctlbyname(const char *name, void *out, size_t *size, void *in, size_t in_size)
{
    if (!strcmp(name, "kern.osrelease") && *answers[1])
        return snprintf(out, *size, "%s", answers[1]) >= (int)*size;
    if (!strcmp(name, "hw.optional.avx512f") && *answers[2] && *size == sizeof(int))
        return *(int *)out = atoi(answers[2]), 0;
    return -1;
}

int main(int n_arguments, char **arguments)
{
    const fc_kernels *tables[FC_MAX_ISAS];
    answers = arguments;
    fc_available_kernels(tables);
    printf("%s", tables[0]->name);
}
""",
}


@pytest.fixture(scope="module")
def fake_mac(tmp_path_factory):
    has_avx2 = "avx2" in kernels.available_isas()
    if not (sys.platform == "linux" and has_avx2 and shutil.which("cc")):
        pytest.skip("needs Linux, AVX2 and a compiler")
    folder = tmp_path_factory.mktemp("mac")
    (folder / "sys").mkdir()
    for name, text in FAKE_MAC.items():
        (folder / name).write_text(text)
    command = ["cc", "-I.", f"-I{CSRC}", "main.c", "-o", "main"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "main"


@pytest.mark.parametrize(
    ("darwin", "has_avx512", "expected"),
    [
        ("24.0.0", "1", "avx512"),
        ("21.3.0", "1", "avx512"),
        ("21.2.0", "1", "avx2"),
        ("20.6.0", "1", "avx2"),
        ("", "1", "avx2"),
        ("24.0.0", "0", "avx2"),
        ("24.0.0", "", "avx2"),
    ],
)
def test_macos_is_asked_about_avx512(fake_mac, darwin, has_avx512, expected):
    found = subprocess.check_output([fake_mac, darwin, has_avx512], text=True)
    assert found == expected
