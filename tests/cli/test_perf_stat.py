"""`report` on what perf stat printed, and `report -m` on records."""

import random
import re
import shutil
import subprocess

import pytest

from support.summary import parse, report

ZEN4 = ("--cpu", "AuthenticAMD-25-11")
PLAIN = """
 Performance counter stats for './solve -n 3':

          2,077.81 msec task-clock                #    0.998 CPUs utilized
     8,000,000,000      cycles                    #    4.602 GHz
    12,000,000,000      instructions              #    1.50  insn per cycle
                                                  #    0.10  stalled cycles per insn  (50.00%)
             1,234      branch-misses
     <not counted>      branches                                                      (0.00%)
   <not supported>      ref-cycles

       2.082670856 seconds time elapsed

       2.000000000 seconds user
       0.070000000 seconds sys
"""
CSV = """2077.81,msec,task-clock,2077810000,100.00,0.998,CPUs utilized
8000000000,,cycles,2077810000,100.00,4.602,GHz
12000000000,,instructions,1038905000,50.00,1.50,insn per cycle
,,,,,0.10,stalled cycles per insn
1234,,branch-misses,2077810000,100.00,,
<not counted>,,branches,0,0.00,,
<not supported>,,ref-cycles,0,100.00,,
2082670856,ns,duration_time,2082670856,100.00,,
"""
JSON = "".join(
    f'{{"counter-value" : "{count}", "unit" : "{unit}", "event" : "{event}", "event-runtime" : {time}, '
    f'"pcnt-running" : {share}, "metric-value" : 0.000000, "metric-unit" : ""}}\n'
    for count, unit, event, time, share, *_ in (line.split(",") for line in CSV.splitlines())
    if count
)


def in_locale(text, thousands, decimal):
    return re.sub(r"(?<=\d)[,.](?=\d)", lambda mark: thousands if mark[0] == "," else decimal, text)


def rows(*counts):
    return "".join(
        f"{count},,{event},1000,{share[0] if share else 100:.2f},,\n" for event, count, *share in counts
    )


@pytest.fixture
def read(ergmeter):
    return lambda text, *options: parse(ergmeter("report", "-", "--json", "-", *options, input=text).stdout)


