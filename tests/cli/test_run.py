"""`ergmeter run` as a wrapper, and against other tools."""

import csv
import io
import os
import pty
import random
import signal
import subprocess

import pytest
from pytest import approx

from support.summary import measure, parse, report
from support.tools import require, run


def test_input_and_output_are_left_alone(ergmeter):
    done = ergmeter("run", "--", "sh", "-c", "cat; echo problem >&2", input="data")
    assert done.stdout == "data"
    assert done.stderr.startswith("problem\n")
    assert all(
        name in done.stderr
        for name in ("wall-time", "cpu-time", "max-rss", "page-faults", "context-switches")
    )


def test_the_command_inherits_nothing_of_ergmeters(ergmeter, machine, tmp_path):
    machine.package(50)
    look = ["sh", "-c", "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n"]
    options = ["-o", tmp_path / "record", "--json", tmp_path / "json", "-I", "10ms"]
    assert ergmeter("run", *options, "--", *look, env=machine.env).stdout == run(*look).stdout


def test_what_is_unavailable_takes_one_line(ergmeter, tmp_path):
    done = ergmeter("run", "--json", "-", "true", env={"ERGMETER_SYSROOT": tmp_path})
    (line,) = [line for line in done.stderr.splitlines() if "unavailable:" in line]
    assert "energy" in line
    assert "ergmeter doctor" in line
    for value in parse(done.stdout)["values"].values():
        assert (value["value"] is None) == (value["status"] == "unavailable")
        assert value["value"] is not None or (value["reason"] and value["fix"])


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "exit 3"], 3),
        (["sh", "-c", "kill -TERM $$"], 143),
        (["/etc/passwd"], 126),
        (["no-such-command"], 127),
    ],
)
def test_the_commands_status_is_returned(ergmeter, command, status):
    done = ergmeter("run", "--json", "-", "--", *command, check=False)
    assert done.returncode == parse(done.stdout)["exit_status"] == status
    assert ("cannot run" in done.stderr) == (status in (126, 127))


def test_the_status_survives_an_ignored_sigchld(ergmeter):
    done = ergmeter(
        "run", "false", check=False, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    )
    assert done.returncode == 1


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1", "XCPU", "RTMIN"])
def test_signals_are_passed_on(ergmeter, name):
    command = [
        ergmeter.path,
        "run",
        "sh",
        "-c",
        f"trap 'exit 7' {name}; echo ready; while :; do sleep 0.02; done",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert "wall-time" in process.communicate(timeout=30)[1]
    assert process.returncode == 7


def test_ctrl_c_reaches_the_command_once(ergmeter):
    count = (
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [2])\nprint('ready', flush=True)\n"
        "signal.sigwait([2])\nprint('again' if signal.sigtimedwait([2], 0.3) else 'once')"
    )
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(ergmeter.path, ["ergmeter", "run", "/usr/bin/python3", "-c", count])
    seen = b""
    while b"ready" not in seen:
        seen += os.read(terminal, 4096)
    os.write(terminal, b"\x03")
    while b"wall-time" not in seen:
        seen += os.read(terminal, 4096)
    assert os.waitpid(pid, 0)[1] == 0
    os.close(terminal)
    assert b"once" in seen


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a command"),
        (["-e", "cpu-tiem", "CMD"], "did you mean 'cpu-time'"),
        (["-e", ",", "CMD"], "is empty"),
        (["-e", "x" * 300, "CMD"], "too long"),
        (["-e", "nothing.*", "CMD"], "no channel matches"),
        (["-I", "100", "CMD"], "needs a unit"),
        (["-I", "0,5s", "CMD"], "decimal point"),
        (["-I", "1us", "CMD"], "too short"),
        (["-p", "12x"], "one process id"),
        (["-p", "2147483000"], "no process"),
        (["-C", "8000", "CMD"], "not online"),
        (["-C", "3-1", "CMD"], "not a list of CPUs"),
        (["-a", "-p", "1"], "choose one"),
        (["-a", "--share", "CMD"], "nothing is left to share"),
        (["--jsno", "-", "CMD"], "did you mean --json"),
        (["--json", "/no/such/file", "CMD"], "cannot write /no/such/file"),
        (["-o", "/dev/null/record", "CMD"], "cannot create the folder"),
    ],
)
def test_a_mistake_is_named_and_the_command_does_not_run(ergmeter, arguments, message):
    words = [
        word for argument in arguments for word in (["echo", "ran"] if argument == "CMD" else [argument])
    ]
    done = ergmeter("run", *words, check=False)
    assert (done.returncode, done.stdout) == (125, "")
    assert message in done.stderr


