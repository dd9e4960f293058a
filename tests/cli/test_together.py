"""`ergmeter sweep --together` on commands whose rivalry is known."""

import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.machine import Machine

CPU = min(os.sched_getaffinity(0))
ONE_CPU = ["--cpus", str(CPU)] * 2


@pytest.fixture
def together(ergmeter, tmp_path):
    def ran(*words, **options):
        return ergmeter("sweep", "--together", "--warmup", 0, *words, cwd=tmp_path, **options)

    return ran


def test_only_the_command_that_suffers_is_slower(together, tmp_path):
    # B takes a lock that A holds for all of its run.
    commands = ["flock lock sleep 0.06", "sh -c 'flock -n lock true || sleep 0.04; sleep 0.005'"]
    done = together("-r", 6, *ONE_CPU, "--json", "out.json", "--csv", "out.csv", *commands)
    result = json.loads((tmp_path / "out.json").read_text())
    a, b = (command["values"]["wall-time"] for command in result["commands"])
    assert (result["rounds"], result["complete"]) == (6, True)
    assert a["ratio"]["value"] == approx(1, abs=0.4)
    assert b["ratio"]["high"] >= b["ratio"]["value"] > 1.4
    assert b["together"]["value"] > b["alone"]["value"] > 0.005
    assert "share a CPU" in done.stdout
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert [row["command"] for row in rows] == [*commands, "", ""]
    assert float(rows[1]["ratio"]) == approx(b["ratio"]["value"])


def test_the_shorter_command_keeps_running_while_the_longer_finishes(together, tmp_path):
    together("-r", 1, *ONE_CPU, "echo '(' >>log; sleep 0.15; echo ')' >>log", "echo b >>log")
    log = (tmp_path / "log").read_text()
    company = sorted(part.split(")")[0].count("b") for part in log.split("(")[1:])
    assert company[0] == 0
    assert company[1] <= 1 < 3 < company[2]


def test_energy_is_for_one_run_of_each(together, tmp_path, shim):
    machine = Machine(tmp_path / "root", shim("simulated_rapl"))
    machine.package(50)
    done = together("-r", 1, *ONE_CPU, "--json", "-", "sleep 0.1", "sleep 0.03", env=machine.env)
    energy, wall = (json.loads(done.stdout)["values"][name] for name in ("energy", "wall-time"))
    assert energy["status"] == "measured"
    assert wall["alone"]["value"] >= 0.13
    assert wall["together"]["value"] >= 0.1
    for way in ("alone", "together"):
        assert energy[way]["value"] == approx(50 * wall[way]["value"], rel=0.1)


def test_commands_get_whole_cores_of_one_package(together, unpack, shim):
    env = {"ERGMETER_SYSROOT": unpack("amd-naples-2s"), "LD_PRELOAD": shim("many_cpus")}
    result = json.loads(together("-r", 1, "--json", "-", "true", "true", env=env).stdout)
    lists = unpack("amd-naples-2s").glob("sys/devices/system/cpu/cpu*/topology/core_siblings_list")
    assert {command["cpus"] for command in result["commands"]} == {file.read_text().strip() for file in lists}
    energy = result["values"]["energy"]
    assert (energy["status"], energy["ratio"]["value"]) == ("unavailable", None)


def test_failures_and_mistakes_are_named(together):
    cases = {
        "command B, 'echo why; exit 3', failed with exit status 3. Its output:\nwhy": [
            *ONE_CPU,
            "--warmup",
            1,
            "sleep 60",
            "echo why; exit 3",
        ],
        "takes 2 to 26 commands": ["true"],
        "command B is empty": ["true", " "],
        "once for each of the 2": ["--cpus", CPU, "true", "true"],
        "CPU 8000 is not online": ["--cpus", CPU, "--cpus", 8000, "true", "true"],
        "--vary does not go with": ["--vary", "threads=1,2", "true", "true"],
    }
    for message, words in cases.items():
        done = together(*words, check=False, timeout=30)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr
    done = together("true", "true", check=False, preexec_fn=lambda: os.sched_setaffinity(0, [CPU]))
    assert "too few CPUs for 2 commands" in done.stderr


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_command_outlives_ergmeter(ergmeter, tmp_path, number):
    pids = tmp_path / "pids"
    pids.touch()
    line = f"echo $$ >>{pids}; exec sleep 60"
    command = [ergmeter.path, "sweep", "--together", *ONE_CPU, "--json", "-", line, line]
    deadline = time.monotonic() + 30
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while len(pids.read_text().split()) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(number)
        output = process.stdout.read()
    while any(map(is_alive, pids.read_text().split())):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    if number == signal.SIGINT:
        assert (process.returncode, json.loads(output)["complete"]) == (130, False)
