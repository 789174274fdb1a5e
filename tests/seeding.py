"""A pytest plug-in that makes ``random_state=None`` repeatable, in doctests too.

Each module, fixture and test starts from a state of its own, so what it draws does not
depend on what ran before it. ``--seed N`` tries other draws: a sound test passes with any.
"""

import random
import secrets
import zlib

import numpy as np
import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--seed", type=int, default=0, help="seed of NumPy's global generator"
    )


def reseed(seed):
    np.random.seed(seed)  # noqa: NPY002


def pytest_collectstart(collector):
    reseed(collector.config.option.seed)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    """Seed each fixture by its name, since any test may be the first to ask for it."""
    before = np.random.get_state()  # noqa: NPY002
    reseed([request.config.option.seed, zlib.crc32(fixturedef.argname.encode())])
    try:
        return (yield)
    finally:
        np.random.set_state(before)  # noqa: NPY002


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    seed = item.config.option.seed
    reseed(seed)
    with pytest.MonkeyPatch.context() as patch:
        # The public kernels take their default seed from the operating system.
        patch.setattr(secrets, "randbits", random.Random(seed).getrandbits)
        return (yield)
