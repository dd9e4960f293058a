"""ergmeter topology, against real machines' files, lscpu and generated trees."""

import csv
import json
import random

import pytest

from support.tools import require, run
from support.trees import CPU, NODE, cpu_files, write_tree

# Online CPUs, cores, packages, NUMA nodes, and a part of the model's name.
MACHINES = {
    "intel-granite-rapids-2s": (512, 256, 2, 2, "6980P"),
    "intel-emerald-rapids-2s": (144, 72, 2, 4, "8568Y+"),
    "intel-broadwell-ep-2s": (88, 44, 2, 4, "E5-2699A v4"),
    "intel-alder-lake-p": (16, 12, 1, 1, "i7-1260P"),
    "intel-meteor-lake-u": (14, 12, 1, 1, "Ultra 7 164U"),
    "amd-genoa-2s": (128, 64, 2, 2, "EPYC 9354"),
    "amd-turin-2s": (256, 128, 2, 2, "EPYC 9555"),
    "amd-naples-2s": (96, 48, 2, 8, "EPYC 7451"),
    "intel-tiger-lake-laptop": (8, 4, 1, 1, "i7-1165G7"),
    "intel-ivy-bridge-ep-2s": (48, 24, 2, None, "E5-2695 v2"),
    "intel-cpu0-offline": (17, 17, 2, 1, "E5-2680 v3"),
    "arm-nvidia-gb10": (20, 20, 1, 1, "Cortex-A725"),
    "arm-kunpeng-2s": (128, 128, 2, 4, "HiSilicon"),
    "arm-four-core-types": (8, 8, 3, None, "Cortex-A510"),
    "riscv-milkv-pioneer": (64, 64, 1, 4, "T-Head RISC-V"),
    "power9-sparse": (32, 8, 2, 8, "POWER9"),
}
CORE_TYPES = {
    "intel-alder-lake-p": {"P-core": "0-7", "E-core": "8-15"},
    "intel-meteor-lake-u": {"P-core": "0-3", "E-core": "4-13"},
    "arm-nvidia-gb10": {"Cortex-A725": "0-4,10-14", "Cortex-X925": "5-9,15-19"},
    "arm-four-core-types": {
        "Cortex-A510": "0-2",
        "Cortex-A715": "3-4",
        "Cortex-A710": "5-6",
        "Cortex-X3": "7",
    },
}


@pytest.fixture
def topology(ergmeter):
    return lambda root: json.loads(ergmeter("topology", "--json", "-", env={"ERGMETER_SYSROOT": root}).stdout)


@pytest.fixture
def text(ergmeter):
    return lambda root: ergmeter("topology", env={"ERGMETER_SYSROOT": root}).stdout


def counts(result):
    return tuple(result[key] for key in ("cpus", "cores", "packages", "nodes"))


def column(result, key):
    return [row[key] for row in result["per_cpu"]]


def partition(rows, key):
    """Which CPUs go together, whatever their group is called."""
    groups = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row["cpu"])
    return sorted(groups.values())


@pytest.mark.parametrize("name", MACHINES)
def test_captured_machine(name, topology, text, unpack, captures):
    result = topology(unpack(name))
    facts = json.loads((captures / "sysfs" / name / "facts.json").read_text())
    assert counts(result) == MACHINES[name][:4]
    assert MACHINES[name][4] in result["model"]["name"]
    assert (result["online"], result["cores"], result["assumed"]) == (facts["online"], facts["cores"], "")
    assert [package["id"] for package in result["per_package"]] == sorted(map(int, facts["package_ids"]))
    assert {kind["name"]: kind["cpu_list"] for kind in result["core_types"]} == CORE_TYPES.get(name, {})
    assert result["sysroot"] == str(unpack(name))
    lines = text(unpack(name)).splitlines()
    assert "ERGMETER_SYSROOT" in lines[0]
    assert len(lines) <= 30


@pytest.mark.parametrize(
    "name",
    [
        None,
        "amd-naples-2s",
        "intel-tiger-lake-laptop",
        "arm-nvidia-gb10",
        "arm-kunpeng-2s",
    ],
)
def test_agrees_with_lscpu(name, topology, request):
    require("lscpu")
    root = name and request.getfixturevalue("unpack")(name)
    lscpu = ["lscpu", *(["--sysroot", root] if root else [])]
    result = topology(root)
    assert ("sysroot" in result) == bool(root)
    lines = [line for line in run(*lscpu, "--parse=cpu,core,node").stdout.splitlines() if line[0] != "#"]
    rows = [dict(row, cpu=int(row["cpu"])) for row in csv.DictReader(lines, ["cpu", "core", "node"])]
    assert partition(result["per_cpu"], "node") == partition(rows, "node")
    if not result["core_types"]:  # lscpu numbers each type's cores from 0
        assert partition(result["per_cpu"], "core") == partition(rows, "core")
    totals = {}
    for cache in result["caches"]:
        totals[cache["name"]] = totals.get(cache["name"], 0) + (cache["bytes"] or 0) * cache["instances"]
    theirs = run(*lscpu, "--bytes", "--caches=name,all-size").stdout.splitlines()[1:]
    assert totals == {words[0]: int(words[1]) if words[1:] else 0 for words in map(str.split, theirs)}


