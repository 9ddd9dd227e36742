"""How each of mdml's own processes starts. A program that imports mdml is left as it is."""

import atexit
import contextlib
import gc
import logging
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator

from mdml_assets.core.messages import log


class Messages(logging.Handler):
    """To stderr as it is now, since a live display redirects it. Lines fit the terminal, or `COLUMNS`."""

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if (sys.stderr.isatty() or "COLUMNS" in os.environ) and not record.exc_info:
            text = "\n".join(map(_filled, text.split("\n")))
        with contextlib.suppress(OSError, ValueError):  # a reader that has gone must not end the work
            print(text, file=sys.stderr, flush=True)


def _filled(line: str) -> str:
    """A command in backticks, or a path, stays on one line so that it can be copied."""
    width = max(shutil.get_terminal_size((100, 24)).columns, 20)
    held = re.sub(
        r"`[^`]*`", lambda one: one[0].replace(" ", "\0") if len(one[0]) < width - 2 else one[0], line
    )
    filled = textwrap.fill(
        held, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return filled.replace("\0", " ")


@contextlib.contextmanager
def making_lasting_objects() -> Iterator[None]:
    """Around a large import: the garbage collector would search its objects many times, and in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # together, these move all objects to the oldest generation without a search
        if was_enabled:
            gc.enable()


def set_up_process(log_level: int, handler: logging.Handler | None = None) -> None:
    log.addHandler(handler or Messages())
    log.setLevel(log_level)
    log.propagate = False
    # OpenBLAS starts a thread for each core as it loads, and these spin between its calls.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make millions of lasting objects. Searching those for garbage, as they load and
    # again at the end, would take a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Once glibc has freed one block this large, it reuses the memory of smaller ones. Until then it returns
    # each of NumPy's temporary arrays to the system, and the page faults cost more than the arithmetic.
    bytes(30_000_000)
