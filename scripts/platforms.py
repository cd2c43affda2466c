"""Run the conformance values and the build tests as on Windows, under Wine, and as on Linux for ARM, under qemu.

It takes too long for CI. It needs x86-64 Linux with micromamba, uv, and these Debian packages:

    apt-get install --no-install-recommends wine wine64 qemu-user libc6-arm64-cross libstdc++6-arm64-cross
"""

import argparse
import configparser
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TESTS = ["tests/coherence/test_conformance.py", "tests/indexer/test_build.py", "tests/corpus/test_downloads.py"]


def install_python(prefix: Path, version: str, site_packages: str, conda_platform: str, wheel_platform: str) -> None:
    """Get another platform's Python from conda-forge, and the same wheels that its users would get."""
    if not prefix.exists():
        create = ["micromamba", "create", "-qy", "-p", prefix, "--platform", conda_platform, "-c", "conda-forge"]
        subprocess.run([*create, f"python={version}"], check=True)
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = (setup["options.extras_require"][extra] for extra in ("icu", "parquet"))
    requirements = "\n".join([setup["options"]["install_requires"], *extras, "pytest"])
    target = ["--target", prefix / site_packages, "--python-platform", wheel_platform, "--python-version", version]
    subprocess.run(["uv", "pip", "install", "-q", *target, "-r", "-"], input=requirements, text=True, check=True)


def prepare_windows(directory: Path, version: str) -> tuple[list[object], dict[str, str]]:
    """Return the command that starts Python under Wine, and its environment variables."""
    prefix = directory / "windows"
    install_python(prefix, version, "Lib/site-packages", "win-64", "x86_64-pc-windows-msvc")
    # Wine lacks what this module calls, and Python does without it.
    (prefix / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    variables = {
        "WINEPREFIX": str(directory / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d",
        "WINEPATH": f"Z:{prefix};Z:{prefix}/Library/bin".replace("/", "\\"),
        "PYTHONPATH": f"Z:{ROOT}",
        "PALMETTO_CACHE_DIR": f"Z:{prefix}/kernels",
    }
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=os.environ | variables, check=True)
    return ["wine", prefix / "python.exe"], variables


def prepare_arm(directory: Path, version: str) -> tuple[list[object], dict[str, str]]:
    prefix = directory / "arm"
    install_python(prefix, version, f"lib/python{version}/site-packages", "linux-aarch64", "aarch64-manylinux_2_28")
    # Python takes this script for its own executable, so the processes that it starts are emulated too.
    launcher = prefix / "bin" / "emulated"
    python = shlex.quote(f"{prefix}/bin/python{version}")
    launcher.write_text(
        f'#!/bin/sh\nexec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$0" {python} "$@"\n'
    )
    launcher.chmod(0o755)
    return [launcher], {"PYTHONPATH": str(ROOT), "PALMETTO_CACHE_DIR": str(prefix / "kernels")}


def main() -> None:
    platforms = {"windows": prepare_windows, "arm": prepare_arm}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default_version = (ROOT / ".python-version").read_text().strip()
    parser.add_argument("--python", default=default_version, help="the Python version (default: %(default)s)")
    parser.add_argument("platform", choices=platforms)
    parser.add_argument("directory", type=Path, help="where to keep the platform's Python, to use it again")
    parser.add_argument("pytest", nargs=argparse.REMAINDER, help="other tests to run, and pytest's options")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    python, variables = platforms[arguments.platform](arguments.directory.resolve(), arguments.python)
    command = [*python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(arguments.pytest or TESTS)]
    # The tests on outside data would take hours. Wine's Python needs a pipe for its output.
    variables["PALMETTO_TEST_DATA"] = "none"
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | variables, **streams) as tests:
        while output := tests.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    sys.exit(tests.returncode)


if __name__ == "__main__":
    main()
