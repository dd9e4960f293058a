"""`ergmeter compare` on commands whose cost is known."""

import csv
import json
import os
import pty
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.tools import run


@pytest.fixture
def compare(ergmeter, tmp_path):
    def compared(*words, status=0, **options):
        done = ergmeter("compare", "--json", "-", *words, check=False, cwd=tmp_path, **options)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return compared


def values(result, channel="wall-time"):
    return [subject["values"][channel] for subject in result["subjects"]]


def line(words):
    return shlex.join(map(str, words))


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_clear_answer_stops_early_and_only_a_failure_gives_status_1(compare):
    slower = compare("--fail-above", "5%", "--budget", "9s", "true", "sleep 0.03", status=1)
    assert (slower["verdict"], slower["differs"], slower["stopped"]) == ("fail", True, "clear")
    ratio = values(slower)[1]["ratio"]
    assert 1.05 < ratio["low"] <= ratio["value"] <= ratio["high"]
    assert values(slower)[1]["min"] >= 0.03


def test_slow_commands_get_more_rounds_only_while_there_is_no_verdict(compare, shim):
    slow = {"env": {"LD_PRELOAD": shim("fast_clock")}}
    by_turns = "if [ -e mark ]; then rm mark; sleep 0.05; else : >mark; fi"
    doubtful = compare("sleep 0.02", by_turns, **slow)
    assert (doubtful["verdict"], doubtful["stopped"], doubtful["rounds"]) == ("inconclusive", "budget", 30)
    assert compare(by_turns, **slow)["rounds"] == 10
    assert compare("--budget", "10s", "sleep 0.02", by_turns, **slow)["rounds"] == 1


def test_verdicts_of_few_runs(compare):
    assert compare("--fail-above", "5 %", "-r", 9, "sleep 0.04", "true")["verdict"] == "pass"
    short = compare("--fail-above", "5%", "--budget", "1ms", "true", "sleep 0.02")
    assert (short["verdict"], short["stopped"], short["rounds"]) == ("inconclusive", "budget", 1)
    assert values(short)[1]["ratio"]["high"] is None
    without_a_limit = compare("-r", 9, "true", "sleep 0.04")
    assert (without_a_limit["verdict"], without_a_limit["differs"]) == ("fail", True)


def test_counters_and_memory_are_each_command_s_own(compare, script, no_sanitizer):
    commands = [line(script(f"touch {pages}")) for pages in (4001, 1, 2001)]
    channels = "max-rss,page-faults,task-clock,io.written"
    result = compare("-r", 6, "-e", channels, "--judge", "page-faults", "--fail-above", "0%", *commands)
    assert (result["verdict"], result["channel"]) == ("pass", "page-faults")
    most, none, half = (value["value"] for value in values(result, "page-faults"))
    assert (most - none, half - none) == approx((4000, 2000), abs=30)
    most, none, half = (value["value"] / os.sysconf("SC_PAGESIZE") for value in values(result, "max-rss"))
    assert (most - none, half - none) == approx((4000, 2000), abs=200)
    written = values(compare("-r", 3, "-e", "io.written", "echo 1", "echo 12345"), "io.written")
    assert [(value["min"], value["max"]) for value in written] == [(2, 2), (6, 6)]
    assert written[1]["ratio"]["value"] == 3


def test_a_small_command_does_not_inherit_ergmeter_s_memory(compare, no_sanitizer):
    by_time = sorted(int(run("time", "-f", "%M", "true").stderr) for _ in range(9))[4] * 1024
    (peak,) = values(compare("-r", 9, "true"), "max-rss")
    assert peak["value"] == approx(by_time, abs=300_000)


@pytest.mark.parametrize("count", [2, 3])
def test_order_is_balanced_and_random(compare, tmp_path, count):
    names = "abc"[:count]
    compare("-w", 0, "-r", 24 * count, *(f"printf {name} >>order" for name in names))
    order = (tmp_path / "order").read_text()
    blocks = [order[at : at + count * count] for at in range(0, len(order), count * count)]
    assert len(blocks) == 24
    assert len(set(blocks)) > 1
    for block in blocks:
        for i in range(count):
            assert sorted(block[i * count : (i + 1) * count]) == sorted(block[i::count]) == list(names)


