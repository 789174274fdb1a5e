"""The compiled rounds of gradient boosting against their twins, on every instruction set."""

import itertools
from dataclasses import dataclass, replace

import boosting_reference as twin
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee._base.losses import LOSSES
from fastcommittee._base.parallel.worker_pool import serving
from fastcommittee._core.boosting.booster import Rounds, add_trees
from fastcommittee._core.boosting.leaves import Leaves
from fastcommittee._core.boosting.levels import LevelGrower
from fastcommittee._core.boosting.tiles import Tiles
from fastcommittee._core.stopping import StoppingRule
from fastcommittee._core.worker_pool import WorkerPool
from fastcommittee._trees.boosted.complete import CompleteTrees
from fastcommittee._trees.boosted.level_growth import padded

pytestmark = pytest.mark.kernels

SEED, RATE = 12345, 0.5


@dataclass(frozen=True)
class Problem:
    """Random codes of every kind, with targets that depend on them."""

    loss: str = "squared_error"
    parameter: float = 0
    n_outputs: int = 1
    n_rows: int = 301
    n_columns: int = 5
    depth: int = 3
    is_symmetric: bool = True
    min_rows: int = 1
    subsample: float = 1
    is_monotone: bool = False
    block_rows: int = 112
    n_shards: int = 1
    n_workers: int = 1
    l2: float = 0.7
    n_drawn_tiles: int | None = None
    is_weighted: bool = True
    has_categories: bool = True  # whose tiles are never searched by rows

    def arrays(self):
        rng, n = np.random.default_rng(self.n_columns), self.n_rows
        sizes = np.resize([9, 255, 6, 2, 1, 17, 4], (self.n_columns, 1))
        codes = rng.integers(sizes, size=(self.n_columns, n)).astype(np.uint8)
        signal = np.sin(codes / sizes * 4).T @ rng.normal(size=self.n_columns)
        codes[::2][rng.random(codes[::2].shape) < 0.1] = twin.MISSING
        y = (signal - signal.mean()) / (signal.std() or 1) + rng.normal(size=n) / 2
        if self.loss == "log_loss":
            y = np.argsort(np.argsort(y)) * max(self.n_outputs, 2) // n
        elif self.loss in ("poisson", "gamma", "tweedie"):
            y = np.exp(y / 2) * (self.loss == "gamma" or rng.random(n) < 0.8)
        weights = rng.choice([0, 0.5, 1, 2], n) + (np.arange(n) == 0)
        if not self.is_weighted:
            weights = 0.5 * np.roll(weights > 0, 1)
            weights[0] = 0
        scores = rng.normal(size=(self.n_outputs, n)) / 3
        return codes, *(
            a.astype(np.float32).astype(float) for a in (y, weights, scores)
        )

    @property
    def is_category(self):
        return (np.arange(self.n_columns) % 7 == 2) & self.has_categories

    @property
    def signs(self):
        return np.resize([1, -1, 0, 1, 0, -1, 0], self.n_columns) * self.is_monotone

    @property
    def quantile(self):
        return self.parameter if self.loss == "pinball" else np.nan

    def grower(self, pool, **changes):
        codes, _, weights, _ = self.arrays()
        tiles = Tiles(
            codes,
            padded(weights),
            self.is_category,
            self.signs,
            self.n_outputs,
            self.min_rows,
            has_fixed_curvature=self.loss in ("squared_error", "pinball"),
        )
        names = "depth", "is_symmetric", "l2", "subsample", "block_rows", "n_shards"
        settings = {name: getattr(self, name) for name in names}
        n_tiles = self.n_drawn_tiles or tiles.n_tiles
        draws = {"n_drawn": self.n_columns, "n_drawn_tiles": n_tiles}
        return LevelGrower(tiles, pool, **settings | draws | changes)

    def run(self, n_rounds=1):
        """Return the trees, the sums of the losses and the new scores."""
        _, y, weights, scores = self.arrays()
        pool, scores = WorkerPool(self.n_workers), padded(scores)
        leaves = Leaves(self.grower(pool), RATE, np.inf, self.quantile)
        rounds = Rounds(
            leaves,
            self.loss,
            self.parameter,
            padded(y),
            padded(weights == 0),
            scores,
            SEED,
        )
        trees = CompleteTrees.zeros(
            n_rounds, self.n_outputs, self.depth, self.is_symmetric
        )
        sums = np.zeros((n_rounds, 2))
        with serving(pool):
            assert rounds.run(0, *trees.arrays(), sums, StoppingRule()) == n_rounds
        return trees, sums, scores[:, : self.n_rows]


