"""Workload G: EM for a flat mixture of linear experts, against R's flexmix."""

import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import special, stats

from fastcommittee import MixtureOfExpertsRegressor

from ..race import OURS, Case

N_ROWS, N_FEATURES, N_EXPERTS = 20_000, 8, 4
FAMILIES = {
    Case("G", "EM, 4 experts, 20,000 x 8", 1, "fit", 50): "gaussian",
    Case("G", "EM, 4 Poisson experts, 20,000 x 8", 1, "fit", 100): "poisson",
}

# Loads the package and the rows, says so, and then fits once for each line that it reads.
FLEXMIX = """
if (!requireNamespace("flexmix", quietly = TRUE)) quit(status = 0)
suppressPackageStartupMessages(library(flexmix))
rows <- read.csv(commandArgs(trailingOnly = TRUE)[1])
inputs <- setdiff(names(rows), "y")
requests <- file("stdin", open = "r")
cat("ready\\n")
flush(stdout())
while (length(readLines(requests, n = 1)) > 0) {
    set.seed(0)
    fit <- flexmix(reformulate(inputs, "y"), data = rows, k = %d,
                   model = FLXMRglm(family = "%s"),
                   concomitant = FLXPmultinom(reformulate(inputs)))
    cat(sprintf("%%.6f\\n", fit@logLik))
    flush(stdout())
}
"""


def draw_rows(family):
    """Return X, y and the log-likelihood of the model that made them."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N_ROWS, N_FEATURES))
    gates = special.softmax(X @ rng.standard_normal((N_FEATURES, N_EXPERTS)), axis=1)
    means = X @ rng.standard_normal((N_FEATURES, N_EXPERTS))
    means += rng.standard_normal(N_EXPERTS)
    stds = rng.uniform(0.3, 0.8, N_EXPERTS)
    experts = rng.multinomial(1, gates).argmax(axis=1)
    if family == "gaussian":
        y = rng.normal(means[np.arange(N_ROWS), experts], stds[experts])
        densities = stats.norm.pdf(y[:, None], means, stds)
    else:
        means = np.exp(1.5 + 0.3 * means)
        y = rng.poisson(means[np.arange(N_ROWS), experts])
        densities = stats.poisson.pmf(y[:, None], means)
    return X, y, np.log((gates * densities).sum(axis=1)).sum()


@contextmanager
def flexmix(X, y, family, folder):
    """Yield a call that fits in a running R, so that its start-up is not timed."""
    if (rscript := shutil.which("Rscript")) is None:
        pytest.skip("Rscript is not installed")
    script, rows = folder / "fit.R", folder / "rows.csv"
    script.write_text(FLEXMIX % (N_EXPERTS, family))
    header = ",".join([*(f"x{j}" for j in range(N_FEATURES)), "y"])
    np.savetxt(rows, np.column_stack([X, y]), delimiter=",", header=header, comments="")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([rscript, script, rows], **pipes) as r:
        if r.stdout.readline().strip() != "ready":
            assert r.wait() == 0, "R failed before the fit"
            pytest.skip("R's flexmix package is not installed")

        def fit():
            print(file=r.stdin, flush=True)
            return float(r.stdout.readline())

        yield fit


@pytest.mark.parametrize("contender", [OURS, "flexmix"])
@pytest.mark.parametrize("case", FAMILIES, ids=str)
def test_em(race, case, contender, tmp_path):
    family = FAMILIES[case]
    X, y, of_truth = draw_rows(family)
    model = MixtureOfExpertsRegressor(
        N_EXPERTS, family=family, alpha=0, gate_alpha=0, n_init=1, random_state=0
    )
    ours = model.fit(X, y).log_likelihood(X, y).sum()
    assert ours > of_truth
    if contender == OURS:
        assert race(lambda: model.fit(X, y), rounds=10).converged_
        return
    with flexmix(X, y, family, tmp_path) as fit:
        theirs = race(fit, rounds=1)
    assert ours - 1 < theirs <= ours + 1e-3