def test_a_result_that_cannot_be_written_is_an_error(ergmeter):
    done = ergmeter("run", "--json", "/dev/full", "true", check=False)
    assert done.returncode == 125
    assert "wall-time" in done.stderr
    assert "No space left" in done.stderr


def test_chosen_channels_replace_or_join_the_defaults(ergmeter):
    assert list(measure(ergmeter, "-e", "page-faults", "-e", "cpu-time", "true")["values"]) == [
        "wall-time",
        "page-faults",
        "cpu-time",
    ]
    assert {"max-rss", "minor-faults"} <= set(
        measure(ergmeter, "-e", "default,minor-faults", "true")["values"]
    )


def test_threads_and_children_are_covered(ergmeter, script):
    summary = measure(
        ergmeter, *script("fork [ spin 100 touch 20000 ] thread [ spin 100 ] spin 100 join wait")
    )
    assert summary.value("cpu-time") >= 0.3
    assert summary.value("cpu-time") == approx(summary.value("user-time") + summary.value("system-time"))
    assert summary.value("page-faults") > 20000
    assert summary.value("max-rss") > 20000 * 4096


def test_a_series_shows_when_the_work_was_done(ergmeter, script, tmp_path):
    summary = measure(ergmeter, "-I", "100ms", "-o", tmp_path, *script("sleep 350 spin 300"))
    cpu = [sample["values"]["cpu-time"]["value"] for sample in summary["series"]]
    assert cpu[1] < 0.02
    # A series has perf's task clock, which also runs while a hypervisor has taken the CPU.
    assert 0.9 * summary.value("cpu-time") < sum(cpu) < summary.value("wall-time") - 0.3
    assert summary["series"][-1]["time"] == approx(summary.value("wall-time"))
    assert report(ergmeter, tmp_path)["series"] == summary["series"]
    assert ergmeter("report", "--series", tmp_path).stdout.split()[:2] == ["time", "cpu-time"]


def test_a_series_is_shown_as_it_comes_where_no_file_takes_it(ergmeter):
    lines = ergmeter("run", "-I", "50ms", "sleep", "0.3").stderr.splitlines()
    assert lines[0].split()[:2] == ["time", "cpu-time"]
    assert float(lines[1].split()[0]) < 0.3


def test_csv_has_what_json_has(ergmeter, script, tmp_path):
    summary = measure(ergmeter, "--csv", tmp_path / "out.csv", *script("+a +b -b +b -b -a"))
    rows = {
        (row["region"], row["channel"]): row
        for row in csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))
    }
    for name, value in summary["values"].items():
        assert rows["", name]["status"] == value["status"]
        assert (float(rows["", name]["value"]) if rows["", name]["value"] else None) == value["value"]
    assert rows["a/b", "calls"]["value"] == "2"


