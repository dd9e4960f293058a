"""`run --repeat-to-fit` and libpfm4 on a real arm64 kernel, whose emulated PMU has 6 counters for events."""

import json

import pytest

from support.cross import cross_command
from support.summary import parse

LOOP = 8000000
MANY = [f"r{'0' * zeros}8:u" for zeros in range(8)]
RUN = "./ergmeter run --json -"
REPEAT = f"{RUN} --repeat-to-fit -e {','.join(MANY)}"
# Prints the number of the pass.
COUNT = "echo >>passes; wc -l <passes"

# The first and the last event would not be neighbours.
METRICS = f"""
metric ends "ratio" "two events" = {{{MANY[0]}}} / {{{MANY[-1]}}}
metric total "" "all events" = {" + ".join(f"{{{name}}}" for name in MANY)}
"""
WITH_METRICS = "--metrics-file own -m ends,total"
SCRIPTS = {
    "varying": f"exec ./counted_loop calls $({COUNT}) 1000",
    "failing": f"[ $({COUNT}) = 1 ] || exit 3",
    "interrupting": f"trap '' TERM; [ $({COUNT}) = 1 ] || {{ kill $PPID; sleep 0.1; }}",
    "noting": "{ cat; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; } | md5sum >>notes",
}
CASES = {
    "regions": f"{REPEAT} {WITH_METRICS} -e cpu-time -o record -- ./counted_loop calls 2 {LOOP}",
    "record": "./ergmeter report record --json -",
    "multiplexed": f"{RUN} -e {','.join(MANY)} {WITH_METRICS} -- ./counted_loop calls 2 {LOOP}",
    "fits twice": f"{RUN} --repeat-to-fit -e r8:u,r08:u -- ./counted_loop calls 1 {LOOP}",
    **{name: f"{REPEAT} -- sh {name} <cases" for name in SCRIPTS},
    "libpfm": f"{RUN} -e arm_ac57::INST_RETIRED:u -- ./counted_loop calls 1 {LOOP}",
}
COMPARE = "./ergmeter compare -w 0 -r 2 -e instructions:u --json - " + " ".join(
    f"'./counted_loop calls 0 {length}'" for length in (LOOP, 2 * LOOP)
)


@pytest.fixture(scope="module")
def results(arm64_guest, build, tmp_path_factory):
    lines = [f"rm -f passes; {case} | tr -d '\\n'; echo" for case in CASES.values()]
    script = "\n".join(["ulimit -Sn 500", *lines, COMPARE, "sh noting <cases; cat notes"])
    files = {"cases": script, "ergmeter": cross_command(build, tmp_path_factory.mktemp("arm64")), **SCRIPTS}
    files["own"] = METRICS
    env = {"GUEST_PACKAGES": "libjansson4 libpfm4", "GUEST_CPU": "cortex-a57"}
    result = arm64_guest("sh", "cases", files=files, env=env, check=True)
    lines = result.stdout.splitlines()
    assert all(lines), result.stderr
    compared, *notes = lines[len(CASES) :]
    summaries = dict(zip(CASES, map(parse, lines[: len(CASES)]), strict=True))
    return {**summaries, "compare": json.loads(compared), "notes": notes}


def assert_loops(summary, loops, names=MANY):
    """Starting the program and its regions takes up to a million instructions."""
    for name in names:
        assert summary.status(name) == "measured", summary["values"][name]
        assert 0 <= summary.value(name) - loops * LOOP < 1e6, name


@pytest.mark.parametrize("case", ["regions", "record"])
def test_every_counter_is_measured_and_nothing_is_multiplied(results, case):
    summary = results[case]
    assert (summary["passes"], summary["runs"], summary["complete"]) == (4, 1, True)
    assert summary.calls() == {"loop": 2}
    assert_loops(summary, 3)
    assert_loops(summary.region("loop"), 2)
    once = results["multiplexed"]
    assert once.status(MANY[0]) == "scaled"
    assert summary.value("cpu-time") < summary.value("wall-time") < 1.5 * once.value("wall-time")
    assert summary.region("loop").value("wall-time") < summary.value("wall-time")


@pytest.mark.parametrize("case", ["regions", "record"])
def test_a_formula_stays_in_one_pass_or_says_that_it_did_not(results, case):
    for summary in results[case], results[case].region("loop"):
        assert summary.status("ends") == "measured"
        assert summary.value("ends") == pytest.approx(1, abs=1e-5)
        assert summary.status("total") == "estimated"
        assert "different passes" in summary["values"]["total"]["reason"]


def test_a_formulas_ratio_is_exact_under_multiplexing(results):
    for summary in results["multiplexed"], results["multiplexed"].region("loop"):
        assert summary.status("ends") == "scaled"
        assert summary.value("ends") == pytest.approx(1, abs=1e-4)


def test_what_fits_twice_takes_one_pass(results):
    summary = results["fits twice"]
    assert summary["passes"] == 1
    assert_loops(summary, 2, MANY[:2])
    assert_loops(summary.region("loop"), 1, MANY[:2])


def test_a_region_that_varies_says_so(results):
    value = results["varying"].region("loop")["values"][MANY[0]]
    assert value["status"] == "estimated"
    assert "another number of calls" in value["reason"]


@pytest.mark.parametrize(
    ("case", "status", "word"), [("failing", 3, "failed"), ("interrupting", 0, "was interrupted")]
)
def test_a_pass_that_does_not_succeed_is_the_last(results, case, status, word):
    summary = results[case]
    assert (summary["exit_status"], summary["passes"]) == (status, 2)
    assert summary["warnings"] == [f"pass 2 of 2 {word}, so some counters are missing"]
    assert [summary.status(name) for name in MANY] == ["measured"] * 6 + ["unavailable"] * 2


def test_each_pass_gets_the_same_input_signals_and_limits(results):
    assert results["noting"]["passes"] == 2
    assert results["notes"] == [results["notes"][-1]] * 3


def test_a_name_of_libpfm4(results):
    summary = results["libpfm"]
    assert summary.value("arm_ac57::INST_RETIRED:u") > 2 * LOOP
    assert_loops(summary.region("loop"), 1, ["arm_ac57::INST_RETIRED:u"])


def test_compare_counts_each_run_s_instructions(results):
    short, long = (subject["values"]["instructions:u"] for subject in results["compare"]["subjects"])
    assert (long["min"] - short["max"], long["max"] - short["min"]) == pytest.approx((LOOP, LOOP), rel=0.005)
    assert long["ratio"]["value"] == pytest.approx(2, rel=0.05)
