"""Runs clang-tidy on every C++ file of the build, and fails on any finding.

Files are checked in the units that the build joins them into. A unit that passed is not checked
again until a file that it includes or the settings change.
"""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")
CLANG = Path(sys.executable).with_name("clang-22")
SETTINGS = [ROOT / ".clang-tidy", ROOT / "environment.yml", ROOT / "tools/envs/dev.yml"]
TOOLCHAIN = ROOT / ".deps/build"
TARGET = "x86_64-conda-linux-gnu"
COMMON_FLAGS = [
    f"--target={TARGET}",
    f"--gcc-toolchain={TOOLCHAIN}",
    f"--sysroot={TOOLCHAIN / TARGET / 'sysroot'}",
    f"-isystem{TOOLCHAIN / 'include'}",
    f"-isystem{TOOLCHAIN / 'include/eigen3'}",
    "-std=gnu++23",
]


@cache
def included_by(path: Path) -> frozenset[Path]:
    """The file, and the project's headers that it includes at any depth."""
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    folders = (ROOT, ROOT / "src", ROOT / "tests", path.parent)
    candidates = (folder / name for name in names for folder in folders)
    return frozenset([path]).union(*(included_by(each) for each in candidates if each.exists()))


def fingerprint(path: Path, flags: list[str]) -> str:
    digest = hashlib.sha256(shlex.join(flags).encode())
    for each in [*SETTINGS, *sorted(included_by(path))]:
        digest.update(each.read_bytes())
    return digest.hexdigest()


def precompile(stamps: Path, *headers: str) -> list[str]:
    """Clang cannot read what GCC precompiled. Gives the flags that use its own."""
    source = stamps / f"headers{len(headers)}.h"
    source.write_text("".join(f"#include {header}\n" for header in headers))
    output = str(source.with_suffix(".pch"))
    options = ["-fpch-instantiate-templates", "-x", "c++-header", str(source), "-o", output]
    subprocess.run([CLANG, "--driver-mode=g++", *COMMON_FLAGS, *options], check=True)
    return ["-include-pch", output]


def check(path: Path, flags: list[str], stamps: Path) -> bool:
    stamp = stamps / fingerprint(path, flags)
    if stamp.exists():
        return True
    command = [str(CLANG_TIDY), "--quiet", f"--config-file={SETTINGS[0]}", str(path), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()

    stamps = arguments.build.resolve() / "tidy"
    stamps.mkdir(exist_ok=True)
    standard = f'"{ROOT}/cmake/standard_headers.h"'
    for_source = precompile(stamps, standard)
    for_tests = precompile(stamps, standard, "<gmock/gmock.h>", "<gtest/gtest.h>")
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}

    folders = (ROOT / name for name in ("src", "tests", "bench"))
    files = {path for folder in folders for path in folder.rglob("*.cc")}
    units = {
        unit: held for unit in commands if unit.exists() and (held := included_by(unit) & files)
    }

    def is_clean(unit: Path) -> bool:
        own = [flag for flag in commands[unit] if flag.startswith(("-I", "-D"))]
        is_test = any(path.is_relative_to(ROOT / "tests") for path in units[unit])
        return check(unit, [*COMMON_FLAGS, *(for_tests if is_test else for_source), *own], stamps)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = dict(zip(units, pool.map(is_clean, units), strict=True))
    clean = {path for unit, held in units.items() if passed[unit] for path in held}
    for path in sorted(files.difference(*units.values())):
        print(f"{path.relative_to(ROOT)} is not in the build")
    print(f"clang-tidy: {len(clean)} of {len(files)} files are clean")
    return 0 if clean == files and all(passed.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
