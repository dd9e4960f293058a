"""Intel's tables on random counts, against the formulas that Intel and Linux publish."""

import csv
import functools
import random
import re

import pytest

from support.summary import measure, report

MODELS = {
    "Sandy Bridge": "2A",
    "Sandy Bridge-EP": "2D",
    "Ivy Bridge": "3A",
    "Ivy Bridge-EP": "3E",
    "Haswell": "3C",
    "Haswell-EP": "3F",
    "Broadwell": "3D",
    "Broadwell-EP": "4F",
    "Skylake": "5E",
    "Skylake-SP": "55-4",
    "Cascade Lake": "55-7",
    "Ice Lake": "7E",
    "Ice Lake-SP": "6A",
    "Sapphire Rapids": "8F",
    "Emerald Rapids": "CF",
    "Granite Rapids": "AD",
    "Alder Lake P-core": "97",
    "Alder Lake E-core": "97",
    "Meteor Lake P-core": "AA",
    "Meteor Lake E-core": "AA",
}
KINDS = {"P-core": ("cpu_core", ".p-core"), "E-core": ("cpu_atom", ".e-core")}
LEVEL_1 = ["retiring", "frontend-bound", "bad-speculation", "backend-bound"]
SPLITS = {
    "retiring": ["light-operations", "heavy-operations"],
    "frontend-bound": ["fetch-latency", "fetch-bandwidth"],
    "bad-speculation": ["branch-mispredicts", "machine-clears"],
    "backend-bound": ["memory-bound", "core-bound"],
}
PERF_METRICS = {
    "RETIRING": "retiring",
    "BAD_SPECULATION": "bad-spec",
    "FRONTEND_BOUND": "fe-bound",
    "BACKEND_BOUND": "be-bound",
    "HEAVY_OPERATIONS": "heavy-ops",
    "BRANCH_MISPREDICTS": "br-mispredict",
    "FETCH_LATENCY": "fetch-lat",
    "MEMORY_BOUND": "mem-bound",
}
TASK_ONLY = {"CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", "CPU_CLK_UNHALTED.REF_XCLK", "INT_MISC.RECOVERY_CYCLES"}
WHOLE_CORE_ONLY = {"CPU_CLK_UNHALTED.THREAD_ANY", "INT_MISC.RECOVERY_CYCLES_ANY"}
CYCLES = 10**9

# Counts for each cycle, within which no share of a core that is not shared is negative. Others are smaller.
RANGES = {
    "INST_RETIRED.ANY": (1.5, 2.1),
    "UOPS_RETIRED.RETIRE_SLOTS": (2.1, 2.3),
    "UOPS_ISSUED.ANY": (2.3, 2.5),
    "IDQ_UOPS_NOT_DELIVERED.CORE": (0.65, 0.8),
    "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": (0.05, 0.15),
    "CYCLE_ACTIVITY.(STALLS_TOTAL|CYCLES_NO_.*)": (0.3, 0.4),
    "UOPS_(EXECUTED|DISPATCHED).*(GE_1_UOP_EXEC|cmask=1)": (0.5, 0.6),
    "UOPS_DECODED.DEC0": (0.1, 0.2),
    "IDQ.MITE_UOPS|UOPS_RETIRED.SLOTS": (1, 2),
    "topdown-(retiring|bad-spec|fe-bound|be-bound)": (1, 1.5),
    "TOPDOWN.SLOTS": (4.9, 5.1),
    "topdown-(fetch-lat|br-mispredict|mem-bound|heavy-ops)": (0.2, 0.6),
    r"TOPDOWN_\w+.ALL(_P)?": (1, 1.5),
}


