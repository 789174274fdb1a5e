"""What importing the package does, each in an interpreter of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fastcommittee
from fastcommittee import kernels

PACKAGE = Path(fastcommittee.__file__).parent


def run(code, folder=PACKAGE.parent, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_kernels_import_neither_scikit_learn_nor_scipy():
    code = "import sys, fastcommittee.kernels; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert run(code).stdout == "set()\n"


def test_the_environment_chooses_the_instruction_set():
    code = "from fastcommittee import kernels; print(kernels.active_isa())"
    assert run(code, FASTCOMMITTEE_ISA="").stdout.strip() == kernels.available_isas()[0]
    assert run(code, FASTCOMMITTEE_ISA="generic").stdout == "generic\n"
    assert "choose one of" in run(code, FASTCOMMITTEE_ISA="mmx").stderr


def test_an_unbuilt_tree_says_how_to_build_it(tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd")
    shutil.copytree(PACKAGE, tmp_path / "fastcommittee", ignore=unbuilt)
    assert "pip install -e ." in run("import fastcommittee", tmp_path).stderr


def test_the_public_names_exist_and_are_documented():
    for name in fastcommittee.__all__:
        assert "%(" not in getattr(fastcommittee, name).__doc__
    assert {name for name in dir(kernels) if name[0] != "_"} == set(kernels.__all__)