@pytest.fixture
def refusal(ergmeter):
    def refuse(text, *options):
        done = ergmeter("report", "-", *options, input=text, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    return refuse


FORMS = {
    "plain": PLAIN,
    "C locale": in_locale(PLAIN, "", "."),
    "German": in_locale(PLAIN, ".", ","),
    "French": in_locale(PLAIN, "\u202f", ","),
    "French, pasted": in_locale(PLAIN, " ", ","),
    "Swiss": in_locale(PLAIN, "\u2019", "."),
    "Indian": PLAIN.replace("8,000,000,000", "8,00,00,00,000"),
    "mail": "On Monday you wrote:\n"
    + PLAIN.replace("\n", "\n> > ")
    + "\n3 things stand out\n2 files changed\n",
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "collapsed blanks": re.sub(" +", " ", PLAIN),
    "no heading": PLAIN.split(":", 1)[1],
    "program's output": "5  cycles\n7,,cycles\nsolved" + PLAIN + "9  cycles\n",
    "colours": PLAIN.replace("(50.00%)", "\033[31m(50.00%)\033[m"),
    "upper case": PLAIN.replace(" cycles", " CPU-CYCLES").replace("instructions", "cpu/INSTRUCTIONS/"),
    "noise": PLAIN.replace("(50.00%)", "( +-  0.42% )  (50.00%)").replace("856 s", "856 +- 0.001 s"),
    "old": PLAIN.replace("2,077.81 msec task-clock", "2077.810000 task-clock (msec)").replace(
        "(50.00%)", "[50.00%]"
    ),
    "csv": "# started on Mon Jan  5 10:00:00 2026\n\n" + CSV,
    "csv, decimal commas": CSV.replace(".", ","),
    "csv, decimal commas, noise": re.sub(r",(?=\d+,\d+\.00)", ",21.55%,", CSV).replace(".", ","),
    "csv, semicolons": CSV.replace(",", ";").replace(".", ","),
    **{f"csv, {mark!r}": CSV.replace(",", mark) for mark in ("\t", " ", ":", " | ")},
    "json": "the program's output\n" + JSON,
    "json, decimal commas": in_locale(JSON, "", ","),
    "json, left open": JSON.replace('"metric-value" : 0.000000, "metric-unit" : ""}', ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_values(read, form):
    summary = read(FORMS[form], *ZEN4)
    values = {name: (value["value"], value["status"]) for name, value in summary["values"].items()}
    assert values["wall-time"] == (2.082670856, "measured")
    assert values["task-clock"] == (2.07781, "measured")
    assert values["cycles"] == (8e9, "measured")
    assert values["instructions"] == (12e9, "scaled")
    assert values["branch-misses"] == (1234, "measured")
    assert values["ipc"] == (1.5, "scaled")
    assert values["branches"] == values["ref-cycles"] == (None, "unavailable")
    assert summary["warnings"] == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (PLAIN.replace("1,234 ", "1,2x4 "), 8),
        (CSV.replace("misses,2077810000,100.00", "misses,2077810000,1.00E+02"), 5),
        (CSV.replace("misses,2077810000", "misses,2,077,810,000"), 5),
        (JSON.replace("1234", "many"), 4),
    ],
    ids=range(4),
)
def test_a_damaged_row_is_named_and_left_out(read, text, line):
    summary = read(text, *ZEN4)
    assert "branch-misses" not in summary["values"]
    assert summary["warnings"] == [f"standard input: skipped 1 line unlike perf's, from line {line} on"]


def test_the_footer_and_heading(read):
    summary = read(PLAIN)
    assert [summary.value(name) for name in ("cpu-time", "user-time", "system-time")] == [2.07, 2, 0.07]
    assert summary["command"] == ["./solve", "-n", "3"]


def test_output_without_counts_says_so(read):
    text = "Performance counter stats for 'true':\n\n  insn per cycle\n\n  0.001003960 seconds time elapsed\n"
    assert "--metric-only" in read(text, *ZEN4)["warnings"][0]


def perf_stat(*options):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    command = ["perf", "stat", "-e", "task-clock,minor-faults,duration_time", *options, "sleep", "0.03"]
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"}, check=False)
    if done.returncode:
        pytest.skip(f"perf cannot count here: {done.stderr[:80]}")
    return done.stderr


@pytest.mark.parametrize("form", ["", "-x,", "-j"])
@pytest.mark.parametrize("options", ["", "-r 2", "-I 20", "-I 20 --summary", "-a -A", "-a --per-core -I 20"])
def test_the_real_perf(read, form, options):
    text = perf_stat(*form.split(), *options.split())
    lines = [line for line in text.splitlines() if "minor-faults" in line]
    pattern = r'(\d+)(?:\.0+", "unit" : "", "event" : "|,,| +)minor-faults'
    printed = [int(found[1]) for line in lines if (found := re.search(pattern, line))]
    summary = read(text, *ZEN4)
    assert summary.value("minor-faults") == (printed[-1] if "summary" in options else sum(printed)) > 0
    # perf sometimes leaves out the last, partial interval.
    assert (0.02 if "-I" in options else 0.03) <= summary.value("wall-time") < 10
    assert 0 < summary.value("task-clock") < 1000
    assert (summary["runs"], summary["warnings"]) == (1, [])


@pytest.mark.parametrize(
    "text",
    [
        "my prog-12,10,,cycles,5,100.00,,\n7z-13,20,,cycles,5,100.00,,\n",
        "Performance counter stats for process id '12':\n  my prog-12   10   cycles\n  7z-13   20   cycles\n",
        "S0,8,10,,cycles,5,100.00,,\nS1,8,20,,cycles,5,100.00,,\n",
        "S0-D0-L3-ID0   8    10    cycles\nS0-D0-L3-ID1   8    20    cycles\n",
        "1.000000000,10,,cycles,5,100.00\n2.000000000,<not counted>,,cycles,0,100.00\n"
        "3.000000000,20,,cycles,5,100.00",
    ],
)
def test_places_and_intervals_add_up(read, text):
    summary = read(text)
    assert (summary.value("cycles"), summary.status("cycles"), summary["runs"]) == (30, "measured", 1)


def test_an_interval_without_a_turn_is_not_passed_off_as_zero(read):
    assert (
        read("1.000000000,10,,cycles,5,100.00\n2.000000000,<not counted>,,cycles,0,0.00\n").status("cycles")
        == "estimated"
    )


def test_a_metric_takes_the_copy_in_its_own_group(read):
    text = rows(
        ("ex_ret_ops", 300, 40),
        ("ls_not_halted_cyc", 100, 40),
        ("de_no_dispatch_per_slot.backend_stalls", 300, 60),
        ("ls_not_halted_cyc", 200, 60),
    )
    summary = read(text, *ZEN4, "-m", "topdown")
    assert (summary.value("topdown.retiring"), summary.value("topdown.backend-bound")) == (0.5, 0.25)
    assert "de_src_op_disp.all" in summary["values"]["topdown.bad-speculation"]["reason"]


@pytest.mark.parametrize(
    "event",
    [
        "r100001ea0",
        "cpu/event=0x1a0,umask=0x1e/",
        "cpu/umask=30,event=0x1A0,period=9/",
        "cpu/config=0x100001ea0/",
    ],
)
def test_raw_events_are_known_by_their_encoding(read, event):
    assert (
        read(rows((event, 300), ("r76", 100)), *ZEN4, "-m", "topdown").value("topdown.backend-bound") == 0.5
    )


def test_modes_are_never_mixed(read):
    summary = read(rows(("cycles:u", 100), ("instructions:upp", 200), ("cycles:k", 7), ("cs:u", 0)))
    assert (summary.value("ipc"), summary.value("cycles:k")) == (2, 7)
    assert summary["values"]["ipc"]["reason"] == "user mode only"
    assert summary.status("context-switches") == "unavailable"
    assert read(rows(("cycles:u", 100), ("instructions", 200)), "-m", "ipc").status("ipc") == "unavailable"


def test_a_hybrids_kinds_of_core_add_up_unless_perf_scaled_them(read):
    counts = [("cpu_core/cycles/", 60), ("cycles [cpu_atom]", 40)]
    counts += [("cpu_core/instructions/", 150), ("cpu_atom/instructions/", 50)]
    options = ("--cpu", "GenuineIntel-6-97", "-m", "ipc")
    assert read(rows(*counts), *options).value("ipc") == 2
    assert read(rows(*[(*count, 50) for count in counts]), *options).status("ipc") == "unavailable"


def test_memory_controllers_add_up(read):
    text = "".join(f"1.50,MiB,uncore_imc_{box}/cas_count_read/,9,100.00,,\n" for box in (0, 1))
    assert read(text).value("uncore_imc/cas_count_read/") == 3 * 2**20


@pytest.mark.parametrize("text", [PLAIN, CSV, JSON])
def test_several_runs_are_added_or_chosen(read, refusal, text):
    both = text + text.replace("234", "000")
    summary = read(both)
    assert (summary["runs"], summary.value("branch-misses")) == (2, 2234)
    assert summary.value("wall-time") == pytest.approx(2 * 2.082670856)
    assert read(both, "--run", "2").value("branch-misses") == 1000
    assert "has 2 runs" in refusal(both, "--run", "3")


def test_a_users_own_metric(read, tmp_path):
    (tmp_path / "own").write_text('metric work "" "Twice the instructions" = 2 * {INST_RETIRED.ANY}\n')
    options = ("--cpu", "genuineintel-6-0x8f", "--metrics-file", tmp_path / "own", "-m", "work")
    assert read(PLAIN, *options).value("work") == 24e9


def test_the_cpu_is_never_guessed(read):
    without = read(PLAIN, "-m", "topdown,cpi")
    assert without.value("cpi") == pytest.approx(2 / 3)
    assert "--cpu" in without["values"]["topdown.retiring"]["fix"]
    assert "GenuineIntel-6-143 is unknown" in read(PLAIN, "--cpu", "GenuineIntel-6-143")["warnings"][0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PLAIN, ("--cpu", "zen4"), "VENDOR-FAMILY-MODEL"),
        (PLAIN, ("--cpu", "Arm-0x41-0xD49"), "revision"),
        (PLAIN, ("-m", "topdwn"), "did you mean 'topdown'"),
        (PLAIN.replace("2,077.81", "2.077"), (), "input:4: the count of task-clock is ambiguous"),
        (PLAIN + PLAIN.replace("ref-", "bus-"), (), "--run N"),
        ("1,,cycles,a,9,100.00,,\n1,,cycles,a/b,9,100.00,,\n", (), "cgroups a and a/b"),
        (rows(*((f"e{i}", 1) for i in range(4097))), (), "more than 4096 events"),
        ("hello\n", (), "no counts"),
    ],
    ids=range(8),
)
def test_refusals_name_the_cause(refusal, text, options, message):
    assert message in refusal(text, *options)


