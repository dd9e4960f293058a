"""`get`, `set`, `run --set`, settings files and <ergmeter/tune.h>, always under a sysroot."""

import csv
import functools
import json
import os
import re
import time

import pytest

from support.tools import SOURCE, run
from support.trees import CPU
from support.tunable import POWERCAP, Tunable

FIXTURE = SOURCE / "tests/fixtures/settings/format-1.conf"
LIMIT = f"{POWERCAP}/intel-rapl:0/constraint_0_power_limit_uw"


@pytest.fixture
def box(tmp_path):
    return Tunable(tmp_path / "root", packages=(0, 1))


@pytest.fixture
def tune(ergmeter, box):
    return functools.partial(ergmeter, env=box.env)


@pytest.fixture
def refusal(tune, box):
    """The message of a command that must fail and change nothing."""

    def refuse(*words, **options):
        before = box.snapshot()
        result = tune(*words, check=False, **options)
        assert result.returncode in {1, 2, 125}
        assert box.snapshot() == before
        return result.stderr

    return refuse


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def changes(tune, *words, **options):
    listed = json.loads(tune("set", "--dry-run", "--json", "-", *words, **options).stdout)["changes"]
    return {row["name"]: (row["old"], row["new"]) for row in listed if row["differs"]}


def test_get_folds_equal_domains(tune, box):
    for cpu in (1, 3):
        box.write(box.policy(cpu, "scaling_max_freq"), 1600000)
    shown = rows(tune("get").stdout)
    assert "min-frequency 800MHz (800MHz to 3.6GHz)" in shown
    assert "max-frequency.cpu.0,2 3.6GHz (800MHz to 3.6GHz)" in shown
    assert "max-frequency.cpu.1,3 1.6GHz (800MHz to 3.6GHz)" in shown
    assert "governor powersave (performance powersave)" in shown
    assert [row.split()[:2] for row in rows(tune("get", "frequency.cpu.1").stdout)[1:]] == [
        ["min-frequency.cpu.1", "800MHz"],
        ["max-frequency.cpu.1", "1.6GHz"],
    ]


def test_get_for_scripts(tune):
    first, *_, last = json.loads(tune("get", "max-frequency", "governor", "--json", "-").stdout)["settings"]
    assert (first["name"], first["value"], first["unit"], first["min"]) == (
        "max-frequency.cpu.0",
        3.6e9,
        "Hz",
        8e8,
    )
    assert (last["part"], last["choices"]) == ("cpu.3", ["performance", "powersave"])
    table = csv.DictReader(tune("get", "power-limit", "--csv", "-").stdout.splitlines())
    assert [(row["part"], row["value"]) for row in table] == [("package.0", "150"), ("package.1", "150")]


def test_a_machine_without_controls(ergmeter, tmp_path):
    bare = functools.partial(ergmeter, env={"ERGMETER_SYSROOT": tmp_path}, check=False)
    listed = json.loads(bare("get", "max-frequency", "--json", "-").stdout)["settings"]
    assert [(row["value"], row["status"]) for row in listed] == [(None, "unavailable")]
    assert bare("get").returncode == 0
    assert bare("get", "max-frequency").returncode == 1
    assert "firmware" in listed[0]["fix"]
    assert f"{listed[0]['reason']}; {listed[0]['fix']}" in bare("set", "max-frequency=1GHz").stderr
    assert "none of its controls" in bare("set", "preset=quiet").stderr
    assert bare("run", "--set", "turbo=off", "--", "touch", tmp_path / "ran").returncode == 125
    assert not (tmp_path / "ran").exists()


def test_what_get_saves_applies_without_change_and_brings_it_back(tune, box, tmp_path):
    box.write(box.policy(2, "scaling_max_freq"), 1234567)
    box.write(LIMIT, 4095875000)
    before = box.snapshot()
    saved = tmp_path / "saved.conf"
    tune("get", "-o", saved)
    result = tune("set", saved)
    assert (result.stderr, rows(result.stdout)[-1]) == ("", "Nothing had to change.")
    assert box.snapshot() == before
    tune("set", "frequency=2GHz", "turbo=off", "deepest-idle-state=C1", "power-limit.package.1=99W")
    tune("set", "--settings", saved)
    assert box.snapshot() == before


