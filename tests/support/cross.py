"""The library and the C test programs, built for another architecture."""

import fcntl
import functools

from support.tools import SOURCE, STRICT, require, run


@functools.cache
def cross_build(build, architecture):
    """Brings BUILD/cross/ARCHITECTURE up to date, for aarch64 or riscv64, and returns it."""
    compiler = f"{architecture}-linux-gnu-gcc"
    require(compiler)
    folder = build / "cross" / architecture
    folder.mkdir(parents=True, exist_ok=True)
    # Flags meant for this machine's compiler would not suit the other.
    env = {"CFLAGS": None, "LDFLAGS": None, "MAKEFLAGS": None}
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        settings = [
            "-DCMAKE_SYSTEM_NAME=Linux",
            f"-DCMAKE_SYSTEM_PROCESSOR={architecture}",
            f"-DCMAKE_C_COMPILER={compiler}",
            "-DERGMETER_LIBRARY_ONLY=ON",
            "-DERGMETER_TESTS=ON",
            f"-DERGMETER_WERROR={STRICT}",
        ]
        run("cmake", "-S", SOURCE, "-B", folder, *settings, env=env)
        run("cmake", "--build", folder, "-j2", env=env, timeout=900)
    return folder
