"""Metrics from counts taken on real CPUs, against what perf and LIKWID printed beside them."""

import csv
import re

import pytest

from support.summary import report

CPUS = {
    "perf-cascade-lake": "GenuineIntel-6-55-7",
    "perf-ice-lake-class": "GenuineIntel-6-7E",
    "perf-sapphire-rapids-class": "GenuineIntel-6-8F",
    "perf-alder-lake": "GenuineIntel-6-97",
    "perf-neoverse-n2": "0x00000000410fd490",
    "perf-zen4": "AuthenticAMD-25-11",
}


def our_name(metric):
    kind, plain = re.fullmatch(r"(?:([pe])_)?(.*)", metric).groups()
    return "topdown." + plain.replace("_", "-") + (f".{kind}-core" if kind else "")


@pytest.mark.parametrize("machine", CPUS)
def test_top_down_shares_are_those_that_perf_printed(ergmeter, captures, machine):
    with (captures / "outputs/expected-topdown.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert {row["file"].split("/")[0] for row in rows} == set(CPUS)
    for file in {row["file"] for row in rows if row["file"].startswith(machine)}:
        summary = report(ergmeter, "--cpu", CPUS[machine], "-m", "topdown", captures / "outputs" / file)
        assert summary["warnings"] == []
        # Cascade Lake's events took turns one by one, so its copies belong to no group.
        tolerance = 0.1 if machine == "perf-cascade-lake" else 0.001
        for row in (row for row in rows if row["file"] == file):
            percent = 100 * summary.value(our_name(row["metric"]))
            assert percent == pytest.approx(float(row["printed_percent"]), abs=0.5), row
            assert percent == pytest.approx(float(row["recomputed_percent"]), abs=tolerance), row


def test_energy_and_memory_traffic(ergmeter, captures):
    file = captures / "outputs/perf-haswell-rapl/perf-stat.txt"
    summary = report(ergmeter, "--cpu", "GenuineIntel-6-3C", "-m", "energy,memory", file)
    assert summary["values"]["energy"]["parts"] == ["energy.package", "energy.dram"]
    assert summary.value("energy") == pytest.approx(232.41 + 25.57)
    assert summary.value("energy.core") == pytest.approx(154.16)
    assert summary.value("power") == pytest.approx(257.98 / 10.38265788)
    assert summary.value("dram-bandwidth") == pytest.approx((76993.25 + 30874.19) * 2**20 / 10.38265788)


@pytest.mark.parametrize(
    ("folder", "cpu", "events", "metric", "printed"),
    [
        (
            "likwid-cascade-lake-flops",
            "GenuineIntel-6-55-7",
            {
                f"FP_ARITH_INST_RETIRED_{width}_SINGLE": f"FP_ARITH_INST_RETIRED.{width}_SINGLE"
                for width in ("SCALAR", "128B_PACKED", "256B_PACKED", "512B_PACKED")
            },
            "flop-rate.single",
            "SP [MFLOP/s]",
        ),
        (
            "likwid-zen3-flops",
            "AuthenticAMD-25-1",
            {"RETIRED_SSE_AVX_FLOPS_ALL": "fp_ret_sse_avx_ops.all"},
            "flop-rate",
            "DP [MFLOP/s]",
        ),
    ],
)
def test_likwids_counts_give_its_flop_rates(
    ergmeter, captures, tmp_path, folder, cpu, events, metric, printed
):
    cells = {}
    for line in (captures / "outputs" / folder / "likwid.txt").read_text().splitlines():
        if line.startswith("|"):
            row = [cell.strip() for cell in line.strip("|").split("|")]
            cells.setdefault(row[0], row[-1])
    nanoseconds = round(float(cells["RDTSC Runtime [s]"]) * 1e9)
    lines = [f"{cells[theirs]},,{perfs},{nanoseconds},100.00,," for theirs, perfs in events.items()]
    (tmp_path / "counts").write_text(
        "\n".join([*lines, f"{nanoseconds},ns,duration_time,{nanoseconds},100.00,,"])
    )
    summary = report(ergmeter, "--cpu", cpu, "-m", "flops", tmp_path / "counts")
    assert summary.value(metric) == pytest.approx(float(cells[printed]) * 1e6, rel=1e-4)
