"""Puts one fault into one step of a scenario, runs it again, and compares with a clean run."""

import functools
import random
import re
from collections import Counter
from dataclasses import dataclass

from support.lake_files import files_holding

from faults import disk
from faults.disk import Disk, KeepAll, LoseAll, LoseSome
from faults.reading import assert_lake_is, read_lake
from faults.scenarios import (
    COMMITTED_TOGETHER,
    GATED,
    KEYED_STATE,
    QUARANTINED,
    RUN,
    SCENARIOS,
    VIEWS,
    deliver,
)

CHANGES = {"create", "mkdir", "write", "truncate", "sync", "sync all", "rename", "link", "remove"}

# Each kind of fault, with the calls that it can strike.
KINDS = {
    "power cut": CHANGES,
    "torn power cut": CHANGES,
    "kill": CHANGES,
    "kill, then power cut": {"sync"},
    "I/O error": CHANGES | {"read"},
    "full disk": {"create", "mkdir", "write", "sync", "rename", "link"},
}
ERRORS = {
    "I/O error": ("SHIM_FAIL_AT", "Input/output error|disk I/O error|unable to open|readonly"),
    "full disk": ("SHIM_FULL_AT", "free some disk space|the free space"),
}


@dataclass(frozen=True)
class Fault:
    scenario: str
    step: int
    kind: str
    seed: int = 0


def sort_of(step):
    """The same for steps that differ only in a file's id."""
    return step.call, re.sub(r"[0-9a-f-]{8,}|\d+", "#", step.path)


def reads_a_source(step):
    """If that fails the other sources still load, so the batches are not a clean run's."""
    return step.call == "read" and bool(re.match(r"landing|\.podium/wal/.*\.log", step.path))


