"""Mistakes and misfortunes: no crash, one clear warning, and all other data kept."""

import csv
import io
import os
import resource
import signal
import subprocess
import time

import pytest

from support.summary import measure, parse, record_alone, report
from support.tools import SOURCE, require, run, unavailable

MISTAKES = {
    "missing end": ("+a +b -a", {"a": 1, "a/b": 1}, "'b' has no end"),
    "missing end in a loop": ("repeat 5 [ +a +b -a ]", {"a": 5, "a/b": 5}, "'b' has no end"),
    "missing begin": ("+a -b -a", {"a": 1}, "'b' has an end without a begin"),
    "end first of all": ("thread [ -b ] join", {}, "'b' has an end without a begin"),
    "crossed": ("repeat 3 [ +a +b -a -b ]", {"a": 3, "a/b": 3}, "'b' crosses"),
    "crossed handles": ("h+a h+b h-a h-b", {"a": 1, "a/b": 1}, "'b' crosses"),
    "null": ("+NULL -NULL h+NULL h-NULL", {"(null)": 2}, "NULL"),
    "long": (f"+{'x' * 50000} h-{'x' * 50000}", {"x" * 1023: 1}, "was cut to 1023 bytes"),
    "open at exit": ("+a +b", {"a": 1, "a/b": 1}, "'b' has no end; it was ended when the program exited"),
    "thread exit": ("thread [ +a +b ] join", {"a": 1, "a/b": 1}, "when its thread exited"),
    "thread open at exit": ("thread [ +a sleep 100000 ] sleep 300", {"a": 1}, "when the program exited"),
    "fork": ("+a fork [ +child -child ] wait -a", {"a": 2, "a/child": 1}, "fork inside region 'a'"),
    "fork and both end": ("+a fork [ -a ] wait -a", {"a": 2}, "fork inside region 'a'"),
    "fork twice": ("+a fork [ fork [ +c -c ] wait ] wait -a", {"a": 2, "a/c": 1}, "fork inside region 'a'"),
    "fork and exec": ("+a fork [ exec true ] wait -a", {"a": 1}, "fork inside region 'a'"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gives_one_warning(script, summarise, machine, mistake):
    machine.package(50)
    steps, calls, warning = MISTAKES[mistake]
    summary = summarise(script(f"+good -good {steps}"), env=machine.env, timeout=60)
    assert summary.calls() == {"good": 1, **calls}
    assert len(summary["warnings"]) == 1
    assert warning in summary["warnings"][0]
    assert summary["complete"]


def test_recursion_past_the_limit(script, summarise):
    summary = summarise(script("+top repeat 5000 [ +r ] repeat 5000 [ -r ] -top +after -after"))
    assert len(summary["regions"]) == 257
    assert summary.region("after")["calls"] == 1
    assert len(summary["warnings"]) == 1
    assert "256 deep" in summary["warnings"][0]


def test_endless_begins_do_not_swallow_the_outer_end(script, summarise):
    summary = summarise(script("+top repeat 5000 [ +leak ] -top +after -after"))
    assert summary.region("after")["calls"] == 1


def test_a_childs_exit_without_handlers_loses_nothing(script, summarise):
    assert summarise(script("+a -a fork [ repeat 7 [ +b -b ] _exit ] wait")).calls() == {"a": 1, "b": 7}


@pytest.mark.parametrize("ending", ["exec true", "_exit", "raise 9"])
def test_run_keeps_the_regions_of_a_process_that_is_cut_off(script, ergmeter, ending):
    summary = measure(
        ergmeter, *script(f"repeat 3 [ +done -done ] +open +in sleep 20 -in {ending}"), check=False
    )
    assert summary.calls() == {"done": 3, "open": 1, "open/in": 1}
    assert summary.region("open").value("wall-time") >= 0.02
    assert summary.region("open").status("wall-time") == "estimated"
    assert len(summary["warnings"]) == 1
    assert "'open' was open" in summary["warnings"][0]
    assert not summary["complete"]


def test_exec_without_run_keeps_what_was_flushed(script, ergmeter, tmp_path):
    summary = record_alone(ergmeter, tmp_path, *script("+done -done +open flush exec true"))
    assert summary.calls() == {"done": 1, "open": 1}
    assert len(summary["warnings"]) == 1
    assert not summary["complete"]


def test_a_program_that_ends_with_pthread_exit(script, summarise, sanitizer):
    if sanitizer == "thread":
        pytest.skip("the sanitizer's own thread keeps such a program alive")
    summary = summarise(script("+a -a thread [ +b sleep 50 -b ] pthread_exit"), timeout=30)
    assert (summary.calls(), summary["complete"]) == ({"a": 1, "b": 1}, True)


def test_forks_while_other_threads_are_busy(script, summarise, machine, sanitizer):
    if sanitizer:
        pytest.skip("the sanitizers' allocators are not safe across fork")
    machine.package(50)
    steps = "thread [ repeat 300 [ names 300 h+x h-x ] ] repeat 30 [ fork [ h+child h-child ] ] wait join"
    assert summarise(script(steps), env=machine.env, timeout=60).region("child")["calls"] == 30


def test_any_bytes_in_a_name_stay_text(script, ergmeter, tmp_path):
    names = [
        b"\xff\xfe",
        b'"\\',
        b"new\nline",
        b"\x1b[2J",
        b"=1+1",
        "é,日本".encode(),
        b"",
        b"\xed\xa0\x80",
        b"%n%s",
    ]
    words = [sign + name for name in names for sign in (b"+", b"-")]
    done = ergmeter("run", "-o", tmp_path, "--json", "-", "--csv", tmp_path / "out.csv", *script("", *words))
    expected = [name.decode(errors="backslashreplace") for name in names]
    assert list(parse(done.stdout).calls()) == expected
    assert list(report(ergmeter, tmp_path).calls()) == expected
    done.stderr.encode()
    assert "\x1b" not in done.stderr
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert {"'=1+1", "é,日本", '"\\'} <= {row["region"] for row in rows}


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_dlclose_with_a_thread_still_inside(build, summarise, sanitizer, tmp_path, linkage):
    if sanitizer:
        pytest.skip("the plug-in is built without the sanitizer")
    library = (
        [f"-L{build}", "-lergmeter", f"-Wl,-rpath,{build}"]
        if linkage == "shared"
        else [build / "libergmeter.a", "-lm"]
    )
    (tmp_path / "plug.c").write_text(
        '#include <ergmeter.h>\nvoid work(void) { erg_begin("plug"); erg_end("plug"); }\n'
    )
    run(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{SOURCE}/include",
        tmp_path / "plug.c",
        *library,
        "-o",
        tmp_path / "plug.so",
    )
    run("cc", "-pthread", SOURCE / "tests/programs/unload.c", "-ldl", "-o", tmp_path / "unload")
    summary = summarise([tmp_path / "unload", tmp_path / "plug.so"])
    assert (summary.calls(), summary["complete"]) == ({"plug": 2}, True)


def test_a_comma_decimal_locale(script, ergmeter, machine, tmp_path):
    require("localedef")
    if run("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8", check=False).returncode != 0:
        unavailable("the sources of locales are not installed")
    machine.package(50)
    env = {**machine.env, "LOCPATH": tmp_path, "ERGMETER_OUTPUT": tmp_path / "record"}
    printed = run(*script("locale de_DE.UTF-8 +a sleep 50 -a print 0"), env=env).stdout
    assert "," not in printed.splitlines()[-1]
    summary = report(ergmeter, tmp_path / "record")
    assert summary.region("a").value("power") == pytest.approx(50, rel=0.05)
    assert summary["warnings"] == []


writes_no_other_files = pytest.mark.usefixtures("no_sanitizer")


def limit_file_size(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@writes_no_other_files
def test_run_reports_everything_when_the_record_cannot_be_written(script, ergmeter, tmp_path):
    summary = measure(
        ergmeter, "-o", tmp_path, "-I", "10ms", *script("names 50 sleep 50"), preexec_fn=limit_file_size(0)
    )
    assert len(summary["regions"]) == 50
    assert summary.value("wall-time") > 0.05
    assert len(summary["warnings"]) == 1
    assert "File too large" in summary["warnings"][0]


@writes_no_other_files
def test_a_program_keeps_its_last_good_files_when_it_cannot_write(script, ergmeter, tmp_path):
    steps = script("+a -a flush +many names 2000 -many say alive")
    done = run(*steps, env={"ERGMETER_OUTPUT": tmp_path}, preexec_fn=limit_file_size(20000))
    assert done.stdout == "alive\n"
    assert done.stderr.count("\n") == 1
    assert "File too large" in done.stderr
    summary = report(ergmeter, tmp_path)
    assert (summary.calls(), summary["complete"], len(summary["warnings"])) == ({"a": 1}, False, 1)


def test_a_program_runs_on_when_its_folder_cannot_be_made(script):
    done = run(*script("+a -a say alive"), env={"ERGMETER_OUTPUT": "/dev/null/record"})
    assert done.stdout == "alive\n"
    assert "cannot create the folder /dev/null/record" in done.stderr


@pytest.mark.parametrize("victim", ["command", "ergmeter", "both", "program alone"])
def test_sigkill_loses_at_most_a_second(script, ergmeter, machine, tmp_path, victim):
    machine.package(50)
    record = tmp_path / "record"
    command = script("+all say started repeat 100000 [ +step sleep 10 -step ]")
    env = {**os.environ, **{name: str(value) for name, value in machine.env.items()}}
    if victim == "program alone":
        env["ERGMETER_OUTPUT"] = str(record)
    else:
        command = [ergmeter.path, "run", "-o", record, "-I", "50ms", "--", *command]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        process.stdout.readline()
        start = time.monotonic()
        time.sleep(2)
        lived = time.monotonic() - start
        if victim == "command":
            with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
                os.kill(int(children.read()), signal.SIGKILL)
        else:
            (os.killpg if victim == "both" else os.kill)(process.pid, signal.SIGKILL)
        process.wait()
        summary = report(ergmeter, record)
        if victim == "ergmeter":
            os.killpg(process.pid, signal.SIGKILL)
    assert not summary["complete"]
    assert "incomplete" in ergmeter("report", record).stdout
    for kept in summary, summary.region("all"), summary.region("all", "step"):
        assert kept.value("wall-time") > lived - 1
        assert kept.value("power") == pytest.approx(50, rel=0.05)
    assert summary.region("all").value("energy") <= summary.value("energy")
    if victim != "program alone":
        assert summary["series"][-1]["time"] > lived - 1


def test_nothing_is_left_behind_after_sigkill(script, ergmeter, tmp_path):
    with subprocess.Popen(
        [ergmeter.path, "run", *script("+a say started sleep 60000")],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        process.stdout.readline()

        def own_segments():
            with open("/proc/sysvipc/shm") as segments:
                return [line for line in segments if line.split()[4] == str(process.pid)]

        assert own_segments()
        os.killpg(process.pid, signal.SIGKILL)
        process.stdout.read()
    deadline = time.monotonic() + 5
    while own_segments() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not own_segments()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("busy", ["flush", "h+a h-a"])
def test_exit_from_a_signal_handler(script, summarise, sanitizer, busy):
    if sanitizer:
        pytest.skip("the sanitizers object to exit in a handler")
    for _ in range(3):
        summary = summarise(
            script(f"+first -first exit_in 20 repeat 1000000000 [ {busy} ]"), check=False, timeout=20
        )
        assert summary["complete"]
        assert all(region.value("wall-time") < 20 for region in summary.top_level())


def test_exec_without_run_keeps_the_phases_before(script, ergmeter, tmp_path):
    summary = record_alone(ergmeter, tmp_path, *script("repeat 3 [ +a +b -b -a ] +open exec true"))
    assert summary.calls().items() >= {"a": 3, "a/b": 3}.items()
    assert len(summary["warnings"]) == 1


def test_exec_without_run_soon_after_the_start(script, ergmeter, tmp_path):
    summary = record_alone(ergmeter, tmp_path, *script("+done -done sleep 300 exec true"))
    assert summary.calls() == {"done": 1}


@writes_no_other_files
def test_a_failure_is_not_reported_at_the_cost_of_a_signal(script, tmp_path):
    with open(tmp_path / "errors", "w") as errors:
        run(*script("+a -a"), env={"ERGMETER_OUTPUT": tmp_path}, stderr=errors, preexec_fn=limit_file_size(0))


def test_a_process_left_in_the_background_is_mentioned(script, ergmeter, tmp_path):
    summary = measure(
        ergmeter, *script("fork [ closefrom 0 sleep 700 +late -late ]"), env={"TMPDIR": tmp_path}
    )
    assert len(summary["warnings"]) == 1
    assert "still running" in summary["warnings"][0]
    time.sleep(1.2)
    assert list(tmp_path.iterdir()) == []
