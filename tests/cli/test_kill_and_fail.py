"""Whichever step is the last, and whichever write fails, every setting ends as it began."""

import os
import random
import signal
from contextlib import closing

import pytest

from support.restoring import Watched
from support.tunable import POWERCAP

SEED = int(os.environ.get("ERGMETER_TEST_SEED", "1"))


def pinned_low(machine):
    """min = max is raised above both, on a kernel that refuses crossed limits. Performance moves the EPP.
    CPU 1 is offline, and is brought online."""
    machine.refuse_crossed_limits()
    for cpu in range(machine.cpus):
        machine.write(machine.policy(cpu, "scaling_min_freq"), 1200000)
        machine.write(machine.policy(cpu, "scaling_max_freq"), 1200000)
    machine.take_offline(1)
    return ["online.cpu.1=on", "frequency=3GHz", "governor=performance"], True


def late_and_performance(machine):
    """The EPP can change only after the governor. Limits apply late. CPU 1 goes offline once it is capped."""
    machine.apply_limits_late(2)
    for cpu in range(machine.cpus):
        machine.write(machine.policy(cpu, "scaling_governor"), "performance")
        machine.write(machine.policy(cpu, "energy_performance_preference"), "performance")
    return [
        "energy-preference.cpu.0=power",
        "governor.cpu.0=powersave",
        "max-frequency=2GHz",
        "online.cpu.1=off",
    ], True


def locked(machine):
    """The firmware refuses the last limit, so all before it is rolled back."""
    machine.lock()
    return ["turbo=off", "dram-power-limit=20W", "power-limit=100W"], False


class Trial:
    def __init__(self, machine, prepare):
        self.machine = machine
        self.settings, self.succeeds = prepare(machine)
        self.options = [word for setting in self.settings for word in ("--set", setting)]
        self.files = {path: os.open(machine.root / path, os.O_RDONLY) for path in machine.snapshot()}
        self.start = self.state()
        self.random = random.Random(SEED)

    def state(self):
        return {path: os.pread(fd, 200, 0).strip() for path, fd in self.files.items()}

    def close(self):
        for fd in self.files.values():
            os.close(fd)

    def run(self, **faults):
        return self.machine.ergmeter(
            "run", "-e", "wall-time", *self.options, "--", "true", check=False, **faults
        )

    def steps(self, result):
        assert (result.returncode == 0) == self.succeeds, result.stderr
        steps = self.machine.logged("step")
        assert "journal" in steps[0]
        assert sum(step.startswith("sys/") for step in steps) >= 4
        return steps

    def check(self, story):
        assert self.state() == self.start, f"{story}, seed {SEED}"

    def recover(self, story):
        if self.machine.journals():
            self.machine.ergmeter("restore")
        self.check(story)
        assert not self.machine.journals(), story


@pytest.fixture(params=[pinned_low, late_and_performance, locked])
def trial(request, tmp_path, ergmeter, shim, sanitizer):
    if sanitizer:
        pytest.skip("hundreds of sanitized processes take too long")
    with closing(Trial(Watched(tmp_path, ergmeter, shim, cpus=2), request.param)) as made:
        yield made


def test_kill_at_every_step(trial):
    steps = trial.steps(trial.run())
    trial.check("no fault")
    writes = sum(step.startswith("sys/") for step in steps) // 2
    for step in range(len(steps)):
        assert trial.run(fault=f"kill {step}").returncode == -signal.SIGKILL
        trial.check(f"the guardian alone, after a kill at {step}, {steps[step]}")
        last = trial.random.randrange(writes)
        trial.run(fault=f"kill {step}", guardian_fault=f"kill {last}")
        trial.recover(f"a kill at {step}, and of the guardian at {last}")


def test_failure_of_every_write(trial):
    steps = trial.steps(trial.run())
    for step, path in enumerate(steps):
        # With no guardian to help, ergmeter gets over a passing failure by itself.
        trial.run(fault=f"fail {step}", guardian_fault="kill 0")
        trial.check(f"one failure at {step}, {path}")
        trial.recover(f"one failure at {step}, {path}")
        result = trial.run(fault=f"break {step}", guardian_fault="kill 0")
        assert result.returncode != 0 or trial.state() == trial.start, f"silence about {step}, {path}"
        trial.recover(f"failures from {step} on, {path}")


@pytest.mark.parametrize("trial", [pinned_low], indirect=True)
def test_set_and_restore_killed_at_every_step(trial):
    machine = trial.machine
    steps = trial.steps(machine.ergmeter("set", *trial.settings))
    tuned = trial.state()
    assert tuned != trial.start
    machine.ergmeter("restore")
    restoring = len(machine.logged("step"))
    for step in range(len(steps)):
        machine.ergmeter("set", *trial.settings, fault=f"kill {step}", check=False)
        assert trial.state() in (trial.start, tuned), f"half a set after a kill at {step}"
        trial.recover(f"set killed at {step}")
    for step in range(restoring):
        machine.ergmeter("set", *trial.settings)
        assert machine.ergmeter("restore", fault=f"kill {step}", check=False).returncode == -signal.SIGKILL
        trial.recover(f"restore killed at {step}")


def test_cpu_stays_online_until_its_limit_is_restored(tmp_path, ergmeter, shim):
    machine = Watched(tmp_path, ergmeter, shim, cpus=2)
    machine.take_offline(1)
    start = machine.snapshot()
    machine.ergmeter("set", "online.cpu.1=on")
    machine.ergmeter("set", "max-frequency.cpu.1=2GHz")
    assert machine.restore(status=1, fault="break 0")[0] == {
        "online.cpu.1": "failed",
        "max-frequency.cpu.1": "failed",
    }
    machine.restore()
    assert machine.snapshot() == start


def test_limit_locked_meanwhile_stays_in_the_journal(tmp_path, ergmeter, shim):
    machine = Watched(tmp_path, ergmeter, shim, cpus=2)
    start = machine.snapshot()
    machine.ergmeter("set", "power-limit=100W", "governor=performance", "max-frequency=2GHz")
    machine.lock()
    statuses, _ = machine.restore(status=1)
    assert {name for name, status in statuses.items() if status == "failed"} == {"power-limit.package.0"}
    limit = f"{POWERCAP}/intel-rapl:0/constraint_0_power_limit_uw"
    assert machine.snapshot() == start | {limit: "100000000"}
    machine.write(f"{POWERCAP}/intel-rapl:0/.locked", 0)
    assert machine.restore()[0] == {"power-limit.package.0": "restored"}
    assert machine.snapshot() == start