class Trials:
    """One scenario, run cleanly once and then with any number of faults."""

    def __init__(self, project, recorder, scenario):
        self.project, self.recorder, self.scenario = project, recorder, scenario
        self.ignores_sync = lambda path: False
        scenario.prepare(project.index_small_tables())
        self.before = read_lake(project)
        self.start = disk.load(project.folder)
        self.steps, clean = self._run()
        assert clean.returncode == scenario.code, clean
        self.end = disk.load(project.folder)
        followed = disk.contents(Disk(self.start).follow(self.steps).root)
        missed = {path for path, _ in followed.items() ^ disk.contents(self.end).items()}
        assert not missed, f"the shim missed a call on {missed}"
        self.after = read_lake(project)
        for name, formats in VIEWS.items():
            for format in formats:
                assert self.after[f"{name} as {format}"] == self.after[name] != []

    def faults(self, seed):
        return [
            Fault(self.scenario.name, number, kind, seed)
            for number, step in enumerate(self.steps)
            for kind, calls in KINDS.items()
            if step.call in calls and step.outcome == disk.DONE and not reads_a_source(step)
        ]

    def describe(self, faults):
        """How much of the scenario they cover."""
        every, struck = ({fault.step for fault in some} for some in (self.faults(0), faults))
        all_sorts, sorts = ({sort_of(self.steps[n]) for n in some} for some in (every, struck))
        return (
            f"{self.scenario.name}: {len(faults)} faults, at {len(struck)} of {len(every)} steps "
            f"and {len(sorts)} of {len(all_sorts)} sorts of step"
        )

    def attempt(self, fault):
        try:
            self._attempt(fault, random.Random(repr(fault)))
        except Exception as failure:
            step = self.steps[fault.step]
            failure.add_note(f"{fault}, at: {step.call} {step.path}")
            raise

    def cut_power_at_the_end(self):
        self._reboot(Disk(self.start, self.ignores_sync).follow(self.steps), LoseAll())
        self._check_done()

    def _attempt(self, fault, dice):
        expected_next = self.after_going_on
        model = self._strike(fault, dice)
        self._check_whole(read_lake(self.project))
        self._rerun(model)
        # What a command has reported done must outlast the power.
        self._reboot(model, LoseAll())
        self._check_done()
        # Equal rows could hide a wrong index, state or record of progress.
        if dice.random() < 0.1 or re.search(KEYED_STATE, self.steps[fault.step].path):
            self._go_on()
            assert_lake_is(self.project, expected_next)

    def _strike(self, fault, dice):
        """Leaves the folder as the fault does, and gives its model."""
        model = Disk(self.start, self.ignores_sync)
        if fault.kind in ERRORS:
            self._show(self.start)
            return model.follow(self._fail(fault))
        model.follow(self.steps[: fault.step])
        if fault.kind == "power cut":
            return self._reboot(model, LoseAll())
        if fault.kind == "torn power cut":
            return self._reboot(model, LoseSome(dice))
        self._show(model.image(KeepAll()))
        if fault.kind == "kill":
            return model
        # The next process sees what was never synced, and has until it syncs that to rely on it.
        missed = self.steps[fault.step].path
        for step in self._run()[0]:
            if (step.call, step.path) == ("sync", missed):
                break
            model.follow([step])
        return self._reboot(model, LoseAll())

    def _fail(self, fault):
        variable, cause = ERRORS[fault.kind]
        steps, result = self._run(**{variable: str(fault.step)})
        assert result.returncode in (0, 1, 2, 3), result
        if result.returncode == 0:
            self._check_done()
        elif result.returncode != self.scenario.code:
            assert re.search(cause, result.stderr), f"no cause is given:\n{result.stderr}"
        return steps + self.recorder.take_steps()

    def _rerun(self, model):
        model.follow(self.recorder.take_steps())
        steps, result = self._run()
        assert result.returncode == self.scenario.code, result
        model.follow(steps)

    def _check_done(self):
        assert_lake_is(self.project, self.after)
        if self.scenario.erases:
            holders = files_holding(self.project, *self.scenario.erases)
            assert not holders, f"the person is still in {holders}"

    def _check_whole(self, found):
        """Each table is as it was or as it will be, in step with those of its commit."""
        moved, stayed = set(), set()
        for name in found.keys() | self.before.keys():
            before, after, rows = (lake.get(name) for lake in (self.before, self.after, found))
            assert rows in (before, after), f"{name} is in neither state: {rows}"
            if before != after:
                (moved if rows == after else stayed).add(name)
        for group in COMMITTED_TOGETHER:
            assert not (group & moved and group & stayed), f"only {group & moved} were committed"
        for name in moved:
            assert name.split()[0] not in stayed, f"{name} is ahead of its table"
        for name, rows in found.items():
            for table, bad in (("gold.sales", GATED), ("silver.events", QUARANTINED)):
                assert not (name.startswith(table) and bad["id"] in str(rows)), f"{name}: {rows}"

    def _go_on(self):
        deliver(self.project, "next")
        run = self.project.podium(*RUN, "--json", code=3 if self.scenario.name != "create" else 0)
        assert "its update failed" not in run.stdout, run.stdout

    @functools.cached_property
    def after_going_on(self):
        """The clean lake's rows after one more delivery."""
        self._show(self.end)
        self._go_on()
        assert self.project.report("verify")["ok"]
        return read_lake(self.project)

    def _run(self, **fault):
        self.recorder.take_steps()
        usual = self.project.env
        self.project.env = usual | fault
        try:
            result = self.project.podium(*self.scenario.command, code=None)
        finally:
            self.project.env = usual
        return self.recorder.take_steps(), result

    def _show(self, image):
        disk.store(image, self.project.folder)
        self.recorder.take_steps()

    def _reboot(self, model, fate):
        image = model.image(fate)
        self._show(image)
        return Disk(image, self.ignores_sync)


class Story:
    """The trials of each scenario, by name. They share a folder, since a lake holds its path."""

    def __init__(self, project):
        self.project = project
        self.recorder = disk.Recorder(project)
        self.told = []

    def __getitem__(self, name):
        number = [scenario.name for scenario in SCENARIOS].index(name)
        for scenario in SCENARIOS[len(self.told) : number + 1]:
            if self.told:
                disk.store(self.told[-1].end, self.project.folder)
            self.told.append(Trials(self.project, self.recorder, scenario))
        return self.told[number]

    def faults(self, names, seed):
        """All of them, shuffled so that each sort of step, then each step, is struck soonest."""
        faults = [fault for name in names for fault in self[name].faults(seed)]
        random.Random(seed).shuffle(faults)
        steps = {name: self[name].steps for name in names}
        for group in (lambda it: sort_of(steps[it.scenario][it.step]), lambda it: it.step):
            seen, turns = Counter(), {}
            for fault in faults:
                key = fault.scenario, group(fault)
                turns[fault] = seen[key]
                seen[key] += 1
            faults.sort(key=turns.get)
        return faults
