"""The guests themselves: a failure here explains failures in every other guest test."""


def test_arm64_guest_has_a_pmu_and_passes_results_on(arm64_guest):
    script = 'uname -m; ls /sys/bus/event_source/devices; echo "$WORD" >&2; exit 125'
    result = arm64_guest("sh", "-c", script, env={"WORD": "it's here"})
    assert (result.returncode, result.stderr) == (125, "it's here\n")
    assert result.stdout.startswith("aarch64\n")
    assert "armv8_pmuv3" in result.stdout


def test_x86_guest_has_powercap_zones_and_runs_the_command(x86_guest, ergmeter):
    script = "cat /sys/class/powercap/intel-rapl:*/name && ./ergmeter --version"
    result = x86_guest("sh", "job.sh", env={"GUEST_RAPL": 1}, files={"job.sh": script}, check=True)
    assert sorted(result.stdout.splitlines()) == sorted(
        ["package-0", "dram", ergmeter("--version").stdout.strip()]
    )
