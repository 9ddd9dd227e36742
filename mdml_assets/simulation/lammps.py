"""Finding a LAMMPS that has the styles a study needs, or installing one."""

import asyncio
import functools
import logging
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from mdml_assets.core.errors import UserError
from mdml_assets.core.home import log
from mdml_assets.core.process import set_up_process

CONDA_PACKAGE = "lammps 2025.07.22.* cpu*nompi*"


@dataclass(frozen=True)
class Lammps:
    path: str
    version: str
    styles: frozenset[str]  # such as "pair lj/cut" and "fix nve"
    mpi: bool


def find_lammps(styles: tuple[str, ...] = ()) -> Lammps:
    """`MDML_LAMMPS`, else a suitable `lmp` on PATH, else conda-forge's build in the user's cache."""
    if named := os.environ.get("MDML_LAMMPS"):
        path = shutil.which(Path(named).expanduser())
        if not (path and (lammps := _probe(str(Path(path).absolute())))):
            fault = "does not answer as LAMMPS does" if path else "is missing or not executable"
            raise UserError(
                f"MDML_LAMMPS is {named}, which {fault}. Point it to a LAMMPS executable, "
                "or unset it and mdml will install one."
            )
    elif not ((path := shutil.which("lmp")) and (lammps := _probe(path)) and lammps.styles >= set(styles)):
        lammps = _installed()
    if missing := sorted(set(styles) - lammps.styles):
        raise UserError(
            f"The LAMMPS at {lammps.path} lacks {', '.join(missing)}. "
            "Point MDML_LAMMPS to a build that has the packages for these styles."
        )
    return lammps


@functools.cache
def _probe(path: str) -> Lammps | None:
    try:
        text = subprocess.run(
            [path, "-h"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    if not (version := re.search(r"Parallel Simulator - (.+)|LAMMPS \((.+?)\)", text)):
        return None
    sections = re.findall(r"^\* (\w+) styles:?\s*\n([^*]*)", text, re.MULTILINE)
    styles = frozenset(f"{kind.lower()} {name}" for kind, names in sections for name in names.split())
    return Lammps(path, (version[1] or version[2]).strip(), styles, "MPI STUBS" not in text)


def _installed() -> Lammps:
    prefix = platformdirs.user_cache_path("mdml") / "lammps"
    marker = prefix / "installed"  # written last, so that an interrupted installation is done again
    if not marker.exists():
        with FileLock(prefix.with_suffix(".lock")):
            if not marker.exists():
                log.info("No suitable LAMMPS found. Installing conda-forge's (360 MB) in %s", prefix)
                install(CONDA_PACKAGE, prefix)
                marker.touch()
    if not (lammps := _probe(str(prefix / "bin" / "lmp"))):
        raise UserError(f"The LAMMPS in {prefix} does not start. Delete that folder, or set MDML_LAMMPS.")
    return lammps


def install(package: str, prefix: Path) -> None:
    import rattler

    async def fetch() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        raise UserError(
            f"LAMMPS is missing, and installing it from conda-forge failed: {error}. "
            "Check the network, or install LAMMPS yourself and set MDML_LAMMPS to its executable."
        ) from error


if __name__ == "__main__":  # `make` obtains LAMMPS ahead of the first run
    set_up_process(logging.INFO)
    try:
        log.info("LAMMPS %s", find_lammps().version)
    except UserError as error:
        sys.exit(f"Error: {error}")
