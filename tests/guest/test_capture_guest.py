"""A capture of a real kernel's powercap, hwmon, thermal and cpufreq drivers."""

SCRIPT = """
set -e
show() {
    ./ergmeter topology --csv -
    ./ergmeter list --csv - | grep ,true, | cut -d, -f1-6
    cd "$ERGMETER_SYSROOT/sys"
    grep . class/powercap/*/name class/powercap/*/max_energy_range_uj class/hwmon/*/device/name \\
        class/thermal/*/type devices/system/cpu/cpu?/cpufreq/scaling_available_frequencies
    ls class/hwmon/*/device/power1_average
    cd "$OLDPWD"
}
mkdir -p /tmp copy small
./ergmeter capture >&2
tar -xzf ergmeter-capture.tar.gz -C copy
show
echo ===
(export ERGMETER_SYSROOT=$PWD/copy; show)
echo ===
find copy -name '*serial*'
mount -t tmpfs -o size=4k none small
echo full > small/filler
./ergmeter capture -o small/a.tar.gz 2>&1 || true
TMPDIR=small ./ergmeter capture -o b.tar.gz 2>&1 || true
find small /tmp . -name 'ergmeter-capture-*' -o -name '?.tar.gz' | sed 's/^/left behind: /'
"""


def test_capture_of_real_drivers_and_a_full_disk(x86_guest):
    env = {"GUEST_RAPL": 1, "GUEST_PACKAGES": "tar gzip libacl1 libselinux1 libpcre2-8-0"}
    result = x86_guest("sh", "job.sh", env=env, files={"job.sh": SCRIPT}, check=True)
    live, copy, rest = result.stdout.split("===\n")
    assert live == copy
    for word in ("package-0", "dram", "power_meter", "acpitz", "3000000"):
        assert word in copy
    assert rest.count("No space left on device") == 2
    assert "serial" not in rest
    assert "left behind" not in rest
