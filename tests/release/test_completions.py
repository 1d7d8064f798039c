"""Presses Tab in the real shells."""

import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest
from support.online import shop
from support.podium import BINARY

SHELLS = Path(sys.executable).parent
START = {
    "bash": (["--norc", "-i"], "source <(podium completions bash)"),
    "zsh": (["-f", "-i"], "autoload -U compinit; compinit -u -D; source <(podium completions zsh)"),
    "zsh from fpath": (["-f", "-i"], "fpath+=(functions); autoload -U compinit; compinit -u -D"),
    "fish": (["--no-config", "-i"], "podium completions fish | source"),
}
# What is typed before Tab, and the line afterwards.
CASES = {
    "podium traini": "podium training-set",
    "podium run --fu": "podium run --full-refresh",
    "podium run --json --dry": "podium run --json --dry-run",
    "podium sql --format pa": "podium sql --format parquet",
    "podium -C shop changes --out=a silver.i": "podium -C shop changes --out=a silver.items",
    "podium completions z": "podium completions zsh",
    "podium init --from sal": "podium init --from sales.csv",
    "podium -C s": "podium -C shop",
    "podium -C shop describe silver.e": "podium -C shop describe silver.events",
    "podium run -C shop -s bronze.i": "podium run -C shop -s bronze.items",
    "podium -C shop trace silver.events s": "podium -C shop trace silver.events s",
    "podium describe s": "podium describe s",
}


class Terminal:
    def __init__(self, command, folder):
        path = f"{BINARY.parent}:{SHELLS}:{os.environ['PATH']}"
        self.keys, screen = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=folder,
            env={"PATH": path, "HOME": str(folder), "TERM": "dumb", "LANG": "C.UTF-8"},
            stdin=screen,
            stdout=screen,
            stderr=screen,
        )
        os.close(screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)

    def echoed(self, keys):
        """Types the keys, and has the shell print the line that they made instead of running it."""
        os.write(self.keys, f"{keys}\x01echo BEG''IN \x05 EN''D\r".encode())
        return self._until(r"BEGIN (.*) END")[1]

    def run(self, line):
        os.write(self.keys, f"{line}; echo DO''NE\r".encode())
        self._until("DONE")

    def _until(self, pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([self.keys], [], [], 120)[0], shown
            shown += os.read(self.keys, 4096).decode(errors="replace")
        return found


@pytest.mark.parametrize("shell", START)
def test_tab_completes_commands_options_choices_files_and_tables(project, shell):
    shop(project.folder / "shop")
    project.write("sales.csv", "")
    project.write("functions/_podium", project.podium("completions", "zsh").stdout)
    options, setup = START[shell]
    with Terminal([SHELLS / shell.split()[0], *options], project.folder) as terminal:
        terminal.run(setup)
        lines = {typed: terminal.echoed(typed + "\t").rstrip("/") for typed in CASES}
    assert lines == CASES


def test_it_offers_all_that_help_lists(project):
    def offered(*words):
        lines = project.podium("complete", *words).stdout.splitlines()
        return {line.split("\t")[0] for line in lines}

    listing = project.podium("--help").stdout.partition("SUBCOMMANDS:")[2]
    commands = set(re.findall(r"^  ([a-z-]+) ", listing, re.MULTILINE))
    assert {"run", "completions"} < commands == offered("")
    for command in commands:
        options = project.podium(command, "--help").stdout.partition("OPTIONS:")[2]
        starts = re.findall(r"^ {2,10}(?:(-\w)\b,? *)?(--[\w-]+)?", options, re.MULTILINE)
        assert offered(command, "-") == {name for pair in starts for name in pair if name}