@pytest.mark.parametrize("name", ["intel-granite-rapids-2s", "amd-genoa-2s", "arm-four-core-types"])
def test_a_real_machine_s_saved_settings_fit_it(ergmeter, captures, tmp_path, name):
    # The first ten CPUs stand for the rest, whose 60,000 files are slow to unpack.
    others = ["--exclude=cpu[1-9][0-9]*", "--exclude=policy[1-9][0-9]*"]
    run("tar", "-xf", captures / f"sysfs/{name}/{name}.tar.gz", "-C", tmp_path, *others)
    env = {"ERGMETER_SYSROOT": tmp_path}
    saved = ergmeter("get", "-o", "-", env=env).stdout
    result = json.loads(ergmeter("set", "-n", "-", "--json", "-", input=saved, env=env).stdout)
    assert any(row["name"].startswith("max-frequency") for row in result["changes"])
    assert ([row for row in result["changes"] if row["differs"]], result["notes"]) == ([], [])


def test_saved_settings_apply_where_a_limit_is_locked(ergmeter, tmp_path, shim):
    box = Tunable(tmp_path, shim("simulated_kernel"))
    box.lock()
    saved = ergmeter("get", "-o", "-", env=box.env).stdout
    assert "Nothing had to change" in ergmeter("set", "-", input=saved, env=box.env).stdout
    assert "locked" in ergmeter("set", "power-limit=99W", env=box.env, check=False).stderr
    ergmeter("restore", env=box.env)


def test_set_shows_each_change_and_lasts_until_restore(tune, box):
    before = box.snapshot()
    words = [
        "max-frequency=1.6",
        "GHz",
        "turbo",
        "=",
        "off",
        "governor=powersave",
        "power-limit.package.0=120W",
    ]
    expected = [
        "max-frequency.cpu.0-3 3.6GHz -> 1.6GHz",
        "turbo on -> off",
        "governor.cpu.0-3 powersave already",
        "power-limit.package.0 150W -> 120W",
    ]
    assert rows(tune("set", "--dry-run", *words).stdout)[1:-1] == expected
    assert box.snapshot() == before
    assert not any((box.root / "run").iterdir())
    assert rows(tune("set", *words).stdout)[1:-1] == expected
    assert (box.each("scaling_max_freq"), box.read(LIMIT)) == (["1600000"] * 4, "120000000")
    tune("restore")
    assert box.snapshot() == before


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("max-frequncy=1GHz", "did you mean 'max-frequency'?"),
        ("epp=power", "did you mean 'energy-preference'?"),
        ("max-frequency=1600000", "ambiguous without a unit: did you mean 1600000kHz?"),
        ("max-frequency=9GHz", "3.6GHz"),
        ("max-frequency=", "has no value"),
        ("max-frequency.cpu0=1GHz", "max-frequency.cpu.0-3,8"),
        ("max-frequency.cpu.9=1GHz", "CPU 9"),
        ("swappiness.cpu.0=1", "write swappiness"),
        ("min-frequency=3GHz max-frequency=2GHz", "above"),
        ("threads=4", "use `ergmeter run --set"),
        ("msr.0x1a4=1", "--allow-msr"),
        ("preset=loud", "'quiet'"),
        ("missing.conf", "cannot read the settings file missing.conf"),
    ],
)
def test_one_mistake_stops_everything(refusal, setting, message):
    assert message in refusal("set", "turbo=off", setting)