def test_prepare_and_cleanup_surround_each_run_unmeasured(compare, tmp_path):
    hooks = ["--prepare", "printf 1 >>log", "--prepare", "printf 2 >>log", "--cleanup", "echo >>log"]
    compare("-w", 2, "-r", 3, *hooks, "printf a >>log", "printf b >>log")
    assert sorted((tmp_path / "log").read_text().split()) == ["1a"] * 5 + ["2b"] * 5
    result = compare("-w", 0, "-r", 3, "--prepare", "sleep 0.1", "--cooldown", "100ms", "true")
    assert values(result)[0]["min"] < 0.1
    assert result["seconds"] >= 0.6


@pytest.mark.parametrize(
    ("words", "needs_shell"),
    [
        (r"""a 'b  c' "d 'e'" f\ g '' x"y"z""", False),
        (r"""'$HOME' "\$\"\\\n" '\' '*' a#b é --k=v""", False),
        ('"$HOME" ~', True),
        ("r* | cat", True),
        ("a # b", True),
    ],
)
def test_words_mean_what_they_mean_to_a_shell(compare, tmp_path, words, needs_shell):
    (tmp_path / "record").write_text('printf "[%s]" "$X" "$@" >>words; cat >>words; echo >>words')
    (tmp_path / "record").chmod(0o755)
    command = f"X=0 X='1 2' ./record {words}"
    run("sh", "-c", command, cwd=tmp_path, stdin=subprocess.DEVNULL)
    result = compare("-w", 0, "-r", 1, "true", command, input="not for the command", env={"X": "outer"})
    assert [subject["shell"] for subject in result["subjects"]] == [needs_shell] * 2
    by_shell, by_compare = (tmp_path / "words").read_text().splitlines()
    assert by_compare == by_shell