@pytest.mark.parametrize("seed", range(8))
def test_shuffled_machine_with_sparse_ids_and_offline_cpus(seed, topology, tmp_path):
    rng = random.Random(seed)
    places = [(p, c) for p in rng.sample(range(9000), 3) for c in range(6) for _ in range(rng.randint(1, 4))]
    rng.shuffle(places)
    online = {cpu: place for cpu, place in enumerate(places) if rng.random() < 0.8}

    def mask(wanted):
        bits = sum(1 << cpu for cpu, place in online.items() if wanted(place))
        return ",".join(f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in (64, 32, 0))

    files = {f"{CPU}/cpu{cpu}/online": int(cpu in online) for cpu in range(len(places))}
    for cpu, place in online.items():
        # Every core_id is the same, so only the siblings tell cores apart.
        files |= cpu_files(cpu, physical_package_id=place[0], core_id=0, thread_siblings=mask(place.__eq__))
        files[f"{NODE}/node{place[1] * 50}/cpumap"] = mask(lambda other, core=place[1]: other[1] == core)
    result = topology(write_tree(tmp_path, files))
    packages = sorted({package for package, _ in online.values()})
    cores = list(dict.fromkeys(online.values()))
    assert counts(result)[:3] == (len(online), len(cores), len(packages))
    assert column(result, "cpu") == list(online)
    assert column(result, "core") == [cores.index(place) for place in online.values()]
    assert column(result, "package") == [packages.index(package) for package, _ in online.values()]
    assert column(result, "package_id") == [package for package, _ in online.values()]
    assert column(result, "node") == [core * 50 for _, core in online.values()]


def test_packages_without_ids_are_told_apart_by_siblings(topology, tmp_path):
    files = {f"{CPU}/online": "0-3"}
    for cpu in range(4):
        files |= cpu_files(
            cpu, physical_package_id=-1, core_id=0, core_siblings_list="0-1" if cpu < 2 else "2-3"
        )
    result = topology(write_tree(tmp_path, files))
    assert counts(result) == (4, 2, 2, None)
    assert (column(result, "package_id"), result["assumed"]) == ([None] * 4, "")


def test_missing_files_are_owned_up_to(topology, text, tmp_path):
    write_tree(tmp_path, {f"{CPU}/online": "1-2", f"{CPU}/present": "0-3"})
    result = topology(tmp_path)
    assert counts(result) == (2, 2, 1, None)
    assert (result["assumed"], result["offline"]) == ("1-2", "0,3")
    assert set(result["model"].values()) == {None}
    assert "of CPUs 1-2, whose topology files are missing" in text(tmp_path)


def test_csv_of_a_hybrid_machine(ergmeter, tmp_path):
    files = {f"{CPU}/online": "0-1", "sys/devices/cpu_core/cpus": 0, "sys/devices/cpu_atom/cpus": 1}
    files |= cpu_files(0, physical_package_id=7, die_id=2, core_id=0) | cpu_files(
        1, physical_package_id=7, core_id=8
    )
    result = ergmeter("topology", "--csv", "-", env={"ERGMETER_SYSROOT": write_tree(tmp_path, files)})
    assert result.stdout.splitlines() == [
        "cpu,core,die,package,package_id,node,core_type",
        "0,0,2,0,7,,P-core",
        "1,1,,0,7,,E-core",
    ]


def test_text_stays_short_with_many_packages_and_ragged_lists(text, tmp_path):
    ragged = ",".join(str(200 + n * n) for n in range(40))
    files = {f"{CPU}/online": "0-99", f"{CPU}/present": ragged}
    for cpu in range(100):
        files |= cpu_files(cpu, physical_package_id=cpu % 4 if cpu < 40 else cpu, core_id=cpu)
    output = text(write_tree(tmp_path, files))
    assert "100 CPUs on 100 cores in 64 packages" in output
    assert " 1-37:4\n" in output
    assert "and 32 more" in output
    assert max(map(len, output.splitlines())) <= 80


@pytest.mark.parametrize(
    ("cpuinfo", "model"),
    [
        (
            "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 44\n"
            "model name\t: Xeon(R) CPU     X5650  @ 2.67GHz \nstepping\t: unknown",
            ["Xeon(R) CPU X5650 @ 2.67GHz", "GenuineIntel", 6, 44, None],
        ),
        (
            "CPU implementer\t: 0x41\nCPU variant\t: 0x3\nCPU part\t: 0xd0c\nCPU revision\t: 1",
            ["Arm Neoverse N1", "Arm", 0x41, 0xD0C, 0x31],
        ),
        (
            "CPU implementer\t: 0x7f\nCPU part\t: 0x001\n\nCPU variant\t: 0x3\nCPU revision\t: 1",
            ["implementer 0x7f part 0x001", "implementer 0x7f", 0x7F, 1, None],
        ),
        (
            "hart\t: 2\nisa\t: rv64imafdc_zicsr\nmvendorid\t: 0x489\n"
            "marchid\t: 0x8000000000000007\nmimpid\t: 0x4",
            ["SiFive RISC-V rv64imafdc", "SiFive", 0x489, "0x8000000000000007", 4],
        ),
        (
            "cpu\t\t: POWER10 (architected), altivec supported\nrevision\t: 2.0 (pvr 0080 0200)",
            ["POWER10", "IBM", None, 0x80, 0x200],
        ),
    ],
)
def test_model(cpuinfo, model, topology, tmp_path):
    write_tree(tmp_path, {f"{CPU}/online": 0, "proc/cpuinfo": f"processor\t: 0\n{cpuinfo}"})
    assert topology(tmp_path)["model"] == dict(zip(["name", "vendor", "family", "model", "stepping"], model))


@pytest.mark.parametrize(
    ("online", "cause"),
    [(None, "No such file"), ("", "it is empty"), ("many", "not a list"), ("0-9999", "8192")],
)
def test_sysroot_without_cpus_is_refused(online, cause, ergmeter, tmp_path):
    write_tree(tmp_path, {} if online is None else {f"{CPU}/online": online})
    result = ergmeter("topology", env={"ERGMETER_SYSROOT": tmp_path}, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert f"{tmp_path}/{CPU}/online" in result.stderr