EVERY_LOSS = [
    Problem(),
    Problem("log_loss"),
    Problem("log_loss", n_outputs=3),
    Problem("pinball", 0.3),
    Problem("pinball", 0.5, l2=0.25),  # with ties
    Problem("huber", 0.6),
    Problem("poisson"),
    Problem("gamma"),
    Problem("tweedie", 1.3),
]
PROBLEMS = [
    *EVERY_LOSS,
    Problem(subsample=0.6),
    Problem(min_rows=25),
    # Where the curvature counts the rows, and where equal weights are not enough for that.
    Problem(min_rows=25, is_weighted=False),
    Problem("pinball", 0.3, min_rows=2, is_weighted=False, depth=6, subsample=0.6),
    Problem(min_rows=4, is_weighted=False, is_monotone=True, has_categories=False),
    Problem("poisson", min_rows=25, is_weighted=False),
    Problem(is_monotone=True, depth=4),
    Problem("log_loss", is_monotone=True, min_rows=10, n_columns=19),
    Problem("log_loss", n_outputs=4, min_rows=20),
    Problem("log_loss", n_outputs=11, n_columns=21),
    Problem(n_columns=40, n_shards=3),
    Problem(n_rows=15),
    Problem(depth=1),
    # Nodes of few rows: from the root on, beside larger ones, and in several blocks.
    Problem(n_rows=20, has_categories=False),
    Problem(n_rows=90, n_columns=23, depth=5, has_categories=False, block_rows=16),
    Problem(n_rows=70, depth=4, is_monotone=True, has_categories=False, min_rows=2),
    Problem("log_loss", n_outputs=5, n_rows=60, depth=4, has_categories=False),
    Problem(n_rows=150, n_columns=40, depth=5, block_rows=32, n_shards=3),
    Problem(n_rows=400, n_columns=140, n_shards=2),  # where small nodes tally afresh
]


def follow(problem, trees, criterion, codes, sample):
    """Check each level's tests against all others, and return the last nodes."""
    options = twin.candidates(codes, problem.is_category)
    rights = np.array([twin.goes_right(test, codes) for test in options])
    nodes, splits = [twin.Node(sample)], []
    for level in range(problem.depth):
        places = np.arange(2**level) + 2**level - 1
        places = np.full(2**level, level) if problem.is_symmetric else places
        best, found, children = {}, {}, []
        for node, place in zip(nodes, places, strict=True):
            test = trees.tests[0, place]
            right, sign = twin.goes_right(test, codes), problem.signs[test[0]]
            gains = criterion.gains(node, rights, problem.signs[options[:, 0]])
            (gain,) = criterion.gains(node, right[None], sign)
            best[place] = best.get(place, 0) + gains
            found[place] = found.get(place, 0) + gain
            splits.append((right, sign) if gain > 1e-9 else None)
            empty = twin.Node(node.rows & False)
            whole = replace(node, is_open=node.is_open and problem.is_symmetric)
            children += (
                criterion.children(node, right, sign) if splits[-1] else [empty, whole]
            )
        for place, gain in found.items():
            expected = [best[place].max(), trees.gains[0, place]]
            assert_allclose(gain, expected, rtol=1e-3, atol=1e-4)
        nodes = children
    return splits


def leaves_of(splits, criterion, n_rows):
    """Send all the rows down, with bounds from all of them."""
    nodes = [twin.Node(np.ones(n_rows, bool))]
    for node, split in zip(nodes, splits, strict=False):
        whole = [twin.Node(node.rows & False), node]
        nodes += criterion.children(node, *split) if split else whole
    return nodes[len(splits) :]