def test_another_shell(compare):
    assert compare("-r", 1, "--shell", "bash -u", "[[ $- = *u* ]]")["subjects"][0]["shell"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["true", "echo out; echo err >&2; exit 1"], "exit status 1. Its output:\nout\nerr\n"),
        (["true", "echo >>n; [ $(wc -l <n) -lt 3 ]"], "command B"),
        (["kill -9 $$"], "was killed by signal 9"),
        (["true", "no-such-program"], "not found"),
        (["./absent"], "could not be started: No such file"),
        (["--prepare", "false", "true"], "the prepare command of A, 'false', failed"),
        (["--cleanup", "false", "true"], "the clean-up command of A"),
        ([r"printf '\033[2J\0'; false"], r"\x1b[2J\x00"),
        ([], "needs commands"),
        (["true", " "], "command B is empty"),
        (["true"] * 27, "at most 26"),
        (["--fail-above", "5", "true", "true"], "a percentage"),
        (["--fail-above", "5%", "true"], "needs a baseline"),
        (["--runs", "0", "true"], "a number from 1"),
        (["--budget", "5", "true"], "needs a unit"),
        (["--prepare", "true", "--prepare", "true", "true", "true", "true"], "once for each"),
        (["--judge", "cpu-tmie", "true", "true"], "cpu-time"),
        (["--shell", "absent", "true"], "cannot find the shell"),
        (["--json", "-", "--markdown", "-", "true"], "cannot both"),
    ],
)
def test_errors_name_their_cause_and_give_no_result(ergmeter, tmp_path, words, message):
    done = ergmeter("compare", *words, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_only_the_end_of_a_large_output_is_kept(ergmeter, no_sanitizer):
    command = "head -c 100000000 /dev/zero; echo last; false"
    done = run("time", "-f", "%M", ergmeter.path, "compare", command, check=False)
    assert "99991813 earlier bytes" in done.stderr
    assert "\\x00last\n" in done.stderr
    assert int(done.stderr.split()[-1]) < 20_000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_reports_what_there_is_and_leaves_no_child(ergmeter, tmp_path, number):
    hangs = "trap '' INT; echo >>n; [ $(wc -l <n) -le 4 ] || { sleep 100 & echo $! $$ >p; mv p pids; wait; }"
    words = [
        "compare",
        "--json",
        "-",
        "--cleanup",
        "[ ! -e pids ] || touch cleaned",
        "-r",
        "9",
        "true",
        hangs,
    ]
    with subprocess.Popen(
        [ergmeter.path, *words],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((tmp_path / "pids").exists)
        process.send_signal(number)
        printed = process.communicate(timeout=30)[0]
    wait_until(lambda: not any(map(is_alive, (tmp_path / "pids").read_text().split())))
    if number == signal.SIGINT:
        result = json.loads(printed)
        assert (process.returncode, result["stopped"], result["rounds"]) == (130, "interrupted", 3)
        assert (tmp_path / "cleaned").exists()


def test_what_a_command_leaves_running_is_ended(compare, tmp_path):
    result = compare("-r", 2, "sleep 100 & echo $! >>pids")
    assert any("left processes running" in note for note in result["notes"])
    wait_until(lambda: not any(map(is_alive, (tmp_path / "pids").read_text().split())))


def test_progress_is_for_a_terminal_only(ergmeter):
    assert ergmeter("compare", "-r", 2, "true", env={"TERM": "xterm"}).stderr == ""
    ours, theirs = pty.openpty()
    in_terminal = ["setsid", "-cw", ergmeter.path, "compare", "-r", 2, "true"]
    run(*in_terminal, stdin=theirs, stderr=theirs, env={"TERM": "xterm"})
    assert b"round 1 of 2" in os.read(ours, 4096)
    done = run(*in_terminal, "head -1 /dev/tty", stdin=theirs, check=False)
    assert "tried to use the terminal" in done.stderr
    os.close(ours)
    os.close(theirs)


def test_names_stay_text_in_every_form(ergmeter, tmp_path):
    name = "=a|b `c` <b>@d\n# e"
    words = ["-r", 2, "-n", name, "--csv", tmp_path / "csv", "--json", tmp_path / "json", "true", "true"]
    markdown = ergmeter("compare", "--markdown", "-", "--fail-above", "5%", *words, check=False).stdout
    assert markdown.startswith("**")
    assert "- A: `` =a|b `c` <b>@d\\x0a# e ``\n- B: `true`\n" in markdown
    assert "| `wall-time` |" in markdown
    result = json.loads((tmp_path / "json").read_text())
    assert result["subjects"][0]["name"] == name
    first, second, *_ = csv.DictReader((tmp_path / "csv").read_text().splitlines())
    assert first["name"].startswith("'=a|b")
    assert float(second["ratio"]) == values(result)[1]["ratio"]["value"]


def test_energy_of_quick_commands_on_a_counter_that_steps(compare, machine):
    machine.package(40, step_ns=1_000_000)
    result = compare("-r", 9, "true", "sleep 0.03", env=machine.env)
    for energy, wall in zip(values(result, "energy"), values(result), strict=True):
        assert energy["value"] == approx(40 * wall["value"], rel=0.06)
    assert values(result, "energy")[1]["status"] == "measured"
    assert values(result, "energy")[1]["ratio"]["value"] == approx(
        values(result)[1]["ratio"]["value"], rel=0.1
    )


def test_energy_is_unavailable_where_quick_runs_cannot_be_repeated(compare, machine, no_sanitizer):
    machine.package(40, step_ns=1_000_000)
    words = ["-r", 9, "--prepare", "true", "--judge", "energy", "--fail-above", "5%", "true", "sleep 0.02"]
    result = compare(*words, env=machine.env)
    quick, slow = values(result, "energy")
    assert (quick["value"], quick["status"]) == (None, "unavailable")
    assert "too quick for the sensor" in quick["reason"]
    assert slow["value"] > 0.7
    assert "ratio" not in slow
    assert result["verdict"] == "inconclusive"


def test_a_channel_that_the_machine_lacks_cannot_be_judged(ergmeter, machine):
    done = ergmeter("compare", "--judge", "energy.package.0", "true", "true", env=machine.env, check=False)
    assert done.returncode == 2
    assert "cannot judge by energy.package.0" in done.stderr
