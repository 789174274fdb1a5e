"""One timed comparison, and the table of ratios that all of them end in."""

from dataclasses import dataclass, field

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

    def record(self, case: Case, contender: str, seconds: float | None) -> None:
        """Note one contender's time."""
        self.seconds.setdefault(case, {})[contender] = seconds

    def ratio(self, case: Case) -> float | None:
        """Return the fastest peer's time over ours, if both were measured."""
        times = self.seconds[case]
        peers = [t for who, t in times.items() if t and who not in (OURS, *case.asides)]
        ours = times.get(OURS)
        return min(peers) / ours if peers and ours else None
