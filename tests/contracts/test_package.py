"""The shape of the package, and what importing it does in an interpreter of its own."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import fastcommittee
from fastcommittee import kernels
from fastcommittee._storage.names import ESTIMATORS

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


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_is_made_of_at_most_five_of_our_classes(name):
    bases = getattr(fastcommittee, name).__mro__
    ours = [cls.__name__ for cls in bases if cls.__module__.startswith("fastcommittee")]
    assert len(ours) <= 5, ours


def test_no_two_classes_have_the_same_name():
    pattern = re.compile(r"^\s*(?:cdef )?class (\w+)[(:]", re.MULTILINE)
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyx")]
    counts = Counter(
        name for file in files for name in pattern.findall(file.read_text("utf-8"))
    )
    assert "Estimator" in counts
    assert [name for name, count in counts.items() if count > 1] == []
