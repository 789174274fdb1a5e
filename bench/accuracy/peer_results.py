"""The peers' results, which are kept between runs since they take most of the time."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from .suite import Result

FILE = Path(__file__).parents[2] / "build" / "accuracy-peers.json"


def peer_result(
    table: str, peer: str, n_jobs: int, measure: Callable[[], Result], is_fresh: bool
) -> Result:
    """Return what this version of a peer gave before, unless the result is to be fresh."""
    key = f"{peer} {version(peer.lower())} on {table} with n_jobs={n_jobs}"
    kept = json.loads(FILE.read_text("utf-8")) if FILE.exists() else {}
    if is_fresh or key not in kept:
        kept[key] = measure()
        FILE.parent.mkdir(exist_ok=True)
        FILE.write_text(json.dumps(kept, indent=1), "utf-8")
    return Result(*kept[key])