def test_seeded_damage_never_crashes(ergmeter, tmp_path):
    generator = random.Random(4)
    for _ in range(30):
        text = bytearray(generator.choice(list(FORMS.values())).encode())
        for _ in range(12):
            at = generator.randrange(len(text))
            text[at : at + generator.randrange(4)] = generator.choices(
                b"0,./:[-'\"\n \xa0#", k=generator.randrange(4)
            )
        (tmp_path / "file").write_bytes(text)
        done = ergmeter("report", *ZEN4, tmp_path / "file", "--json", "-", check=False, errors="replace")
        assert done.returncode == 1 or parse(done.stdout)["complete"]


def test_metrics_of_a_record_use_its_own_cpu(ergmeter, program, tmp_path):
    (tmp_path / "root/proc").mkdir(parents=True)
    (tmp_path / "root/proc/cpuinfo").write_text(
        "vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 17\nstepping : 1\n"
    )
    (tmp_path / "own").write_text(
        'cpu AuthenticAMD-25-11\nmetric busy "ratio" "Busy" = {cpu-time} / {wall-time}\n'
    )
    command = (program("script"), "+solve", "spin", "2", "-solve")
    ergmeter(
        "run",
        "-e",
        "cpu-time",
        "-o",
        tmp_path / "r",
        "--",
        *command,
        env={"ERGMETER_SYSROOT": tmp_path / "root"},
    )
    summary = report(ergmeter, tmp_path / "r", "-m", "busy,topdown", "--metrics-file", tmp_path / "own")
    for part in (summary, summary.region("solve")):
        assert part.value("busy") == pytest.approx(part.value("cpu-time") / part.value("wall-time"))
    assert summary["values"]["topdown.retiring"]["reason"] == "needs ex_ret_ops: not in the record"


