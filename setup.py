"""Build the extension modules. The package's metadata is in pyproject.toml."""

import os
import runpy
import shlex
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

C_SOURCES = sorted(map(str, Path("csrc").glob("*.c")))
C_HEADERS = sorted(map(str, Path("csrc").rglob("*.h")))

# By its path, because a build backend keeps the checkout off sys.path.
FLAGS_FILE = "csrc/flags.py"
flags = SimpleNamespace(**runpy.run_path(FLAGS_FILE))

# A free-threaded Python cannot load modules of the stable ABI, so it gets its own build.
# No module claims to be safe without the GIL, and importing one turns the GIL on.
USES_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildKernels(build_ext):
    """Compile each unit of csrc/ with the flags of its own instruction set."""

    def build_extension(self, ext: Extension) -> None:
        """Link the C units into the one module that hands out the kernel table."""
        family = "msvc" if self.compiler.compiler_type == "msvc" else "unix"
        # CFLAGS again, last, so that a debug build can lower the optimisation.
        ext.extra_compile_args = flags.COMMON_FLAGS[family] + shlex.split(
            os.getenv("CFLAGS", "")
        )
        if ext.name.endswith(".dispatch"):
            ext.depends = [*ext.depends, *C_SOURCES, *C_HEADERS, FLAGS_FILE]
            module = self.get_ext_fullpath(ext.name)
            if not (self.force or newer_group(ext.sources + ext.depends, module)):
                return
            with ThreadPoolExecutor() as pool:
                compile_unit = partial(self.compile_unit, family=family)
                ext.extra_objects = list(pool.map(compile_unit, C_SOURCES))
        super().build_extension(ext)

    def compile_unit(self, source: str, family: str) -> str:
        """Compile one C file and return the path of its object."""
        command = getattr(self.compiler, "compiler_so", [])  # MSVC has none
        targets = flags.architectures(self.plat_name, command, os.environ)
        arguments = [
            *flags.COMMON_FLAGS[family],
            *shlex.split(os.getenv("FASTCOMMITTEE_CFLAGS", "")),
            *flags.isa_flags(Path(source).stem, family, targets),
        ]
        (compiled,) = self.compiler.compile(
            [source], output_dir=self.build_temp, extra_postargs=arguments
        )
        return compiled


def extension(name: str, *sources: str) -> Extension:
    """Describe one module of the core, if possible for the stable ABI of Python 3.11."""
    return Extension(
        name,
        list(sources),
        include_dirs=["csrc"],
        depends=[header for header in C_HEADERS if Path(header).parent.name == "api"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if USES_STABLE_ABI else [],
        py_limited_api=USES_STABLE_ABI,
    )


# Cython's support for memoryviews, built once. Each module would otherwise compile a copy
# that is twice the size of its own code.
RUNTIME = extension("fastcommittee._core._cython_runtime")
MODULES = [
    extension(".".join(path.with_suffix("").parts), str(path))
    for path in sorted(Path("fastcommittee/_core").rglob("*.pyx"))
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
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if USES_STABLE_ABI else {},
)
