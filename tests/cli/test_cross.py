"""The library builds for other architectures, and its regions work there under qemu-user."""

import pytest

from support.cross import cross_build
from support.outside import OUTSIDE, REGIONS, WARNINGS, declared, exported, install, pkg_config, region_calls
from support.tools import require, run


@pytest.fixture(scope="module", params=["aarch64", "riscv64"])
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def prefix(build, sanitizer, architecture, tmp_path_factory):
    if sanitizer:
        pytest.skip("cross-builds are not sanitized")
    return install(cross_build(build, architecture), tmp_path_factory.mktemp(architecture))


@pytest.mark.parametrize("library", ["libergmeter.so", "libergmeter.a"])
def test_exports_are_the_headers_functions(prefix, architecture, library):
    assert exported(prefix / "lib" / library, nm=f"{architecture}-linux-gnu-nm") == declared(prefix)


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_regions_are_recorded(prefix, architecture, ergmeter, tmp_path, static):
    qemu = f"qemu-{architecture}"
    require(qemu)
    program, record = tmp_path / "program", tmp_path / "record"
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * static) + ["-static"] * static
    run(f"{architecture}-linux-gnu-gcc", OUTSIDE / "outside.c", *WARNINGS, *flags, "-o", program)
    run(qemu, "-L", f"/usr/{architecture}-linux-gnu", program, env={"ERGMETER_OUTPUT": record})
    assert region_calls(ergmeter("report", record, "--json", "-").stdout) == REGIONS
