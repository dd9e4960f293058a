"""A command's own settings, as the command sees them. Cgroups are made only under a sysroot."""

import ctypes.util
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.tools import run, unavailable
from support.trees import cpu_tree, write_tree
from support.tunable import Tunable

CPUS = sorted(os.sched_getaffinity(0))
GROUPS = "sys/fs/cgroup"


def words(settings):
    return [word for setting in settings.split() for word in ("--set", setting)]


@pytest.fixture
def root(tmp_path):
    write_tree(tmp_path / "root", cpu_tree(CPUS[-1] + 1))
    return tmp_path / "root"


@pytest.fixture
def under(ergmeter, root):
    def ran(settings, *command, env=None, **options):
        env = {"ERGMETER_SYSROOT": root, **(env or {})}
        return ergmeter("run", "-e", "wall-time", *words(settings), "--", *command, env=env, **options)

    return ran


@pytest.fixture
def refusal(under):
    def refused(settings, *command, **options):
        done = under(settings, *(command or ["echo", "ran"]), check=False, **options)
        assert (done.returncode, done.stdout) == (125, ""), done.stderr
        return done.stderr

    return refused


def test_the_command_has_its_settings(under):
    script = "grep Cpus_allowed_list /proc/self/status; cat /proc/self/oom_score_adj; env | grep NUM_THREADS"
    lines = under(f"affinity={CPUS[-1]} oom-score=777 threads=3", "sh", "-c", script).stdout.splitlines()
    assert lines[:2] == [f"Cpus_allowed_list:\t{CPUS[-1]}", "777"]
    assert set(lines[2:]) >= {f"{name}_NUM_THREADS=3" for name in ("OMP", "OPENBLAS", "MKL", "BLIS")}


def test_numa_policies_reach_the_kernel(under):
    if not Path("/proc/self/numa_maps").exists():
        pytest.skip("this kernel has no NUMA")
    shown = {"local": "local", "bind": "bind:0", "interleave.0": "interleave:0", "preferred.0": "prefer:0"}
    for policy, expected in shown.items():
        done = under(f"numa-policy={policy}", "head", "-1", "/proc/self/numa_maps", check=False)
        if "forbidden here" in done.stderr:
            pytest.skip("NUMA policies are forbidden here")
        assert done.stdout.split()[1] == expected


def test_affinity_stays_within_the_caller_s(under, refusal):
    if len(CPUS) < 2:
        pytest.skip("this takes two CPUs")
    last = {"preexec_fn": lambda: os.sched_setaffinity(0, CPUS[-1:])}
    status = under("affinity=compact threads=max", "cat", "/proc/self/status", **last).stdout
    assert f"Cpus_allowed_list:\t{CPUS[-1]}\n" in status
    assert "outside ergmeter's own affinity" in refusal(f"affinity={CPUS[0]}", **last)
    assert "has 1 CPU for threads=2" in refusal("affinity=scatter threads=2", **last)


def places(root):
    """The package, node and core of each online CPU, straight from the files."""
    found = {}
    nodes = {}
    for file in root.glob("sys/devices/system/node/node*/cpumap"):
        mask = int(file.read_text().replace(",", ""), 16)
        nodes |= {cpu: file.parent.name for cpu in range(mask.bit_length()) if mask >> cpu & 1}
    for file in root.glob("sys/devices/system/node/node*/cpulist"):
        for span in (part.split("-") for part in file.read_text().split(",")):
            nodes |= dict.fromkeys(range(int(span[0]), int(span[-1]) + 1), file.parent.name)
    for folder in root.glob("sys/devices/system/cpu/cpu*/topology"):
        number = int(folder.parent.name[3:])
        package = (folder / "physical_package_id").read_text()
        found[number] = (package, nodes[number], (folder / "thread_siblings_list").read_text())
    return found


