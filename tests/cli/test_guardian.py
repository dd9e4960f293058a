"""The guardian restores within a second, however its owner ends, and stays out of the owner's way."""

import os
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from support.restoring import CAP, Watched, has_ended, kill_both
from support.tools import SOURCE, run

HOST = SOURCE / "tests/programs/tuning_host.c"


@pytest.fixture
def machine(tmp_path, ergmeter, shim):
    return Watched(tmp_path, ergmeter, shim, cpus=2)


def check_restored_after(machine, end):
    assert machine.each("scaling_max_freq") == ["1600000"] * 2
    end()
    deadline = time.monotonic() + 1
    while machine.journals() and time.monotonic() < deadline:
        time.sleep(0.002)
    assert machine.each("scaling_max_freq") == ["3600000"] * 2
    assert not machine.journals()


def go_on(host):
    host.stdin.write(b"\n")
    host.stdin.flush()


def test_run_is_killed_and_its_command_lives_on(machine):
    with machine.running(CAP) as tuner:
        check_restored_after(machine, tuner.kill)
        go_on(tuner)
        assert tuner.stdout.readline() == b"\n"


def test_whole_group_is_killed(machine):
    with machine.running(CAP) as tuner:
        assert os.getsid(tuner.guardian) == tuner.guardian
        # As systemd and Slurm do first, to all that a job has started.
        os.kill(tuner.guardian, signal.SIGTERM)
        check_restored_after(machine, lambda: os.killpg(tuner.pid, signal.SIGKILL))


@pytest.mark.parametrize("end", ["abort", "_exit", "exec"])
def test_program_ends(machine, program, end):
    def no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with machine.started(
        program("tuning_host"), "thread", CAP, "check", "pause", end, preexec_fn=no_core
    ) as host:
        check_restored_after(machine, lambda: go_on(host))


def test_forked_child_neither_restores_nor_delays(machine, program):
    with machine.started(program("tuning_host"), CAP, "fork", "pause") as host:
        check_restored_after(machine, host.kill)


def test_forked_child_does_not_keep_a_dead_owners_journal(machine, program):
    with machine.started(program("tuning_host"), CAP, "fork", "pause") as host:
        kill_both(host)
        check_restored_after(machine, machine.restore)


def test_guardian_has_none_of_the_hosts_files(machine, program, tmp_path):
    with open(tmp_path / "inherited", "w") as file:
        options = {"pass_fds": [file.fileno()], "env": {"ERGMETER_OUTPUT": tmp_path / "record"}}
        with machine.started(program("tuning_host"), CAP, "pause", **options) as host:
            process = Path(f"/proc/{host.guardian}")
            files = set()
            for link in (process / "fd").iterdir():
                # The pipe on which it said that it was ready may be closing just now.
                files |= {os.readlink(link)} if link.name != "4" else set()
            own = {
                "/dev/null",
                "/memfd:erg-guardian (deleted)",
                str(machine.folder),
                str(machine.journals()[0]),
            }
            assert files == own
            assert (process / "comm").read_text() == "erg-guardian\n"
            assert b"ERGMETER_OUTPUT" not in (process / "environ").read_bytes()


def test_guardian_leaves_after_a_normal_end(machine):
    with machine.running(CAP) as tuner:
        check_restored_after(machine, tuner.stdin.close)
        assert has_ended(tuner.guardian, 30)


def test_static_program(machine, build, tmp_path, no_sanitizer):
    host = tmp_path / "static"
    run("cc", "-static", f"-I{SOURCE}/include", HOST, build / "libergmeter.a", "-lm", "-pthread", "-o", host)
    with machine.started(host, "thread", CAP, "check", "pause") as process:
        host.unlink()
        check_restored_after(machine, process.kill)


@pytest.mark.parametrize("embedded", [False, True], ids=["libergmeter", "in another library"])
def test_loaded_by_dlopen(machine, build, tmp_path, embedded, no_sanitizer):
    if embedded:
        run("cc", "-shared", build / "ergmeter.o", "-lm", "-pthread", "-o", tmp_path / "library.so")
    else:
        (tmp_path / "library.so").symlink_to(build / "libergmeter.so")
    script = f"""if True:
        import ctypes, os
        library = ctypes.CDLL("./library.so")
        os.chdir("/")
        assert library.erg_settings_apply(ctypes.byref(ctypes.c_void_p()), b"{CAP}", None) == 0
        print("ready", flush=True)
        input()"""
    with machine.started(sys.executable, "-S", "-c", script, cwd=tmp_path) as host:
        check_restored_after(machine, host.kill)


@pytest.mark.parametrize("end", ["restore", "kill"])
def test_sysroot_stays_put(machine, build, shim, tmp_path, end, no_sanitizer):
    """The program leaves the folder that its sysroot is relative to, and then names another sysroot."""
    other = shutil.copytree(machine.root, tmp_path / "elsewhere/machine", symlinks=True)
    limit = other / machine.policy(0, "scaling_max_freq")
    limit.write_text("2000000\n")
    script = f"""if True:
        import ctypes, os
        library, applied = ctypes.CDLL("{build}/libergmeter.so"), ctypes.c_void_p()
        assert library.erg_settings_apply(ctypes.byref(applied), b"max-frequency.cpu.0=1.6GHz", None) == 0
        os.chdir("elsewhere")
        second = ctypes.c_void_p()
        assert library.erg_settings_apply(ctypes.byref(second), b"max-frequency.cpu.1=1.6GHz", None) == 0
        os.environ["ERGMETER_SYSROOT"] = "{other}"
        print("ready", flush=True)
        input()
        assert library.erg_settings_restore(applied) == 0"""
    env = {"ERGMETER_SYSROOT": "machine", "LD_PRELOAD": shim("faults")}
    with machine.started(sys.executable, "-S", "-c", script, cwd=tmp_path, env=env) as host:
        check_restored_after(machine, host.kill if end == "kill" else lambda: go_on(host))
        assert end == "kill" or host.wait() == 0
    assert limit.read_text() == "2000000\n"


def test_library_file_was_replaced(machine, build, tmp_path, no_sanitizer):
    library = shutil.copy(build / "libergmeter.so", tmp_path / "library.so")
    script = f"""if True:
        import ctypes, os, shutil
        library = ctypes.CDLL("{library}")
        library.erg_error.restype = ctypes.c_char_p
        os.unlink("{library}")
        assert library.erg_settings_apply(ctypes.byref(ctypes.c_void_p()), b"{CAP}", None) < 0
        assert b"start the program again" in library.erg_error()
        shutil.copy("{build}/libergmeter.so", "{library}")
        assert library.erg_settings_apply(ctypes.byref(ctypes.c_void_p()), b"{CAP}", None) == 0
        print("ready", flush=True)
        input()"""
    with machine.started(sys.executable, "-S", "-c", script) as host:
        check_restored_after(machine, host.kill)


def test_started_by_the_loader(machine, ergmeter):
    loader = run("readelf", "-p", ".interp", ergmeter.path).stdout.split()[-1]
    with machine.started(loader, ergmeter.path, "run", "--set", CAP, "sh", "-c", "echo ready; cat") as tuner:
        check_restored_after(machine, tuner.kill)
