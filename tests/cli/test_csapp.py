"""Programs written for the CS:APP timers build against an installed prefix, and get true figures."""

import math
import platform
import statistics

import pytest

from support.csapp import check_counter, figures
from support.outside import WARNINGS, pkg_config
from support.tools import SOURCE, run

PROGRAMS = SOURCE / "tests/cli/csapp"
C89 = ["cc", "-std=c89"]
CPP = ["c++", "-std=c++98", "-xc++"]


@pytest.fixture
def built(prefix, tmp_path):
    def compile_(compiler, name, *options):
        static = ["--static"] * ("-static" in options)
        flags = pkg_config(prefix, "--cflags", "--libs", *static, package="ergmeter-csapp")
        run(*compiler, PROGRAMS / name, *WARNINGS, *options, *flags, "-o", tmp_path / "program")
        return tmp_path / "program"

    return compile_


@pytest.fixture
def timers(program):
    return lambda check: figures(run(program("csapp_timers"), check).stdout)


def variant(**macros):
    return [f"-DERGMETER_CSAPP_{name}={value}" for name, value in macros.items()]


@pytest.mark.parametrize("compiler", [C89, CPP], ids=["c89", "c++"])
@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (["-DRATE=mhz(1)"], 1),
        (
            ["-DRATE=mhz()", *variant(MHZ_ARGS=0, FCYC_ARG="long", FCYC2_RESULT="void"), "-DRETURNS_NOTHING"],
            0,
        ),
        (["-DRATE=mhz(1,100)", *variant(MHZ_ARGS=2, FCYC_ARG="int", CPE_INT=1)], 1),
    ],
    ids=["default", "book", "lab"],
)
def test_every_header_in_one_file(built, compiler, options, lines):
    assert run(built(compiler, "all_headers.c", *options)).stdout.count(" MHz\n") == lines


@pytest.mark.parametrize("options", [[], ["-static"], variant(NO_EXTRAS=1)], ids=["own", "static", "ours"])
def test_a_programs_own_names_and_headers(built, options):
    result = run(built(C89, "own_names.c", *options), check=False)
    assert result.returncode == 42
    assert "the C library's" in result.stderr


@pytest.mark.parametrize(("compiler", "options"), [(C89, []), (CPP, ["-DBLOCKED"])], ids=["plain", "blocked"])
def test_matrices(built, compiler, options):
    assert run(built(compiler, "matrices.c", *options), check=False).returncode == 0


def test_cmake_target(prefix, tmp_path):
    """A program called m must not hide the maths library."""
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(old C)
        find_package(ergmeter REQUIRED)
        add_executable(m {PROGRAMS}/matrices.c)
        target_link_libraries(m ergmeter::csapp)
    """)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/m", check=False).returncode == 0


def test_headers_reach_only_those_who_ask(prefix):
    asking = ["cc", "-E", "-", *pkg_config(prefix, "--cflags")]
    assert "fcyc.h" in run(*asking, input="#include <fcyc.h>\n", check=False).stderr


def test_counts_over_mhz_are_true_time_across_fork_and_threads(timers):
    check_counter(timers("counter"))


def test_every_function_timer_reads_a_known_time(timers):
    found = timers("functions")
    assert len(found) == 11
    assert found == pytest.approx(dict.fromkeys(found, 200e-6), rel=0.05)


@pytest.mark.skipif(
    platform.machine() != "x86_64", reason="the latency of a multiply differs among Arm cores"
)
def test_chains_take_their_latencies(timers, sanitizer):
    runs = [timers("chains") for _ in range(5)]
    typical = {name: statistics.median(found[name] for found in runs) for name in runs[0]}
    assert typical["add"] == pytest.approx(1, rel=0.1)
    assert typical["multiply"] == pytest.approx(3, rel=0.1)
    assert typical["thousand-multiplies"] == pytest.approx(3000, rel=0.2 if sanitizer else 0.1)


def test_compensation_takes_off_interrupts(timers, sanitizer):
    if sanitizer:
        pytest.skip("a sanitizer changes the length and the timing of a signal")
    assert 0.001 < timers("compensation")["taken-off"] < 0.04


def test_k_best_stops_repeats_and_gives_up(program):
    result = run(program("csapp_timers"), "sampling")
    found = figures(result.stdout)
    assert found.pop("calls-to-fill") > 500
    assert 1 <= round(found.pop("empty")) < 1000
    assert found == {
        "calls-to-agree": 3,
        "converged": 1,
        "has-converged": 3,
        "not-yet": 0,
        "calls-of-fsec": 3 * 8,
        "calls-to-give-up": 20,
        "unconverged": 1,
        "gave-up": -1,
        "ordered": 1,
        "calls-in-pairs": 2 * 256,
    }
    assert "1 of 6 measurements did not converge" in result.stderr


def test_clearing_reaches_the_real_caches(timers, sanitizer):
    if sanitizer:
        pytest.skip("a sanitizer's checks outweigh the misses")
    found = timers("caches")
    assert min(found["fcyc2-cold"], found["fcyc-cold"]) > 3 * max(1, found["small-sweep"])


def test_least_squares(timers):
    expected = {"slope": 1, "intercept": 2, "mean-error": (1 / 2 + 2 / 3 + 1 / 4) / 3, "max-error": 2 / 3}
    assert timers("lines") == pytest.approx(expected)


def test_table_of_points(program):
    counts, cycles, line, fit = (
        row.split("\t") for row in run(program("csapp_timers"), "table").stdout.splitlines()
    )
    assert counts == ["Cnt", "0", "5000", "7500", "10000"]
    assert (cycles[:2], line[0], fit[::2]) == (["Cycs.", ""], "Interp.", ["cpe", "ovhd", "avgerr", "maxerr"])
    assert float(fit[1]) == pytest.approx((float(cycles[4]) - float(cycles[2])) / 5000, abs=0.006)
    assert float(fit[1]) == pytest.approx((float(line[4]) - float(line[1])) / 10000, abs=0.006)


def test_mistakes_give_nan_and_their_cause(program):
    result = run(program("csapp_timers"), "mistakes")
    causes = ["K is 0", "epsilon is nan", "maxsamples is 0", "calls to time is 0", "maxcnt is 0"]
    causes += ["samples is 1", "bias is 1", "two or more different counts", "cache size is -1"]
    values = figures(result.stdout).values()
    for cause, line, value in zip(causes, result.stderr.splitlines(), values, strict=True):
        assert cause in line
        assert math.isnan(value)
