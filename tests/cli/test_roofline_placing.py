"""Records with known work, on roofs with round numbers."""

import csv
import json

import pytest

G = 1e9
WORKING_SETS = {"L1": 16e3, "L2": 256e3, "L3": 4e6, "DRAM": 512e6}


def measurement(threads, peak, bandwidths):
    def peaks(flops):
        return {"peak_flops": flops * G, "peak_flops_single": 2 * flops * G}

    rates = dict(zip(["L1", "L2", "L3", "DRAM"], bandwidths))
    return {
        "threads": threads,
        **peaks(peak),
        "kernels": [{"name": "scalar", **peaks(peak / 8)}, {"name": "AVX2", **peaks(peak)}],
        "bandwidth": {level: rate and rate * G for level, rate in rates.items()},
        "levels": {
            level: {"working_set": threads * WORKING_SETS[level]} if rate else {"reason": "missing"}
            for level, rate in rates.items()
        },
    }


def write_roofs(path, *measurements):
    path.write_text(json.dumps({"format": 1, "machine": {"cpus": 8}, "measurements": measurements}))
    return path


def write_record(folder, threads, totals):
    """Each thread is a list of regions. A region lasts a second unless it says otherwise."""

    def write(kind, names, lines):
        header = {"type": "header", "format": 1, "file": kind, "run": "1", "writer": "1"}
        facts = {
            "type": "channel",
            "unit": "",
            "kind": "counter",
            "scope": "thread",
            "status": "measured",
            "in_regions": True,
        }
        lines = [
            header,
            *({**facts, "name": name} for name in names),
            *lines,
            {"type": "end", "complete": True},
        ]
        (folder / f"{kind}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    folder.mkdir(exist_ok=True)
    lines = []
    for regions in threads:
        lines.append({"type": "thread"})
        lines += [
            {"type": "region", "id": i, "name": "r", "calls": 1, "time_ns": G, **one}
            for i, one in enumerate(regions)
        ]
    write("regions", ["wall-time", *threads[0][0].get("tallies", {})], lines)
    write("totals", totals, [{"type": "totals", "tallies": totals}])
    return folder


@pytest.fixture
def roofs(tmp_path):
    one, eight = measurement(1, 64, [200, 100, 50, 10]), measurement(8, 512, [1600, 800, 200, 30])
    return write_roofs(tmp_path / "roofs.json", one, eight)


@pytest.fixture
def place(ergmeter, roofs, tmp_path):
    def placed(threads, *args, totals=None):
        record = write_record(tmp_path / "record", threads, {"wall-time": 1, "cpu-time": 1, **(totals or {})})
        return json.loads(ergmeter("roofline", record, "--roofs", roofs, "--json", "-", *args).stdout)[
            "placements"
        ]

    return placed


def work(flops, read, written=0, **more):
    return {"operations": flops * G, "bytes-read": read * G, "bytes-written": written * G, **more}


def verdict(placement):
    return placement["bound"], placement["roof"], pytest.approx(placement["share"])


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        (work(1, 6, 3), ("memory", "DRAM", 0.9)),
        (work(1, 8, 4), ("memory", "DRAM", 1.2)),
        (work(5, 40), ("memory", "L3", 0.8)),
        (work(10, 80), ("memory", "L2", 0.8)),
        (work(0, 180), ("memory", "L1", 0.9)),
        (work(56, 98), ("compute", "peak", 0.875)),
        (work(6.4, 0.01), ("compute", "peak", 0.1)),
        (work(0.64, 0.01), ("latency", "peak", 0.01)),
        (work(0, 0.1), ("latency", "DRAM", 0.01)),
        (work(0, 0.1, tallies={"cpu-time": 0.1}), ("waiting", "DRAM", 0.01)),
        (work(0, 9, tallies={"cpu-time": 0.05}), ("waiting", "L1", 0.045)),
        (work(0, 12, tallies={"cpu-time": 0.6}), ("memory", "L3", 0.24)),
        (work(32, 11, tallies={"cpu-time": 0.6}), ("compute", "peak", 0.5)),
        (work(0, 9, tallies={"cpu-time": 0}), ("memory", "DRAM", 0.9)),  # another thread did it
        (work(16, 0), (None, "peak", 0.25)),
        (work(56, 0), ("compute", "peak", 0.875)),
        (work(96, 1), (None, "peak", 1.5)),
        (work(56, 400), (None, "L1", 2)),
    ],
)
def test_the_roof_that_binds(place, region, expected):
    assert verdict(place([[region]])[1]) == expected


@pytest.mark.parametrize(
    ("memory", "expected"), [(2e6, ("latency", "L3", 0.18)), (1e9, ("memory", "DRAM", 0.9))]
)
def test_a_program_that_fits_in_a_cache_is_not_bound_by_dram(place, memory, expected):
    placement = place([[work(1, 9)]], totals={"max-rss": memory})[1]
    assert verdict(placement) == expected
    assert ("nearer cache" in placement["note"]) == (expected[0] == "memory")


def test_single_precision(place):
    assert verdict(place([[work(96, 1)]], "--precision", "single")[1]) == ("compute", "peak", 0.75)


