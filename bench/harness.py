"""What every case needs: the settings, and Podium and its peers as measured processes."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ENVIRONMENTS = PACKAGE.parent / ".deps"
SEED = 1
NOW = datetime(2026, 5, 31, 12, tzinfo=UTC)


class BenchError(Exception):
    """A command failed, or two programs did not do the same work."""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: str = ""


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    events: int
    repeat: int
    minutes: float
    vectors: int

    def podium(self, *arguments: object) -> Run:
        """Times the whole process."""
        return _measure(self.binary, *arguments)


def peer(module: str, *arguments: object) -> Run:
    """Takes the seconds that the peer prints, which leave out Python's start and its imports."""
    run = _measure(sys.executable, "-m", f"bench.{module}", *arguments)
    return replace(run, seconds=float(run.output))


def median(runs: list[Run]) -> Run:
    """The run with the median time; of two, the faster."""
    return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]


def peak_bytes(pid: int) -> int:
    """The most memory that a running process has held."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _measure(*command: object) -> Run:
    words = [str(word) for word in command]
    # Podium syncs its files, and must not wait for those that an earlier process left unwritten.
    os.sync()
    with tempfile.NamedTemporaryFile("r") as report:
        done = subprocess.run(
            [sys.executable, "-I", "-S", PACKAGE / "launcher.py", report.name, *words],
            cwd=PACKAGE.parent,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise BenchError(f"`{' '.join(words)}` exited with {done.returncode}:\n{done.stderr}")
        seconds, peak_bytes = report.read().split()
    return Run(float(seconds), int(peak_bytes), done.stdout)
