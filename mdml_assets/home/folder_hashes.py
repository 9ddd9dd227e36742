"""The content of a folder of code and data, as a hash for each file."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from mdml_assets.core.files import write_atomically
from mdml_assets.core.hashing import hash_file, short_id
from mdml_assets.home.layout import MARKER, Home

LARGE_BYTES = 4_000_000
SETTLED_S = 2  # the coarsest clock of a file system: a second edit within it can leave the times the same
_known: dict[tuple[str, int, int, int, int], str] = {}


def hash_folder(folder: Path, home: Home | None = None) -> dict[str, str]:
    """By relative path, at any depth. Hidden files, Python's caches and homes within it are left out.

    A home remembers the hashes of large files, so that each is read once and not by every command.
    """
    return {name: hash_once(entry, home) for name, entry in _files(str(folder), "", ())}


def _files(folder: str, prefix: str, parents: tuple[str, ...]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    if (real := os.path.realpath(folder)) in parents:  # a link that leads back up
        return
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name == "__pycache__":
                continue
            if entry.is_file():
                yield prefix + entry.name, entry
            elif entry.is_dir() and not Path(entry.path, MARKER).exists():
                yield from _files(entry.path, f"{prefix}{entry.name}/", (*parents, real))


def hash_once(entry: os.DirEntry[str] | Path, home: Home | None = None) -> str:
    """As `hash_file`, but a file is read again only if it may have changed."""
    try:
        stat = entry.stat()
    except FileNotFoundError:  # an editor's temporary file
        return hash_file(Path(entry))
    # No program can set the change time, so it moves even where an edit restores the modification time.
    version = (os.fspath(entry), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    if time.time() - stat.st_ctime < SETTLED_S:
        return hash_file(Path(entry))
    if version not in _known:
        if home and stat.st_size > LARGE_BYTES and home.exists:
            _known[version] = _remembered(Path(entry), home.hashes / short_id(version))
        else:
            _known[version] = hash_file(Path(entry))
    return _known[version]


def _remembered(path: Path, note: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        return note.read_text("ascii")
    digest = hash_file(path)
    with contextlib.suppress(OSError):  # the home may be read-only
        write_atomically(note, digest)
    return digest
