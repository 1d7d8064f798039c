"""Harms one file of a finished lake. No command may then give a wrong row, or fail obscurely."""

import random
import re
from dataclasses import dataclass

from faults import disk
from faults.reading import assert_lake_is, catalog_of, local, named_in
from faults.scenarios import KEYED_STATE, RUN, deliver


def flip_a_bit(path, dice):
    content = bytearray(path.read_bytes())
    content[dice.randrange(len(content))] ^= 1 << dice.randrange(8)
    path.write_bytes(content)


def truncate(path, dice):
    content = path.read_bytes()
    path.write_bytes(content[: dice.randrange(len(content))])


HARMS = {"flipped": flip_a_bit, "truncated": truncate, "removed": lambda path, dice: path.unlink()}
PARTS = ["data", "deletes", "manifest", "manifest list", "metadata", "index", "state"]


@dataclass(frozen=True)
class Damage:
    part: str
    harm: str
    seed: int = 0


def current_files(project):
    """For each part, its files with their tables."""
    files = {part: [] for part in PARTS}
    for table, location in sorted(catalog_of(project).items()):
        files["metadata"].append((table, local(location)))
        manifest_list = local(named_in(local(location).read_bytes())[-1])
        files["manifest list"].append((table, manifest_list))
        for manifest in map(local, named_in(manifest_list.read_bytes())):
            live = list(map(local, named_in(manifest.read_bytes())))
            files["manifest"] += [(table, manifest)] if live else []
            for path in live:
                files["deletes" if path.parent.name == "deletes" else "data"].append((table, path))
    for path in sorted(project.folder.glob(".podium/index/**/*")):
        if path.is_file() and path.stat().st_size:
            is_state = re.search(KEYED_STATE, str(path.relative_to(project.folder)))
            files["state" if is_state else "index"].append((None, path))
    return files


def attempt(trials, damage):
    """On the lake that `trials` ends with."""
    project, dice = trials.project, random.Random(repr(damage))
    expected = trials.after_going_on
    disk.store(trials.end, project.folder)
    table, path = dice.choice(current_files(project)[damage.part])
    sound = path.read_bytes()
    HARMS[damage.harm](path, dice)
    try:
        if table is not None:
            assert_is_named(project.podium("sql", f"FROM {table}", code=1), path)
            assert path.name in str(project.podium("verify", "--json", code=None))
        deliver(project, "next")
        run = project.podium(*RUN, code=None)
        if run.returncode != 3:
            assert table is not None, run.stderr
            assert run.returncode == 1, run.stderr
            assert_is_named(run, path)
        if table is not None:
            mend(project, table, path, sound, damage, dice)
        assert_lake_is(project, expected)
    except Exception as failure:
        failure.add_note(f"{damage}, of {path}")
        raise


def assert_is_named(result, path):
    assert path.name in result.stderr, result.stderr
    assert "from a backup" in result.stderr, result.stderr


def mend(project, table, path, sound, damage, dice):
    """In either way that the error suggests."""
    is_derived = table.split(".")[0] in ("silver", "quarantine", "identity", "online")
    if is_derived and damage.part in ("data", "deletes") and dice.random() < 0.5:
        project.podium(*RUN, "--full-refresh", code=3)
        # Older snapshots still name it.
        path.touch()
    else:
        path.write_bytes(sound)
        project.podium(*RUN, code=3)