def test_energy_of_several_packages_is_not_named_after_the_first(read):
    summary = read("".join(f"S{n},1,{n + 2}.00,Joules,power/energy-pkg/,1000,100.00,,\n" for n in range(2)))
    assert summary.value("energy.package") == summary.value("energy") == 5
    assert "energy.package.0" not in summary["values"]


@pytest.mark.parametrize(
    "cpuinfo, name",
    [
        ("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 143\nstepping : 8", "GenuineIntel-6-8F-8"),
        (
            "CPU implementer : 0x41\nCPU variant : 0x0\nCPU part : 0xd49\nCPU revision : 3",
            "Arm-0x41-0xD49-r0p3",
        ),
        # A small vendor number, and one of 64 bits that JSON's numbers cannot hold.
        (
            "hart : 0\nisa : rv64imafdc\nmvendorid : 0x31\nmarchid : 0x8000000000000007\nmimpid : 0x1",
            "RISCV-0x31-0x8000000000000007-0x1",
        ),
    ],
    ids=["x86", "Arm", "RISC-V"],
)
def test_a_record_names_its_cpu(ergmeter, tmp_path, cpuinfo, name):
    (tmp_path / "root/proc").mkdir(parents=True)
    (tmp_path / "root/proc/cpuinfo").write_text(f"processor : 0\n{cpuinfo}\n")
    (tmp_path / "own").write_text(f'cpu {name}\nmetric two "" "Two" = 2 * {{wall-time}} / {{wall-time}}\n')
    ergmeter("run", "-o", tmp_path / "r", "true", env={"ERGMETER_SYSROOT": tmp_path / "root"})
    assert f'"cpuid": "{name}"' in next((tmp_path / "r").glob("machine-*")).read_text()
    assert report(ergmeter, tmp_path / "r", "-m", "two", "--metrics-file", tmp_path / "own").value("two") == 2


FP = "fp_arith_inst_retired"


@pytest.mark.parametrize(
    "cpu, wide, operations",
    [
        ("6-8F", {f"{FP}.4_flops": 100, f"{FP}.8_flops": 1000, f"{FP}.512b_packed_single": 10000}, 168421),
        ("6-9E", {f"{FP}.4_flops": 100, f"{FP}.256b_packed_single": 1000}, 8421),
        ("6-9E", {f"cpu/{FP}.128b_packed_single,umask=0x18/": 100, f"{FP}.256b_packed_single": 1000}, 8421),
    ],
)
def test_flops_from_the_combined_events_of_perfs_metrics(read, cpu, wide, operations):
    counts = {f"{FP}.scalar": 1, f"{FP}.128b_packed_double": 10} | wide
    text = rows(*counts.items()) + "2000000000,ns,duration_time,1000,100.00,,\n"
    summary = read(text, "--cpu", f"GenuineIntel-{cpu}", "-m", "flops")
    assert (summary.value("flop-rate"), summary.value("flop-rate.scalar")) == (operations / 2, 0.5)
    assert summary.status("flop-rate.double") == "unavailable"


@pytest.mark.parametrize("good, damaged", [(": 100.00,", ": 1.0E+02,"), ('"2077.81"', '"20 77.81"')])
def test_a_damaged_number_is_not_read_in_part_and_csv_does_not_hide_that(ergmeter, good, damaged):
    done = ergmeter("report", *ZEN4, "-", "--csv", "-", input=JSON.replace(good, damaged, 1))
    assert ",cycles,8000000000," in done.stdout and "task-clock" not in done.stdout
    assert "skipped 1 line" in done.stderr