@pytest.mark.parametrize("machine", ["amd-naples-2s", "intel-broadwell-ep-2s"])
def test_orders_on_real_machines(under, unpack, shim, machine):
    where = places(unpack(machine))
    nodes, cores = (len({place[i] for place in where.values()}) for i in (1, 2))
    env = {"ERGMETER_SYSROOT": unpack(machine), "LD_PRELOAD": shim("many_cpus")}

    def taken(affinity, threads):
        """How many CPUs it has of each package, each node and each core."""
        cpus = under(f"affinity={affinity} threads={threads}", "true", env=env).stdout.split()
        return [list(Counter(where[int(cpu)][i] for cpu in cpus).values()) for i in range(3)]

    a_core = len(where) // cores
    assert taken("compact", 4) == [[4], [4], [a_core] * (4 // a_core)]
    assert taken("scatter", 2) == [[1, 1]] * 3
    assert taken("scatter", 2 * nodes) == [[nodes] * 2, [2] * nodes, [1] * 2 * nodes]
    assert taken("node.1", cores // nodes)[1:] == [[cores // nodes], [1] * (cores // nodes)]


def test_affinity_avoids_cpus_that_go_offline(ergmeter, tmp_path, shim):
    machine = Tunable(tmp_path / "machine")
    env = {"ERGMETER_SYSROOT": machine.root, "LD_PRELOAD": shim("many_cpus")}
    settings = words("online.cpu.1=off affinity=compact threads=2")
    assert ergmeter("run", "-e", "wall-time", *settings, "true", env=env).stdout.split() == ["0", "2"]


@pytest.mark.parametrize(
    ("name", "library"),
    [("jemalloc", "jemalloc"), ("tcmalloc", "tcmalloc_minimal"), ("mimalloc", "mimalloc")],
)
def test_real_allocators_are_loaded(under, name, library):
    if not ctypes.util.find_library(library):
        unavailable(f"{name} is not installed")
    assert f"/lib{library}.so" in under(f"allocator={name}", "cat", "/proc/self/maps").stdout


def test_the_system_s_allocator_replaces_an_inherited_one(under, tmp_path, shim):
    inherited = f"{shutil.copy(shim('many_cpus'), tmp_path / 'libmimalloc.so.2')} {shim('many_cpus')}"
    done = under("allocator=system", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": inherited})
    assert done.stdout == f"{shim('many_cpus')}\n"


def test_what_cannot_be_preloaded_is_refused(refusal, shim, tmp_path):
    assert "has no malloc" in refusal(f"allocator={shim('many_cpus')}")
    assert "not a shared library" in refusal(f"allocator={__file__}")
    assert "No such file" in refusal("allocator=./missing.so")
    if (
        ctypes.util.find_library("jemalloc")
        and "statically" in run("ldd", "/sbin/ldconfig", check=False).stdout
    ):
        script = tmp_path / "script"
        script.write_text("#! /sbin/ldconfig -V\n")
        script.chmod(0o755)
        assert "/sbin/ldconfig, which is linked statically" in refusal("allocator=jemalloc", script)


def test_memory_is_locked_after_exec_and_fork(under):
    script = "show() { while read -r line; do echo $line; done </proc/self/status; }; show; (show)"
    done = under("lock-memory=on", "sh", "-c", script, check=False)
    if "at least 128 MiB" in done.stderr:
        pytest.skip("this user may not lock enough memory")
    locked, resident = (
        [int(line.split()[1]) for line in done.stdout.splitlines() if line.startswith(key)]
        for key in ("VmLck", "VmRSS")
    )
    assert len(locked) == 2
    assert locked[0] > resident[0] > 0
    assert locked[1] > resident[1]


def test_an_installed_ergmeter_locks_without_filling_the_board(prefix, program, root):
    command = [prefix / "bin/ergmeter", "run", "--json", "-", "--set", "lock-memory=on", "--"]
    done = run(*command, program("script"), "+a", "-a", env={"ERGMETER_SYSROOT": root}, check=False)
    if "at least 128 MiB" in done.stderr:
        pytest.skip("this user may not lock enough memory")
    result = json.loads(done.stdout)
    assert result["regions"]
    assert result["values"]["max-rss"]["value"] < 32 << 20


def test_an_ordinary_user_is_told_the_limits(refusal, as_user):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    options = {"env": {"ERGMETER_SYSROOT": as_user["cwd"]}, **as_user}
    assert "ulimit -Hl" in refusal("lock-memory=on", preexec_fn=limit, **options)
    if int(Path("/proc/self/oom_score_adj").read_text()) > -1000:
        assert "CAP_SYS_RESOURCE" in refusal("oom-score=min", **options)


def test_bad_values_are_named(refusal):
    bad = """affinity=8000 affinity=3-1 affinity=node.63 affinity=close threads=0 threads=1.5 oom-score=1001
        numa-policy=local.0 numa-policy=bind. numa-policy=near allocator=hoard lock-memory=maybe cpu-limit=0
        cpu-limit=nan cpu-limit=2x memory-limit=12 memory-limit=1GHz process-limit=0"""
    for setting in bad.split():
        name, value = setting.split("=")
        message = refusal(setting)
        assert name in message
        assert value in message


def cgroups(root, offered="cpu memory pids", **own):
    """As systemd delegates to a user. Gives the folder in which groups may be made."""
    files = {"cgroup.controllers": "cpu memory pids", "app/cgroup.controllers": "cpu memory pids"}
    files |= {"app/cgroup.subtree_control": offered, "app/cgroup.procs": "", "app/me/cgroup.procs": ""}
    files |= {f"app/me/{name}.max": value for name, value in own.items()}
    write_tree(root / GROUPS, files)
    write_tree(root, {"proc/self/cgroup": "0::/app/me"})
    return root / GROUPS / "app"


def test_a_cgroup_is_made_joined_and_removed(under, root):
    folder = cgroups(root, offered="pids", pids="99")
    script = f"cd {folder}/ergmeter-*; echo $$; cat cgroup.procs *.max ../cgroup.subtree_control"
    lines = under("cpu-limit=150% memory-limit=64MiB", "sh", "-c", script).stdout.splitlines()
    assert lines[1:] == [lines[0], "150000 100000", str(64 << 20), "99", "pids cpu memory"]
    assert not list(folder.glob("ergmeter-*"))
    assert (folder / "cgroup.subtree_control").read_text().split() == ["pids"]


def test_the_cgroup_goes_after_sigkill_and_its_processes_go_back(ergmeter, root):
    folder = cgroups(root)
    command = [ergmeter.path, "run", "--set", "process-limit=5", "--", "sh", "-c", "echo $$; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, env={**os.environ, "ERGMETER_SYSROOT": root}, text=True, **pipes
    ) as process:
        pid = process.stdout.readline()
        assert list(folder.glob("ergmeter-*"))
        process.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + 30
        while list(folder.glob("ergmeter-*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert (folder / "me/cgroup.procs").read_text() == pid


def test_limits_that_cannot_be_had_give_the_fix(refusal, root, as_user):
    assert "need cgroup v2" in refusal("cpu-limit=1")
    folder = cgroups(root, offered="", memory=1 << 30)
    assert "more than ergmeter's own cgroup allows" in refusal("memory-limit=2GiB")
    (folder / "cgroup.controllers").write_text("memory pids\n")
    assert "Delegate=" in refusal("cpu-limit=1")
    write_tree(root, {"proc/self/cgroup": "0::/", f"{GROUPS}/cgroup.type": "domain"})
    assert "give the limits to the container" in refusal("cpu-limit=1")

    closed = cgroups(as_user["cwd"])
    (closed / "cgroup.procs").chmod(0o444)
    env = {"ERGMETER_SYSROOT": as_user["cwd"]}
    assert "systemd-run --user --scope" in refusal("cpu-limit=1", env=env, **as_user)