@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize("problem", PROBLEMS, ids=range(len(PROBLEMS)))
def test_a_round_takes_the_best_tests_and_steps(problem, is_symmetric, isa):
    problem = replace(problem, is_symmetric=is_symmetric)
    codes, y, weights, scores = problem.arrays()
    trees, _, new_scores = problem.run()
    g, h = twin.derivatives(problem.loss, problem.parameter, scores, y)
    criterion = twin.Criterion(g * weights, h * weights, problem.l2, problem.min_rows)
    sample = twin.sampled(len(y), problem.block_rows, problem.subsample, SEED)
    splits = follow(problem, trees, criterion, codes, sample & (weights > 0))
    assert splits[0] is not None

    for leaf in leaves_of(splits, criterion, len(y)):
        if not (present := leaf.rows & (weights > 0)).any():
            continue
        step = criterion.value(leaf.rows * 1.0, leaf)[:, None]
        if problem.loss == "pinball":
            residuals = (y - scores[0])[present]
            step = twin.quantile_step(
                residuals, weights[present], problem.parameter, problem.l2
            )
        assert_allclose(
            new_scores[:, leaf.rows], (scores + RATE * step)[:, leaf.rows], atol=2e-5
        )
    found = twin.find_leaves(trees.tests[0], problem.depth, codes)
    assert_allclose(trees.covers[0], np.bincount(found, weights, 2**problem.depth))


@pytest.mark.parametrize("problem", EVERY_LOSS, ids=lambda problem: problem.loss)
def test_the_sums_of_the_loss_are_those_of_its_definition(problem, isa):
    _, y, weights, _ = problem.arrays()
    _, sums, scores = problem.run(2)
    parameter = problem.parameter
    if problem.loss == "log_loss":
        y, parameter = y.astype(int), max(problem.n_outputs, 2)
    loss = LOSSES[problem.loss.replace("pinball", "quantile")](parameter)
    losses = loss.of_rows(y, scores.T.astype(float))
    assert_allclose(sums[-1], [losses @ weights, losses @ (weights == 0)], rtol=1e-5)


@pytest.mark.parametrize("n_columns", range(1, 17))
def test_a_tile_of_each_width_tallies_its_last_column(n_columns, isa):
    codes = np.random.default_rng(0).integers(4, size=(n_columns, 64), dtype=np.uint8)
    plain, weights = np.zeros(n_columns, int), np.ones(64, np.float32)
    grower = LevelGrower(
        Tiles(codes, weights, plain, plain, 1, 1),
        WorkerPool(1),
        depth=1,
        is_symmetric=True,
        l2=0,
        subsample=1,
        n_drawn=n_columns,
        n_drawn_tiles=1,
        block_rows=64,
        n_shards=1,
    )
    y, scores = padded(codes[-1] > 1), np.zeros((1, 64), np.float32)
    rounds = Rounds(
        Leaves(grower, 1, 9, np.nan), "squared_error", 0, y, weights, scores, 0
    )
    arrays = CompleteTrees.zeros(1, 1, 1, True).arrays()
    rounds.run(0, *arrays, np.zeros((1, 2)), StoppingRule())
    assert_array_equal(scores[0], y)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(n_columns=40, subsample=0.7, depth=8, l2=0),
        Problem("pinball", 0.8, is_symmetric=False, is_monotone=True),
        Problem("log_loss", n_outputs=9, n_columns=20, min_rows=3),
        Problem("huber", 0.6, n_columns=70, n_drawn_tiles=2, depth=7),
    ],
    ids=lambda problem: problem.loss,
)
def test_threads_and_shards_change_no_bit(problem, isa):
    problem = replace(problem, n_rows=1000)
    trees, sums, scores = problem.run(5)
    for n_workers, n_shards in [(1, 4), (2, 1), (3, 2), (7, 20)]:
        other = replace(problem, n_workers=n_workers, n_shards=n_shards).run(5)
        np.testing.assert_equal(
            (other[0].arrays(), *other[1:]), (trees.arrays(), sums, scores)
        )
    codes, _, _, start = problem.arrays()
    start = start.astype(np.float32)
    assert_array_equal(twin.add_trees(trees.tests, trees.values, codes, start), scores)


