"""Telling that the disk is full, which each library reports in its own way or not at all."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from mdml_assets.core.errors import RunError

SPARE_BYTES = 4 << 20  # work stops this early, which leaves room to record why


class DiskFull(RunError):
    def __str__(self) -> str:
        return f"The disk is full at {self.args[0]}. Free some space and run again to continue."


def is_full(folder: Path) -> bool:
    try:
        return shutil.disk_usage(folder).free < SPARE_BYTES
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def needing_room(folder: Path) -> Iterator[None]:
    """Does not start on a full disk, and blames any error on the disk if it has filled meanwhile."""
    if is_full(folder):
        raise DiskFull(folder)
    try:
        yield
    except Exception as error:
        if is_full(folder):
            raise DiskFull(folder) from error
        raise