def test_without_permission(ergmeter, as_user):
    box = Tunable(as_user["cwd"] / "root")
    (box.root / "run").chmod(0o777)
    (box.root / CPU / "intel_pstate/no_turbo").chmod(0o666)
    (box.root / LIMIT).chmod(0o444)
    before = box.snapshot()
    command = functools.partial(ergmeter, "set", "turbo=off", "power-limit=100W", env=box.env, **as_user)
    assert re.search(r"150W -> 100W\n.*would be refused.*sudo", command("--dry-run").stdout)
    result = command(check=False)
    assert (result.returncode, "sudo" in result.stderr, box.snapshot()) == (1, True, before)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.upper().replace("-FREQ", "_FREQ").replace(" = ", ":\t"),
        lambda text: "; remark\n" + text.replace(" = ", "  ").replace("\n", " \n  "),
        lambda text: re.sub(r"= ([\w.]+)\n", "= \u201c\\1\u201d\n", text).replace("2-3", "2, 3"),
    ],
)
def test_a_file_as_people_type_it(tune, retype):
    assert changes(tune, "-", input=retype(FIXTURE.read_text())) == {
        "max-frequency.cpu.0-1": ("3.6GHz", "2GHz"),
        "max-frequency.cpu.2-3": ("3.6GHz", "1.6GHz"),
        "energy-preference.cpu.0-3": ("balance_performance", "power"),
        "power-limit.package.0": ("150W", "120.5W"),
        "turbo": ("on", "off"),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n# two\r\nturbo = maybe\n", "f:3: turbo=maybe: 'maybe' is neither on nor off"),
        (b"turbo = off\ntrubo = on", "f:2: unknown setting 'trubo': did you mean 'turbo'?"),
        (b"", "the settings file f is empty"),
        (b"format = 2\n", "f:1: this version of ergmeter reads settings files of format 1"),
        (b"[cpu]\n", "f:1: the only kind of section is [region NAME]"),
        (b"[region a]\nturbo = off\n", "f:2: turbo=off: this is a setting for a region"),
        (b"[region a]\nthreads = 2\n", "f:2: threads is set once"),
        (b'{"cpu": {}}', "not JSON"),
        ("turbo = off".encode("utf-16"), "UTF-16"),
        pytest.param(b"turbo = off\n" * 10001, "f:10001: there are more than 10000 settings", id="many"),
        pytest.param(b"#" * 2**20 + b"\n", "larger than 1 MiB", id="large"),
    ],
)
def test_a_file_s_mistakes(refusal, tmp_path, content, message):
    (tmp_path / "f").write_bytes(content)
    assert message in refusal("set", "f", cwd=tmp_path)


def test_the_quiet_preset_takes_what_there_is(tune):
    assert changes(tune, "turbo=on", "preset=quiet") == {
        "governor.cpu.0-3": ("powersave", "performance"),
        "min-uncore-frequency.package.0-1": ("800MHz", "2.4GHz"),
        "deepest-idle-state.cpu.0-3": ("all", "C1"),
    }
    assert re.findall(r"skips ([\w-]+)=", tune("set", "preset=quiet").stdout) == [
        "transparent-huge-pages",
        "swappiness",
    ]
    assert re.search(r"yes +tuning +.*max-frequency", tune("doctor").stdout)