class Counts(dict):
    """Makes up each count when it is first asked for. A shared core has two threads that do the same."""

    def __init__(self, seed, shared=False):
        self.random = random.Random(seed)
        self.shared = shared

    def __missing__(self, event):
        self[event] = round(self.make_up(event))
        return self[event]

    def make_up(self, event):
        if re.fullmatch(r"CPU_CLK_UNHALTED\.(THREAD|THREAD_ANY|CORE)", event):
            return CYCLES * (1 + self.shared)
        if event == "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE":
            return 0 if self.shared else self["CPU_CLK_UNHALTED.REF_XCLK"]
        if event == "INT_MISC.RECOVERY_CYCLES_ANY":
            return self["INT_MISC.RECOVERY_CYCLES"] * (1 + self.shared)
        limits = next(
            (limits for pattern, limits in RANGES.items() if re.fullmatch(pattern, event)), (0.01, 0.1)
        )
        return CYCLES * self.random.uniform(*limits)


def event_as_perf_prints(word):
    word = re.sub(r"^\w+@|@$|\\|:perf_metrics", "", word)
    if word.startswith("PERF_METRICS."):
        return "topdown-" + PERF_METRICS[word.split(".")[1]]
    return re.sub(r":c(\d)", r",cmask=\1", word)


def evaluate(formulas, metric, counts):
    """Both sources write conditions as Python does. Every event is looked up, whichever branch it is in."""

    def substitute(match):
        word = match[0]
        if word in ("min", "max", "if", "else"):
            return word
        if word in formulas:
            return f"({evaluate(formulas, word, counts)})"
        constants = {"HYPERTHREADING_ON": counts.shared, "#SMT_on": counts.shared, "#core_wide": 1}
        return str(constants[word] if word in constants else counts[event_as_perf_prints(word)])

    arithmetic = re.sub(r"\w+@[^@]+@|[#A-Za-z][\w.:]*", substitute, formulas[metric])
    return eval(arithmetic, {"__builtins__": {"min": min, "max": max}})


