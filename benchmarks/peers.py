"""Finds the programs that the benchmarks run, and installs them under build/peers on first use."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "build" / "peers"


class Missing(Exception):
    """A program could not be had."""


def _call(*command: object, folder: Path) -> None:
    with (folder / "install.log").open("a") as log:
        subprocess.run(list(map(str, command)), cwd=folder, stdout=log, stderr=log, check=True)


def _from_pypi(*requirements: str) -> Callable[[Path], None]:
    def install(folder: Path) -> None:
        _call(sys.executable, "-m", "venv", folder, folder=folder)
        _call(folder / "bin/pip", "install", "--compile", *requirements, folder=folder)

    return install


def _from_conda_forge(package: str) -> Callable[[Path], None]:
    def install(folder: Path) -> None:
        channel = ("--override-channels", "-c", "conda-forge")
        _call("micromamba", "create", "-y", "-p", folder / "env", *channel, package, folder=folder)

    return install


def _from_debian(*packages: str) -> Callable[[Path], None]:
    """Unpacked and not installed, which needs no root and starts no service."""

    def install(folder: Path) -> None:
        _call("apt-get", "download", *packages, folder=folder)
        for archive in folder.glob("*.deb"):
            _call("dpkg", "--extract", archive, folder, folder=folder)

    return install


_SOURCES = {
    "rally": ("bin", _from_pypi("rally==5.1.1", "rally-openstack==4.1.0")),
    "locust": ("bin", _from_pypi("locust")),
    "k6": ("env/bin", _from_conda_forge("k6")),
    "nginx": ("usr/sbin", _from_debian("nginx")),
    "wrk": ("usr/bin", _from_debian("wrk", "libluajit-5.1-2")),
}
_ANY_COPY_WILL_DO = ("k6", "nginx", "wrk")


@functools.cache
def find(name: str) -> Path | None:
    if name in _ANY_COPY_WILL_DO and (on_path := shutil.which(name)):
        return Path(on_path)
    inside, install = _SOURCES[name]
    folder = FOLDER / name
    if not (folder / "installed").exists():
        print(f"Installing {name} in {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            install(folder)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"Cannot install {name}: {error} See {folder}/install.log.", file=sys.stderr)
            return None
        (folder / "installed").touch()
    return folder / inside / name


def require(name: str) -> Path:
    if program := find(name):
        return program
    raise Missing(f"{name} is missing")


def library_path(name: str) -> str:
    """Where the shared libraries are that were unpacked with the program."""
    return os.pathsep.join(map(str, (FOLDER / name).glob("usr/lib/*-linux-*")))