@pytest.mark.parametrize(("ending", "status"), [("true", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_run_under_settings(tune, box, tmp_path, ending, status):
    before = box.snapshot()
    options = ["--set", "turbo=on", "--settings", FIXTURE, "--set", "threads=3", "-o", tmp_path / "record"]
    script = f"cat {box.root / LIMIT}; echo $OMP_NUM_THREADS; {ending}"
    result = tune("run", *options, "--repeat-to-fit", "--", "sh", "-c", script, check=False)
    assert (result.returncode, result.stdout.split()[:2], box.snapshot()) == (
        status,
        ["120500000", "3"],
        before,
    )
    assert "power-limit.package.0=120.5W, turbo=on, threads=3\n" in result.stderr
    stored = json.loads(tune("report", tmp_path / "record", "--json", "-").stdout)["settings"]
    assert [row["value"] for row in stored] == ["2GHz", "1600 MHz", "power", "120.5W", "on", "3"]


def test_a_run_that_cannot_start_writes_nothing(tune, box, tmp_path):
    switch = box.root / CPU / "intel_pstate/no_turbo"
    os.utime(switch, (0, 0))
    (tmp_path / "earlier").write_text("kept")
    for words, status, message in [
        ("-e nonsense -- true", 125, "nonsense"),
        ("--set smt=off -e nonsense -- true", 125, "nonsense"),
        ("--set smt=on -m nonsense -- true", 125, "nonsense"),
        ("--json earlier --csv nowhere/x -- true", 125, "nowhere/x"),
        ("--json . -- true", 125, "Is a directory"),
        ("-o earlier/record -- true", 125, "earlier/record"),
        ("--set threads=2 -a", 125, "needs a command"),
        ("-- no-such-program", 127, "command not found"),
        ("-- ./earlier", 126, "Permission denied"),
    ]:
        result = tune("run", "--set", "turbo=off", *words.split(), check=False, cwd=tmp_path)
        assert (result.returncode, message in result.stderr, switch.stat().st_mtime) == (status, True, 0), (
            words
        )
    assert (tmp_path / "earlier").read_text() == "kept"
    tune("run", "--set", "turbo=off", "-o", "new", "--json", "new/summary", "--", "true", cwd=tmp_path)
    assert switch.stat().st_mtime > 0


def test_boost_shows_as_on_and_off(ergmeter, tmp_path):
    box = Tunable(tmp_path, steps=(800000, 2000000))
    tune = functools.partial(ergmeter, env=box.env)
    assert changes(tune, "turbo=off") == {"turbo": ("on", "off")}
    box.write(box.policy(0, "boost"), 0)
    assert changes(tune, "turbo=off") == {"turbo": ("mixed", "off")}


def test_the_quiet_preset_where_c1e_is_the_first_sleep(tune, box):
    for cpu in range(box.cpus):
        box.write(f"{CPU}/cpu{cpu}/cpuidle/state1/name", "C1E")
        box.write(f"{CPU}/cpu{cpu}/cpuidle/state2/name", "C3")
    assert changes(tune, "preset=quiet")["deepest-idle-state.cpu.0-3"] == ("all", "C1E")


def test_a_limit_s_switch_shows_as_its_value(tune):
    assert changes(tune, "power-limit.package.0=off", "dram-power-limit=10W") == {
        "power-limit.package.0": ("150W", "off"),
        "dram-power-limit.package.0-1": ("off", "10W"),
    }


def test_merged_runs_do_not_claim_one_run_s_settings(tune, tmp_path):
    tune("run", "--set", "turbo=off", "-o", tmp_path / "a", "--", "true")
    tune("run", "-o", tmp_path / "b", "--", "true")
    merged = json.loads(tune("report", tmp_path / "a", tmp_path / "b", "--json", "-").stdout)
    assert "settings" not in merged
    assert "the merged runs were made under different settings" in merged["warnings"]


@pytest.fixture
def calls(program, box):
    def call(script, **options):
        return run(program("tune_calls"), *script.split(), env=box.env, **options).stdout.splitlines()

    return call


@pytest.mark.parametrize(("first", "second", "between"), [("b", "a", "2GHz 800MHz"), ("a", "b", "3GHz 3GHz")])
def test_calls_nest_and_end_in_any_order(calls, first, second, between):
    look = "text max-frequency text min-frequency"
    script = (
        f"apply a max-frequency=2GHz apply b frequency=3GHz restore {first} {look} restore {second} {look}"
    )
    assert calls(script) == [*between.split(), "3.6GHz", "800MHz"]


def test_a_failed_call_and_a_child_leave_the_outer_settings(calls):
    script = f"file a {FIXTURE} apply b turbo=on,governor=none restore b child a text turbo"
    error, turbo, number, mixed = calls(f"{script} number max-frequency.cpu.3 number max-frequency restore a")
    assert (error.startswith("error: governor=none"), turbo, number) == (True, "off", "1600000000")
    assert "max-frequency.cpu.0 is 2GHz, and max-frequency.cpu.2 is 1.6GHz" in mixed


@pytest.mark.parametrize("ending", ["", "abort"])
def test_a_program_that_never_restores(calls, box, ending):
    before = box.snapshot()
    assert calls(f"apply a turbo=off text turbo {ending}", check=False) == ["off"]
    deadline = time.monotonic() + 20
    while box.snapshot() != before and time.monotonic() < deadline:
        time.sleep(0.02)
    assert box.snapshot() == before