def test_counters_go_before_declared_work(place):
    counts = {"fp-operations": 64 * G, "fp-operations.single": 32 * G, "load-store-bytes": 16 * G}
    for placement in place([[work(1, 1, tallies=counts)]], totals=counts):
        assert (placement["work"], placement["intensity"]) == ("counters", 4)
        assert verdict(placement) == ("compute", "peak", 0.75)


def test_threads_that_each_open_the_region(place):
    command, region = place([[work(0, 3)]] * 8, totals={"cpu-time": 8})
    assert verdict(command) == verdict(region) == ("memory", "DRAM", 0.8)
    assert (region["threads"], region["seconds"], region["status"]) == (8, 1, "measured")
    two, four = (place([[work(0, 6)]] * count, totals={"cpu-time": count})[1] for count in (2, 4))
    assert (two["share"], four["share"], four["status"]) == (0.6, 0.8, "estimated")
    assert verdict(place([[work(0, 3)]] * 8, "--threads", 1)[1]) == ("memory", "DRAM", 0.3)


def test_threads_that_took_turns_or_outnumber_the_cpus(place):
    turns = place([[work(0, 1, time_ns=G / 8)]] * 8)[1]
    assert (verdict(turns), turns["threads"], turns["status"]) == (("memory", "DRAM", 0.8), 1, "estimated")
    crowd = place([[work(0, 1.5)]] * 16, totals={"cpu-time": 8})[1]
    assert (verdict(crowd), crowd["threads"]) == (("memory", "DRAM", 0.8), 8)


def test_runs_that_follow_each_other_in_one_record(ergmeter, script, roofs, tmp_path):
    worker = "thread [ +a work 1 1 0 sleep 100 -a ]"
    for _ in range(2):
        ergmeter("run", "-o", tmp_path / "record", "--", *script(f"{worker} {worker} join"))
    done = ergmeter("roofline", tmp_path / "record", "--roofs", roofs, "--json", "-")
    assert json.loads(done.stdout)["placements"][1]["threads"] <= 2


def test_a_region_that_hands_its_work_to_other_threads(place):
    region = place([[work(448, 1, tallies={"cpu-time": 0})]], totals={"cpu-time": 7.9})[1]
    assert (verdict(region), region["threads"], region["status"]) == (
        ("compute", "peak", 0.875),
        8,
        "estimated",
    )


def test_time_without_declared_work_gets_no_verdict(place):
    command, outer, inner, idle = place([[{}, work(0, 0.9, parent=0, time_ns=G / 10), {"name": "idle"}]])
    assert [one["bound"] for one in (command, outer, inner)] == [None, None, "memory"]
    assert (outer["status"], idle["status"], idle["share"]) == ("estimated", "unavailable", None)
    assert "erg_work" in idle["reason"]


def test_missing_levels(place, roofs):
    write_roofs(roofs, measurement(1, 64, [200, 100, None, 10]))
    assert verdict(place([[work(1, 40)]])[1]) == ("memory", "L2", 0.4)
    write_roofs(roofs, measurement(1, 64, [200, 100, 50, None]))
    assert verdict(place([[work(1, 5)]])[1]) == (None, "L3", 0.1)


def test_text_and_csv(ergmeter, roofs, tmp_path):
    record = write_record(tmp_path / "record", [[work(8, 8, name="=a,\033b")]], {"wall-time": 1})
    text = ergmeter("roofline", record, "--roofs", roofs, "--csv", tmp_path / "out.csv").stdout
    row = list(csv.DictReader((tmp_path / "out.csv").open()))[1]
    assert (row["region"], row["roof"], row["share"], row["bound"]) == ("'=a,\\x1bb", "DRAM", "0.8", "memory")
    assert "\033" not in text and "80.0%  DRAM  memory" in text
    chart = [line.partition("|")[2] for line in text.splitlines() if " |" in line]
    assert chart[3].index("B") == 30  # an eighth of the peak, at 1 FLOP/B


def test_text_shows_the_longest_regions(ergmeter, roofs, tmp_path):
    regions = [work(1, 1, name=f"r{i * 7 % 50}.", time_ns=G + i * 7 % 50) for i in range(50)]
    text = ergmeter("roofline", write_record(tmp_path / "record", [regions], {}), "--roofs", roofs).stdout
    assert [i for i in range(50) if f" r{i}." in text] == list(range(10, 50))
    assert "and 10 shorter" in text


def test_a_commands_status_and_output_pass_through(ergmeter, roofs):
    done = ergmeter("roofline", "--roofs", roofs, "--", "sh", "-c", "echo said; exit 3", check=False)
    assert (done.returncode, done.stdout) == (3, "said\n")
    assert "the roofline of" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "later ergmeter"),
        ("10000000000.0", "0", "damaged"),
        ("}]}", "", "roofs.json:1"),
    ],
)
def test_bad_roofs_are_refused(ergmeter, roofs, old, new, message):
    roofs.write_text(roofs.read_text().replace(old, new))
    done = ergmeter("roofline", "--roofs", roofs, check=False)
    assert done.returncode == 1 and message in done.stderr
