"""Figures, their targets, and the Markdown table that shows them."""

import os
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from bench.harness import Bench, Run


@dataclass(frozen=True)
class Figure:
    work: str
    podium: str
    peer: str
    ratio: str
    target: str = ""
    missed: bool = False

    def row(self) -> str:
        verdict = f"{self.target}: {'missed' if self.missed else 'met'}" if self.target else "none"
        return f"| {self.work} | {self.podium} | {self.peer} | {self.ratio} | {verdict} |"


def time_ratio(
    work: str, ours: Run, peer: str, theirs: Run, at_most: float | None = None
) -> Figure:
    ratio = ours.seconds / theirs.seconds
    return Figure(
        work,
        _cost(ours),
        f"{peer}: {_cost(theirs)}",
        f"{ratio:.2f}× the time",
        "" if at_most is None else f"at most {at_most:g}×",
        at_most is not None and ratio > at_most,
    )


def speedup(work: str, ours: Run, peer: str, theirs: Run, at_least: float | None = None) -> Figure:
    ratio = theirs.seconds / ours.seconds
    return Figure(
        work,
        _cost(ours),
        f"{peer}: {_cost(theirs)}",
        f"{ratio:.1f}× as fast",
        "" if at_least is None else f"at least {at_least:g}×",
        at_least is not None and ratio < at_least,
    )


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"


def render(bench: Bench, figures: list[Figure]) -> str:
    header = ["| Work | Podium | Peer | Ratio | Target |", "|-|-|-|-|-|"]
    return "\n".join([_conditions(bench), "", *header, *(figure.row() for figure in figures)])


def _cost(run: Run) -> str:
    memory = f", {run.peak_bytes / 1e6:,.0f} MB" if run.peak_bytes else ""
    return f"{run.seconds:.2f} s{memory}"


def _conditions(bench: Bench) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory / 2**30:.0f} GiB, {platform.system()}. DuckDB {version('duckdb')}, "
        f"delta-rs {version('deltalake')}. Median of {bench.repeat}."
    )