@pytest.fixture(scope="module")
def vendor_shares(captures):
    with open(captures / "events/tables/topdown-formulas.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    def shares(cpu, counts):
        own = [row for row in rows if row["microarchitecture"] == cpu]
        formulas = {row["metric"]: row["formula"] for row in own}
        return {
            row["metric"].lower().removeprefix("tma_").replace("_", "-").replace("ifetch", "fetch"): (
                evaluate(formulas, row["metric"], counts) / (100 if row["unit"] == "percent" else 1)
            )
            for row in own
            if row["unit"]
        }

    return shares


def on_pmu(pmu, counts):
    return {
        f"{pmu}/{event}/" if pmu != "cpu" or "," in event else event: count for event, count in counts.items()
    }


@pytest.fixture
def analyse(ergmeter, tmp_path):
    """The metrics that have a value, given counts that took two seconds."""

    def values(model, metrics, counts):
        path = tmp_path / "perf-stat.txt"
        rows = "".join(f"  {count}  {event}\n" for event, count in counts.items())
        path.write_text(
            f" Performance counter stats for 'x':\n\n{rows}\n  2.000000000 seconds time elapsed\n"
        )
        summary = report(ergmeter, "--cpu", f"GenuineIntel-6-{model}", "-m", metrics, path)
        return {
            name: value["value"]
            for name, value in summary["values"].items()
            if value.get("value") is not None
        }

    return values


@pytest.mark.parametrize("cpu", MODELS)
def test_topdown_equals_the_published_formulas(analyse, vendor_shares, cpu):
    pmu, suffix = KINDS.get(cpu.split()[-1], ("cpu", ""))
    # A core to itself; a shared core as a task counts it; a shared core as perf counts all of it.
    for seed, (shared, left_out) in enumerate(
        2 * [(False, WHOLE_CORE_ONLY), (True, WHOLE_CORE_ONLY), (True, TASK_ONLY)]
    ):
        counts = Counts(f"{cpu} {seed}", shared)
        expected = vendor_shares(cpu, counts)
        events = set(counts) | (TASK_ONLY if counts.keys() & WHOLE_CORE_ONLY else set())
        values = analyse(
            MODELS[cpu], "topdown", on_pmu(pmu, {event: counts[event] for event in sorted(events - left_out)})
        )
        shares = {name: values.get(f"topdown.{name}{suffix}") for name in expected}
        assert len(expected) == (10 if pmu == "cpu_atom" else 12)
        assert shares == pytest.approx(expected, abs=1e-6)
        if pmu != "cpu_atom":  # its shares have an event each, which random counts do not tie together
            assert sum(shares[name] for name in LEVEL_1) == pytest.approx(1)
            for parent, parts in SPLITS.items():
                assert sum(shares[part] for part in parts) == pytest.approx(shares[parent])


def test_a_task_has_the_whole_core_only_while_its_sibling_sleeps(analyse):
    counts = {
        "cycles": 1000,
        "CPU_CLK_UNHALTED.REF_XCLK": 100,
        "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE": 25,
        "CPU_CLK_UNHALTED.THREAD_ANY": 9999,
        "UOPS_RETIRED.RETIRE_SLOTS": 1000,
    }
    assert analyse("5E", "topdown.retiring", counts)["topdown.retiring"] == pytest.approx(
        1000 / (4 * 250 + 2 * 750)
    )


def big_core(*slots):
    names = [f"topdown-{name}" for name in ("retiring", "fe-bound", "bad-spec", "be-bound", "mem-bound")]
    return on_pmu("cpu_core", {"slots": sum(slots[:4]), **dict(zip(names, slots, strict=True))})


def small_core(pmu, width, *slots):
    names = [f"TOPDOWN_{name}.ALL" for name in ("RETIRING", "FE_BOUND", "BAD_SPECULATION", "BE_BOUND")]
    return on_pmu(pmu, {"cycles": sum(slots) // width, **dict(zip(names, slots, strict=True))})


def level_1(values):
    return [values[f"topdown.{name}"] for name in LEVEL_1]


@pytest.mark.parametrize(("model", "width"), [("97", 5), ("AA", 6), ("BD", 8), ("C6", 8)])
def test_a_hybrid_weighs_its_kinds_of_core_by_their_slots(analyse, model, width):
    shares = functools.partial(analyse, model, "topdown")
    big, small = big_core(100, 200, 300, 200, 160), small_core("cpu_atom", width, 600, 300, 100, 200)

    both = shares(big | small)
    assert level_1(both) == pytest.approx([0.35, 0.25, 0.2, 0.2])
    assert "topdown.memory-bound" not in both

    only_big = shares(big | dict.fromkeys(small, 0))
    assert level_1(only_big) == pytest.approx([0.125, 0.25, 0.375, 0.25])
    assert only_big["topdown.memory-bound"] == pytest.approx(0.2)

    assert level_1(shares(dict.fromkeys(big, 0) | small)) == pytest.approx([1 / 2, 1 / 4, 1 / 12, 1 / 6])


def test_arrow_lake_h_weighs_in_its_third_kind_of_core(analyse):
    counts = (
        big_core(400, 0, 0, 0, 0)
        | small_core("cpu_atom", 8, 0, 1000, 0, 0)
        | small_core("cpu_lowpower", 6, 0, 0, 0, 600)
    )
    assert level_1(analyse("C5", "topdown1", counts)) == pytest.approx([0.2, 0.5, 0, 0.3])


def arithmetic(widest):
    """{event: (its count, its bits, an element's bits)}, with counts whose digits show each one's weight."""
    events = {}
    for precision, element in (("SINGLE", 32), ("DOUBLE", 64)):
        for bits in (element, *(bits for bits in (128, 256, 512) if bits <= widest)):
            shape = "SCALAR" if bits == element else f"{bits}B_PACKED"
            events[f"FP_ARITH_INST_RETIRED.{shape}_{precision}"] = (17 ** len(events), bits, element)
    return events


@pytest.mark.parametrize(
    ("model", "widest"), [("3D", 256), ("5E", 256), ("55", 512), ("8C", 512), ("AD", 512)]
)
def test_operations_and_bytes_follow_the_width_of_the_instructions(analyse, model, widest):
    events = arithmetic(widest)
    family = "MEM_UOPS_RETIRED" if model == "3D" else "MEM_INST_RETIRED"
    accesses = {f"{family}.ALL_LOADS": 700, f"{family}.ALL_STORES": 300}
    values = analyse(model, "flops,memory", accesses | {name: event[0] for name, event in events.items()})

    def rate(wanted):
        return (
            sum(count * bits // element for count, bits, element in events.values() if wanted(bits, element))
            / 2
        )

    expected = {
        "flop-rate": rate(lambda bits, element: True),
        "flop-rate.single": rate(lambda bits, element: element == 32),
        "flop-rate.double": rate(lambda bits, element: element == 64),
        "flop-rate.scalar": rate(lambda bits, element: bits == element),
        **{
            f"flop-rate.{w}": rate(lambda bits, element, w=w: bits == w)
            for w in (128, 256, 512)
            if w <= widest
        },
    }
    assert {name: value for name, value in values.items() if name.startswith("flop-rate")} == pytest.approx(
        expected, rel=1e-12
    )
    mean_bytes = sum(count * bits / 8 for count, bits, _ in events.values()) / sum(
        count for count, *_ in events.values()
    )
    assert values["load-store-bytes"] == pytest.approx(1000 * mean_bytes)


def test_alder_lake_has_no_total_of_operations_once_an_e_core_has_run(analyse):
    counts = on_pmu("cpu_core", dict.fromkeys(arithmetic(256), 1))
    assert analyse("97", "flops", counts | {"cpu_atom/cycles/": 0})["fp-operations"] == 20
    mixed = analyse("97", "flops", counts | {"cpu_atom/cycles/": 1})
    assert mixed["fp-operations.p-core"] == 20
    assert "fp-operations" not in mixed


@pytest.mark.parametrize(
    ("model", "counts"),
    [
        ("55", {"UNC_M_CAS_COUNT.RD": 3 << 14, "UNC_M_CAS_COUNT.WR": 1 << 14}),
        ("8F", {"uncore_imc/cas_count_read/": "3.00 MiB", "uncore_imc/cas_count_write/": "1.00 MiB"}),
        (
            "AD",
            {
                f"UNC_M_CAS_COUNT_SCH{half}.{way}": n << 13
                for half in "01"
                for way, n in (("RD", 3), ("WR", 1))
            },
        ),
        ("5E", {"uncore_imc/data_reads/": "3.00 MiB", "uncore_imc/data_writes/": "1.00 MiB"}),
        (
            "8C",
            {
                "uncore_imc_free_running/data_read/": "3.00 MiB",
                "uncore_imc_free_running/data_write/": "1.00 MiB",
            },
        ),
    ],
)
def test_dram_bandwidth_is_in_bytes_whatever_the_controller_counts(analyse, model, counts):
    values = analyse(model, "memory", counts)
    assert (values["dram-bandwidth"], values["dram-bandwidth.write"]) == pytest.approx((2 << 20, 1 << 19))


def test_an_alder_lake_without_e_cores_has_no_slots_on_them(ergmeter, tmp_path):
    pmu = "sys/bus/event_source/devices/cpu_core"
    files = {
        "proc/cpuinfo": "processor : 0\nvendor_id : GenuineIntel\ncpu family : 6\nmodel : 151\nstepping : 5",
        f"{pmu}/type": "4",
        f"{pmu}/cpus": "0-11",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    channels = ["topdown.small-slots", "PAPI_L2_TCM.e-core"]
    summary = measure(ergmeter, "-e", ",".join(channels), "--", "true", env={"ERGMETER_SYSROOT": tmp_path})
    assert [summary.value(channel) for channel in channels] == [0, 0]
