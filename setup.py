"""Build the extension modules. The package's metadata is in pyproject.toml."""

import os
import shlex
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

C_SOURCES = sorted(map(str, Path("csrc").glob("*.c")))
C_HEADERS = sorted(map(str, Path("csrc").rglob("*.h")))

# No contraction: a multiply and an add fuse only where a kernel says so, which keeps
# the bits the same in a tile and in its tail.
COMMON_FLAGS = {
    "unix": ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"],
    # Whole-program optimisation could move AVX code out of its unit.
    "msvc": ["/std:c11", "/O2", "/fp:precise", "/GL-"],
}
X86_FLAGS = {
    "isa_avx2": {"unix": ["-mavx2", "-mfma"], "msvc": ["/arch:AVX2"]},
    "isa_avx512": {
        "unix": ["-mfma", "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
        "msvc": ["/arch:AVX512"],
    },
}


class BuildKernels(build_ext):
    """Compile each unit of csrc/ with the flags of its own instruction set."""

    def build_extension(self, ext: Extension) -> None:
        """Link the C units into the one module that hands out the kernel table."""
        family = "msvc" if self.compiler.compiler_type == "msvc" else "unix"
        # CFLAGS again, last, so that a debug build can lower the optimisation.
        ext.extra_compile_args = COMMON_FLAGS[family] + shlex.split(
            os.getenv("CFLAGS", "")
        )
        if ext.name.endswith(".dispatch"):
            ext.depends = [*ext.depends, *C_SOURCES, *C_HEADERS]
            module = self.get_ext_fullpath(ext.name)
            if not (self.force or newer_group(ext.sources + ext.depends, module)):
                return
            with ThreadPoolExecutor() as pool:
                compile_unit = partial(self.compile_unit, family=family)
                ext.extra_objects = list(pool.map(compile_unit, C_SOURCES))
        super().build_extension(ext)

    def compile_unit(self, source: str, family: str) -> str:
        """Compile one C file and return the path of its object."""
        flags = COMMON_FLAGS[family] + shlex.split(
            os.getenv("FASTCOMMITTEE_CFLAGS", "")
        )
        is_x86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
        if is_x86 and Path(source).stem in X86_FLAGS:
            flags += X86_FLAGS[Path(source).stem][family]
        (compiled,) = self.compiler.compile(
            [source], output_dir=self.build_temp, extra_postargs=flags
        )
        return compiled


def extension(name: str, *sources: str) -> Extension:
    """Describe one module of the core, built against the stable ABI of Python 3.11."""
    return Extension(
        f"fastcommittee._core.{name}",
        list(sources),
        include_dirs=["csrc"],
        depends=[header for header in C_HEADERS if Path(header).parent.name == "api"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


# Cython's support for memoryviews, built once. Each module would otherwise compile a copy
# that is twice the size of its own code.
RUNTIME = extension("_cython_runtime")
MODULES = [
    extension(path.stem, str(path))
    for path in sorted(Path("fastcommittee/_core").glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        [*MODULES, RUNTIME],
        shared_utility_qualified_name=RUNTIME.name,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
            "initializedcheck": False,
        },
    ),
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
