"""One timed comparison, and the table of ratios that all of them end in."""

from dataclasses import dataclass, field
from statistics import geometric_mean

OURS = "fastcommittee"
CORES = 2


@dataclass(frozen=True)
class Case:
    """One line of the table.

    Attributes
    ----------
    workload, name : str
        The workload's letter and the case within it.
    work : float
        How many ``unit`` one timed call does.
    target : float or None
        The least ratio to the fastest peer that we accept.
    flops : float or None
        The arithmetic of one call, for our share of the machine's peak.
    asides : tuple of str
        Peers that do a different job: they are shown, but make no ratio.
    """

    workload: str
    name: str
    work: float
    unit: str
    target: float | None = None
    flops: float | None = None
    asides: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.workload} {self.name}"


@dataclass
class Results:
    """The seconds of each contender in each case; None for one that was skipped."""

    seconds: dict[Case, dict[str, float | None]] = field(default_factory=dict)
    peak: float | None = None  # floating-point operations a second

    def record(self, case: Case, contender: str, seconds: float | None) -> None:
        """Note one contender's time."""
        self.seconds.setdefault(case, {})[contender] = seconds

    def ratio(self, case: Case) -> float | None:
        """Return the fastest peer's time over ours, if both were measured."""
        times = self.seconds[case]
        peers = [t for who, t in times.items() if t and who not in (OURS, *case.asides)]
        ours = times.get(OURS)
        return min(peers) / ours if peers and ours else None

    def table(self) -> list[str]:
        """Return the lines of a Markdown table, and the figures that sum it up."""
        lines = [
            "| Workload | Per | Ours | Peers | Ratio | Target | Of peak |",
            "|---|---|---|---|---|---|---|",
            *map(self._line, sorted(self.seconds, key=lambda case: case.workload)),
            "",
        ]
        ratios = [self.ratio(case) for case in self.seconds if case.workload == "A"]
        if ratios and all(ratios):
            mean = geometric_mean(ratios)
            lines.append(
                f"Geometric mean of A: {mean:.1f}x, target {_verdict(mean, 8.5)}"
            )
        if self.peak:
            lines.append(
                f"Multiply-add peak on {CORES} cores: {self.peak / 1e9:.0f} GFLOP/s"
            )
        return lines

    def _line(self, case: Case) -> str:
        times, ratio = self.seconds[case], self.ratio(case)
        ours = times.get(OURS)
        peers = "; ".join(
            f"{who} {_duration(time, case)}" + " (aside)" * (who in case.asides)
            for who, time in times.items()
            if who != OURS
        )
        has_share = ours and case.flops and self.peak
        cells = [
            str(case),
            case.unit,
            _duration(ours, case),
            peers,
            f"{ratio:.1f}x" if ratio else "",
            _verdict(ratio, case.target) if ratio and case.target else "",
            f"{case.flops / ours / self.peak:.0%}" if has_share else "",
        ]
        return f"| {' | '.join(cells)} |"


def _verdict(ratio: float, target: float) -> str:
    return f"{target}x" + " MISSED" * (ratio < target)


def _duration(seconds: float | None, case: Case) -> str:
    if seconds is None:
        return "skipped"
    value = seconds / case.work * 1e9
    for unit in ("ns", "µs", "ms"):
        if value < 999.5:
            return f"{value:.3g} {unit}"
        value /= 1000
    return f"{value:.3g} s"
