"""Workloads A and B: bagged networks, per row and in mini-batches."""

import functools

import numpy as np
import pytest
from sklearn import ensemble, neural_network

import fastcommittee as fc

from ..job import TEXTBOOK_MOMENTUM, TEXTBOOK_RATE, Job
from ..peers import fann
from ..race import CORES, OURS, Case

# Enough epochs that our side takes a tenth of a second or more.
PER_ROW = [
    Job((2, 2, 2), 500, 32, 1, 2000),
    Job((8, 5, 2), 768, 32, 1, 600),
    Job((36, 15, 6), 4435, 32, 1, 15),
    Job((16, 40, 26), 16000, 32, 1, 2),
    Job((960, 3, 4), 400, 32, 1, 40),
]
BATCHED = {
    Job((16, 32, 26), 16000, 16, 32, 3): 3.3,
    Job((16, 100, 26), 16000, 16, 200, 8): 2.2,
    Job((16, 128, 128, 26), 16000, 16, 128, 4): 1.5,
    Job((64, 256, 256, 10), 16000, 16, 256, 2): 1.5,
}
# Shapes that fit no vector or tile, and that nothing was tuned on.
ODD_PER_ROW = [Job((11, 7, 3), 3001, 27, 1, 70), Job((123, 19, 5), 2003, 13, 1, 25)]
ODD_BATCHED = [
    Job((13, 37, 3), 9009, 7, 33, 20),
    Job((101, 75, 51, 7), 9009, 10, 77, 4),
]


def cases(workload, jobs, targets):
    return {
        Case(workload, str(job), job.steps, "member row", target, job.flops): job
        for job, target in zip(jobs, targets, strict=False)
    }


A = cases("A", PER_ROW, [5] * 5) | cases("A, odd", ODD_PER_ROW, [None] * 2)
B = cases("B", BATCHED, BATCHED.values()) | cases("B, odd", ODD_BATCHED, [None] * 2)


def bagged(job, library=fc, members=fc):
    hidden = job.sizes[1:-1]
    if job.batch_size == 1:
        member = fc.MLPClassifier.textbook(
            hidden,
            learning_rate_init=TEXTBOOK_RATE,
            momentum=TEXTBOOK_MOMENTUM,
            init_range=job.init_range,
            max_iter=job.epochs,
        )
    else:
        member = members.MLPClassifier(
            hidden,
            batch_size=job.batch_size,
            max_iter=job.epochs,
            n_iter_no_change=np.inf,
        )
    model = library.BaggingClassifier(
        member, job.n_members, n_jobs=CORES, random_state=0
    )
    X, y = job.data

    def run():
        fitted = model.fit(X, y).estimators_
        assert [one.t_ for one in fitted] == [job.n_rows * job.epochs] * job.n_members
        return lambda X: np.array([one.predict(X) for one in fitted])

    return run


def with_jax(job, n_threads, unroll=1):
    pytest.importorskip("jax")
    from ..peers import with_jax

    return with_jax.prepare(job, n_threads, unroll)


def with_torch(job):
    pytest.importorskip("torch")
    from ..peers import with_torch

    return with_torch.prepare(job)


CONTENDERS = {
    OURS: bagged,
    "FANN": fann.prepare,
    "JAX": functools.partial(with_jax, n_threads=1),
    "JAX, threads": functools.partial(with_jax, n_threads=CORES),
    "JAX, unrolled": functools.partial(with_jax, n_threads=CORES, unroll=4),
    "PyTorch": with_torch,
    "scikit-learn": functools.partial(bagged, library=ensemble, members=neural_network),
}
JAXES = [name for name in CONTENDERS if name.startswith("JAX")]


def accuracy(job, predict):
    X, y = job.data
    return np.mean(predict(X[:400]) == y[:400])


@functools.cache
def our_accuracy(job):
    return accuracy(job, bagged(job)())


def run_and_check(race, job, contender):
    reached = accuracy(job, race(CONTENDERS[contender](job), warmup=1))
    assert reached > np.bincount(job.data[1]).max() / job.n_rows + 0.1
    assert reached == pytest.approx(our_accuracy(job), abs=0.1)


@pytest.mark.parametrize("contender", [OURS, "FANN", *JAXES])
@pytest.mark.parametrize("case", A, ids=str)
def test_per_row(race, case, contender):
    run_and_check(race, A[case], contender)


@pytest.mark.parametrize("contender", [OURS, *JAXES, "PyTorch", "scikit-learn"])
@pytest.mark.parametrize("case", B, ids=str)
def test_mini_batches(race, case, contender):
    run_and_check(race, B[case], contender)
