"""A model of a project's folder that knows which bytes and names have been synced.

It follows the steps that disk_shim.cc records. It promises only what POSIX does: syncing a file
keeps its bytes, syncing a folder keeps its names, and all else may be kept or lost in any order.
"""

import os
import shutil
import struct
from dataclasses import dataclass, field
from pathlib import Path

from support.podium import BINARY

SHIM = BINARY.parent / "tests" / "libdisk_shim.so"
HEADER = struct.Struct("6q")
CALLS = {
    "r": "read",
    "c": "create",
    "m": "mkdir",
    "w": "write",
    "t": "truncate",
    "s": "sync",
    "S": "sync all",
    "n": "rename",
    "l": "link",
    "x": "remove",
}
DONE, REFUSED, INJECTED = range(3)


@dataclass(frozen=True)
class Step:
    call: str
    outcome: int
    nanoseconds: int
    offset: int
    path: str
    data: bytes


class Recorder:
    """Puts the shim under every command of a project."""

    def __init__(self, project):
        assert SHIM.exists(), f"{SHIM} is missing: `make test` builds it"
        self.root = project.folder.resolve()
        self.trace = self.root.with_suffix(".trace")
        self.trace.write_bytes(b"")
        project.env |= {
            "LD_PRELOAD": str(SHIM),
            "SHIM_ROOT": str(self.root),
            "SHIM_TRACE": str(self.trace),
            # So that a step has the same number in every run.
            "PODIUM_TABLES_AT_ONCE": project.env.get("PODIUM_TABLES_AT_ONCE", "1"),
        }

    def take_steps(self):
        """Those since the last call. No process may be running."""
        trace = self.trace.read_bytes()
        self.trace.write_bytes(b"")
        steps, at = [], 0
        while at + HEADER.size <= len(trace):
            call, outcome, time, offset, path_size, data_size = HEADER.unpack_from(trace, at)
            path_at = at + HEADER.size
            at = path_at + path_size + data_size
            if at > len(trace):  # A kill cut the record short.
                break
            path = self._relative(trace[path_at : path_at + path_size])
            data = trace[path_at + path_size : at]
            if CALLS[chr(call)] in ("rename", "link"):
                data = self._relative(data).encode()
            steps.append(Step(CALLS[chr(call)], outcome, time, offset, path, data))
        return steps

    def _relative(self, path):
        return path.decode().removeprefix(str(self.root)).strip("/")


def changed(content, offset, data):
    """After a write, or with no `data` a truncation."""
    head = content[:offset].ljust(offset, b"\0")
    return head if data is None else head + data + content[offset + len(data) :]


@dataclass
class File:
    modified: int
    synced: bytes = b""
    unsynced: list = field(default_factory=list)

    def content(self, fate):
        content = self.synced
        for offset, data in self.unsynced:
            if fate.keeps():
                content = changed(content, offset, data and fate.tear(data))
        return content

    def sync(self):
        self.synced, self.unsynced = self.content(KeepAll()), []

    def after(self, fate):
        return File(self.modified, self.content(fate))


@dataclass
class Folder:
    names: dict = field(default_factory=dict)
    synced: dict = field(default_factory=dict)

    def sync(self):
        self.synced = dict(self.names)

    def after(self, fate):
        names = {}
        for name in self.synced | self.names:
            old, new = self.synced.get(name), self.names.get(name)
            if node := new if old is new or fate.keeps() else old:
                names[name] = node.after(fate)
        return Folder(names, dict(names))


class KeepAll:
    """A fate says what becomes of unsynced changes. This is theirs when only a process dies."""

    def keeps(self):
        return True

    def tear(self, data):
        return data


class LoseAll(KeepAll):
    def keeps(self):
        return False


class Tear(KeepAll):
    def tear(self, data):
        return data[: len(data) // 2]


class LoseSome:
    def __init__(self, dice):
        self.dice = dice

    def keeps(self):
        return self.dice.random() < 0.6

    def tear(self, data):
        return data[: self.dice.randrange(len(data))] if self.dice.random() < 0.2 else data


def load(path):
    if not path.is_dir():
        return File(path.stat().st_mtime_ns, path.read_bytes())
    names = {child.name: load(child) for child in sorted(path.iterdir())}
    return Folder(names, dict(names))


def store(folder, path):
    """Makes `path` hold what `folder` does, and touches no file that is right already."""
    os.makedirs(path, exist_ok=True)
    present = set()
    for entry in os.scandir(path):
        if entry.name in folder.names:
            present.add(entry.name)
        elif entry.is_dir():
            shutil.rmtree(entry)
        else:
            os.unlink(entry)
    for name, node in folder.names.items():
        child = f"{path}/{name}"
        if isinstance(node, Folder):
            store(node, child)
        elif name not in present or Path(child).read_bytes() != node.synced:
            Path(child).write_bytes(node.synced)
            os.utime(child, ns=(node.modified, node.modified))


def contents(folder, prefix=""):
    """Each file's bytes by path, but for SQLite's shared memory, which no call writes."""
    found = {}
    for name, node in folder.names.items():
        if isinstance(node, Folder):
            found |= contents(node, f"{prefix}{name}/")
        elif not name.endswith("-shm"):
            found[prefix + name] = node.content(KeepAll())
    return found


class Disk:
    def __init__(self, image, ignores_sync=lambda path: False):
        """`image` is a wholly synced `Folder`, which is not changed."""
        self.root = image.after(KeepAll())
        self.ignores_sync = ignores_sync

    def follow(self, steps):
        for step in steps:
            if step.outcome == DONE and step.call != "read":
                self._apply(step)
        return self

    def image(self, fate):
        return self.root.after(fate)

    def _find(self, path):
        node = self.root
        for name in filter(None, path.split("/")):
            node = node.names[name]
        return node

    def _place(self, path):
        folder, _, name = path.rpartition("/")
        return self._find(folder).names, name

    def _apply(self, step):
        names, name = self._place(step.path)
        match step.call:
            case "create":
                file = names.setdefault(name, File(step.nanoseconds))
                if step.offset:
                    file.unsynced.append((0, None))
            case "mkdir":
                names[name] = Folder()
            case "write" | "truncate":
                names[name].unsynced.append(
                    (step.offset, step.data if step.call == "write" else None)
                )
                names[name].modified = step.nanoseconds
            case "sync" if not self.ignores_sync(step.path):
                self._find(step.path).sync()
            case "sync all":
                self.root = self.image(KeepAll())
            case "rename" | "link":
                new_names, new_name = self._place(step.data.decode())
                new_names[new_name] = names.pop(name) if step.call == "rename" else names[name]
            case "remove":
                del names[name]