def test_a_tree_tests_only_the_tiles_that_it_drew(isa):
    problem = Problem(n_columns=48, depth=6, is_symmetric=False, n_drawn_tiles=1)
    trees, _, _ = problem.run(30)
    by_tree = [
        set(tests[gains > 0, 0])
        for tests, gains in zip(trees.tests, trees.gains, strict=True)
    ]
    for one, other in itertools.combinations(by_tree, 2):
        assert not one & other or len(one | other) <= 16
    assert len(set.union(*by_tree)) > 16


def random_trees(rng, depth, is_symmetric, n_outputs):
    trees = CompleteTrees.zeros(3, n_outputs, depth, is_symmetric)
    trees.tests[..., 0] = rng.integers(7, size=trees.gains.shape)
    trees.tests[..., 1:] = np.sort(rng.integers(256, size=(*trees.gains.shape, 2)))
    trees.values[:] = rng.normal(size=trees.values.shape)
    return trees


@pytest.mark.parametrize("n_rows", [0, 1, 63, 64, 257, 2100])
@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize("depth", [1, 2, 4, 5, 6, 7, 8, 9, 12])
def test_trees_add_their_leaves(depth, is_symmetric, n_rows, rng, isa):
    trees = random_trees(rng, depth, is_symmetric, 1 + depth % 3)
    codes = rng.integers(256, size=(7, n_rows), dtype=np.uint8)
    scores = rng.normal(size=(trees.values.shape[1], n_rows)).astype(np.float32)
    expected = twin.add_trees(trees.tests, trees.values, codes, scores)
    add_trees(trees.tests, trees.values, codes, scores)
    assert_array_equal(scores, expected)


def test_trees_that_cannot_be_walked_are_refused(rng):
    trees = random_trees(rng, 3, True, 1)
    good = {
        "tests": trees.tests,
        "values": trees.values,
        "codes": np.zeros((7, 10), np.uint8),
        "scores": np.zeros((1, 10), np.float32),
    }
    for name, bad, message in [
        ("tests", trees.tests - np.int32([7, 0, 0]), "tests column -"),
        ("tests", trees.tests + np.int32([0, 0, 256]), "for the codes"),
        ("tests", trees.tests[:, :2].copy(), "complete binary"),
        ("values", trees.values[:2], "complete binary"),
        ("values", trees.values[..., :7].copy(), "complete binary"),
        ("codes", good["codes"][:1], "of 1 for"),
        ("codes", good["codes"][::-1], "contiguous"),
        ("codes", np.asfortranarray(good["codes"]), "contiguous"),
        ("scores", np.zeros((1, 9), np.float32), "1 x 10"),
    ]:
        with pytest.raises(ValueError, match=message):
            add_trees(**good | {name: bad})


@pytest.mark.parametrize(
    "change",
    [
        {"depth": 0},
        {"depth": 13},
        {"block_rows": 100},
        {"block_rows": 1 << 17},
        {"n_shards": 0},
        {"n_drawn": 6},
        {"l2": np.nan},
    ],
    ids=str,
)
def test_a_grower_refuses_what_it_cannot_do(change):
    with pytest.raises(ValueError, match=r"depth|block|out of range"):
        Problem().grower(WorkerPool(1), **change)


def test_rounds_refuse_arrays_of_other_shapes():
    problem = Problem()
    codes, y, weights, scores = problem.arrays()
    with pytest.raises(ValueError, match="padded"):
        Tiles(
            codes, weights.astype(np.float32), problem.is_category, problem.signs, 1, 1
        )
    leaves = Leaves(problem.grower(WorkerPool(1)), 1, 1, np.nan)
    y, scores = padded(y), padded(scores)
    with pytest.raises(ValueError, match="304 targets"):
        Rounds(leaves, "huber", 1, y[:-1], y, scores, 0)
    with pytest.raises(ValueError, match="2 scores"):
        Rounds(leaves, "log_loss", 1, y, y, scores.repeat(2, axis=0), 0)
    rounds = Rounds(leaves, "huber", 1, y, y, scores, 0)
    for shape in [(2, 1, 3, True), (1, 2, 3, True), (1, 1, 4, True), (1, 1, 3, False)]:
        with pytest.raises(ValueError, match="shapes"):
            rounds.run(
                0,
                *CompleteTrees.zeros(*shape).arrays(),
                np.zeros((1, 2)),
                StoppingRule(),
            )