def test_a_running_process_until_it_exits(ergmeter, script):
    with subprocess.Popen(
        script("spin 200 say ready sleep 1000 thread [ spin 200 ] spin 200 join"), stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        summary = measure(ergmeter, "-p", process.pid)
    assert summary.value("cpu-time") > 0.38
    assert summary.value("user-time") + summary.value("system-time") < 0.5
    assert summary["subject"] == f"process {process.pid}"
    assert summary["exit_status"] is None


def test_the_whole_machine_and_chosen_cpus(ergmeter, script):
    cpu = min(os.sched_getaffinity(0))
    busy = ["taskset", "-c", cpu, *script("spin 400")]
    whole = measure(ergmeter, "-a", *busy)
    one = measure(ergmeter, "-C", cpu, *busy)
    assert 0.35 < whole.value("cpu-time") < (whole.value("wall-time") + 0.05) * os.cpu_count()
    assert 0.35 < one.value("cpu-time") < one.value("wall-time") + 0.05
    assert whole.value("context-switches") > 0
    assert whole.status("max-rss") == "unavailable"


@pytest.fixture(params=["as we are", "as an ordinary user"])
def user(request, as_user):
    return as_user if request.param == "as an ordinary user" else {"cwd": as_user["cwd"]}


def gzip_job(folder):
    rng = random.Random(1)
    (folder / "large").write_bytes(b" ".join(b"%x" % rng.getrandbits(14) for _ in range(2_000_000)))
    return ["gzip", "-9", "--keep", "--force", "large"]


def build_job(folder):
    for i in range(6):
        (folder / f"part{i}.c").write_text(
            "".join(f"int f{n}(int x) {{ return x / {n + 1} + x; }}\n" for n in range(150))
        )
    return ["make", "-s", "-j4", "CFLAGS=-O2", *(f"part{i}.o" for i in range(6))]


@pytest.mark.parametrize("job", [gzip_job, build_job])
def test_agreement_with_gnu_time_and_perf_stat(ergmeter, user, job, sanitizer):
    """All three watch the same execution, one inside the other."""
    if sanitizer:
        pytest.skip("perf would count the sanitizer's start-up")
    require("time", "make", "gzip")
    folder = user["cwd"]
    command = ["time", "-o", "time", "-f", "%e %U %S %M %R %F %w %c", *job(folder)]
    has_perf = run("sh", "-c", "perf stat true", check=False, **user).returncode == 0
    outer = ["perf", "stat", "-x,", "-o", "perf", "-e", "task-clock,page-faults"] if has_perf else []
    run(*outer, ergmeter.path, "run", "--json", "json", "--", *command, **user)

    summary = parse((folder / "json").read_text())
    wall, usr, system, kibibytes, minor, major, waits, forced = map(
        float, (folder / "time").read_text().split()
    )
    assert summary.value("wall-time") == approx(wall, abs=0.08)
    assert summary.value("user-time") == approx(usr, abs=0.02)
    assert summary.value("system-time") == approx(system, abs=0.02)
    assert summary.value("page-faults") == approx(minor + major, abs=200)
    assert summary.value("context-switches") == approx(waits + forced, abs=30)
    assert summary.value("max-rss") >= kibibytes * 1024
    if job is build_job:
        assert summary.value("max-rss") == kibibytes * 1024
    if not has_perf:
        pytest.skip("agrees with GNU time, but perf does not work here")
    lines = [line.split(",") for line in (folder / "perf").read_text().splitlines() if "," in line]
    perf = {fields[2].partition(":")[0]: float(fields[0]) for fields in lines}
    # perf also counts ergmeter, and time that the hypervisor takes. As a user it misses the kernel's faults.
    assert 0.6 * perf["task-clock"] < summary.value("cpu-time") * 1000 < 1.1 * perf["task-clock"]
    assert summary.value("page-faults") == approx(perf["page-faults"], rel=0.1, abs=400)


def test_a_running_process_with_a_child_that_it_already_has(ergmeter, script):
    steps = script("fork [ spin 300 say ready sleep 1000 spin 300 ] wait")
    with subprocess.Popen(steps, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        summary = measure(ergmeter, "-p", process.pid)
    assert summary.value("cpu-time") > 0.28
    assert 0.25 < summary.value("user-time") + summary.value("system-time") < 0.4
