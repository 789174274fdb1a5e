"""The accuracy suite: untuned errors and fit times beside LightGBM and CatBoost.

Run ``python -m bench.accuracy``. The split is a shuffled 4-fold one, stratified for
classes. Tables under 2,000 rows, and the three raw ones outside the suite, report the mean
of all four folds, and the others the first. The error is 1 - AUC for two classes, log
loss for more, and RMSE for numbers. A run of every model on the whole suite also draws
the README's picture.

The peers' results are kept in the build folder. Their times are then those of an earlier
run, so take ratios of times only from a run with ``--fresh``.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from itertools import product
from statistics import median
from typing import Any

import pandas as pd

from ..data import MissingDataError
from . import picture
from .contenders import OWN, PEERS
from .peer_results import peer_result
from .suite import OUTSIDE, REGRESSIONS, SUITE, Result, measure


def measure_all(name: str, given: argparse.Namespace) -> dict[str, Result]:
    """Return the result of each chosen model on one table."""
    row = {
        ours: measure(name, partial(OWN[ours], seed=given.seed), given.n_jobs)
        for ours in given.ours
    }
    for peer in given.peers:
        afresh = partial(measure, name, PEERS[peer], given.n_jobs)
        row[peer] = peer_result(name, peer, given.n_jobs, afresh, given.fresh)
    return row


def compare(names: Sequence[str], given: argparse.Namespace) -> list[dict[str, Result]]:
    """Print the errors and times as Markdown tables, and return each table's results."""
    own, peers = given.ours, given.peers
    contenders, rows = [*own, *peers], []
    _print_head("Table", *contenders, *(f"{one}, s" for one in contenders))
    for name in names:
        row = measure_all(name, given)
        rows.append(row)
        _print_row(
            name,
            *(f"{one.error:.{5 if one.error > 1e4 else 4}g}" for one in row.values()),
            *(f"{one.seconds:.1f}" for one in row.values()),
        )
    totals = {one: sum(row[one].seconds for row in rows) for one in contenders}
    _print_row("all", *[""] * len(totals), *(f"{s:.1f}" for s in totals.values()))
    print()
    _print_head("Model", "Peer", "Lower error on", "Median ratio", "Ratio of times")
    for ours, peer in product(own, peers):
        shares = [row[ours].error / row[peer].error for row in rows]
        wins = f"{sum(share < 1 for share in shares)} of {len(rows)}"
        pace = totals[ours] / totals[peer]
        _print_row(ours, peer, wins, f"{median(shares):.3f}", f"{pace:.2f}")
    return rows


def as_frame(names: Sequence[str], rows: Sequence[dict[str, Result]]) -> pd.DataFrame:
    """Return the results with a row for each table and model."""
    cells = [
        ("regression" if name in REGRESSIONS else "classification", name, model, *one)
        for name, row in zip(names, rows, strict=True)
        for model, one in row.items()
    ]
    return pd.DataFrame(cells, columns=["task", "table", "model", *Result._fields])


def _print_head(*cells: str) -> None:
    _print_row(*cells)
    print("|---" * len(cells) + "|")


def _print_row(first: str, *cells: Any) -> None:
    print(
        f"| {first:<18}",
        *(f"{cell:>9}" for cell in cells),
        sep=" | ",
        end=" |\n",
        flush=True,
    )


def main() -> None:
    """Run what the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tables", nargs="*", help="by default the suite's 26")
    add("--outside", action="store_true", help="the tables outside the suite instead")
    add("--ours", nargs="*", choices=OWN, default=list(OWN))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--fresh", action="store_true", help="fit the peers again")
    add("--seed", type=int, default=0, help="of our models")
    add("--n-jobs", type=int, default=-1)
    given = parser.parse_args()
    if unknown := sorted(set(given.tables) - {*SUITE, *OUTSIDE}):
        parser.error(f"unknown tables {unknown}; choose from {SUITE + OUTSIDE}")
    names = given.tables or (OUTSIDE if given.outside else SUITE)
    try:
        rows = compare(names, given)
    except MissingDataError as error:
        parser.error(str(error))
    if sorted(names) == sorted(SUITE) and set(rows[0]) == {*OWN, *PEERS}:
        picture.save(as_frame(names, rows))
        picture.draw()


if __name__ == "__main__":
    main()
