"""Tables for people. They fit the terminal's width, and nothing in them is cut short.

Rich measures, wraps and styles the text. Its own tables would cut numbers that do not fit, and take
seconds over the rows of a long log.
"""

import math
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from mdml_assets.reporting import labels

Spec: TypeAlias = labels.StudySpec
Record = Mapping[str, Any]
GAP = 2
INTERVAL = "95% interval"
NARROWEST_TEXT = 24  # a column of longer texts is wrapped to no less than this
LONGEST_INPUT = 120  # characters of a text input, such as a structure, that are echoed


def _console() -> Console:
    return Console(width=max(shutil.get_terminal_size((100, 24)).columns, 20), highlight=False)


def heading(text: str) -> None:
    _console().print(Text(f"\n{text}", "bold cyan"))


def print_records(records: Sequence[Record], spec: "Spec | None" = None, verbatim: bool = False) -> None:
    """A single record is printed downwards, unless it is to be `verbatim`."""
    names = list(dict.fromkeys(name for record in records for name in record))
    if not verbatim:
        names = [name for name in names if any(record.get(name) not in (None, "") for record in records)]
    single, columns, joined = len(records) == 1 and not verbatim, [], set()
    for name in names:
        errors = [] if verbatim else _error_columns(name, names, records)
        if name not in joined:
            joined |= set(errors)
            texts = [_texts(record, name, errors, spec, single) for record in records]
            columns.append((name, _title(spec, name, single), [text for text, _ in texts]))
            if any(interval for _, interval in texts):
                columns.append((errors[0], INTERVAL, [interval for _, interval in texts]))
    if not single:
        print_table({f"{name}\0{title}": cells for name, title, cells in columns})
        return
    lines: list[list[str]] = []
    for name, title, [text] in columns:
        if name in joined:
            lines[-1][1] += f"  (95%: {text})"
        else:
            lines.append([title, text])
    print_table({"\0": [line[0] for line in lines], " \0": [line[1] for line in lines]}, headed=False)


def _error_columns(name: str, names: list[str], records: Sequence[Record]) -> list[str]:
    """Those that are shown with a value: its standard error, or else the ends of its interval."""
    for endings in (["_se"], ["_low", "_high"]):
        if found := [name + end for end in endings if name + end in names]:
            values = [[record.get(one) for one in (name, *found)] for record in records]
            numeric = all(isinstance(one, int | float | None) for row in values for one in row)
            if numeric and not any(row[0] is None and any(row[1:]) for row in values):
                return found
    return []


def _title(spec: "Spec | None", name: str, single: bool) -> str:
    if spec and name == "in_domain":
        return "Within the data"
    if spec and name in (*spec.all_columns, "partition", "reason"):
        return _printable((labels.label if single else labels.caption)(spec, name))
    if spec and name in (labels.caption(spec, target) for target in spec.targets):
        return _printable(f"{name}, as given")  # the user's own column, beside the prediction
    return _printable(name)


def _texts(
    record: Record, name: str, errors: list[str], spec: "Spec | None", single: bool
) -> tuple[str, str]:
    """A cell, and its interval if it has one."""

    def number(ending: str) -> float:
        return math.nan if (found := record.get(name + ending)) is None else float(found)

    value, interval = record.get(name), ""
    if errors == [f"{name}_se"]:
        text = labels.with_error(number(""), number("_se"))
    elif errors:
        text, interval = labels.with_interval(number(""), number("_low"), number("_high"))
    elif spec and isinstance(value, bool):
        text = "yes" if value else "no"
    else:
        text = _printable(labels.cell(value, 6))
    if spec and name in spec.inputs and len(text) > LONGEST_INPUT:
        text = text[:LONGEST_INPUT] + "…"
    unit = spec and single and text and name in spec.all_columns
    return labels.with_unit(spec, name, text) if spec and unit else text, interval


def _printable(text: str) -> str:
    """A control character in a user's cell must not reach the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def print_table(columns: Mapping[str, list[str]], headed: bool = True) -> None:
    """Texts wrap; columns that still do not fit follow in further blocks. A title is what follows any NUL."""
    console = _console()
    titles, cells = [key.rpartition("\0")[2] for key in columns], list(columns.values())
    numeric = [headed and labels.are_numbers(column) for column in cells]
    longest = [max(map(len if "".join(column).isascii() else cell_len, column)) for column in cells]
    wanted = [max(length, cell_len(title)) for length, title in zip(longest, titles, strict=True)]
    least = [
        max(length if number else min(length, NARROWEST_TEXT), _longest_word([title, *column[:200]]))
        for length, number, title, column in zip(longest, numeric, titles, cells, strict=True)
    ]
    least = [min(one, (console.width - GAP) // 2) for one in least]
    units: list[list[int]] = []  # an interval stays beside its value
    for at, title in enumerate(titles):
        if title == INTERVAL and at and least[at - 1] + least[at] + 2 * GAP <= console.width // 2:
            units[-1].append(at)
        else:
            units.append([at])
    sizes = [sum(least[at] + GAP for at in unit) for unit in units]
    blocks = [
        [at for one in block for at in units[one]]
        for block in labels.column_blocks(sizes, console.width + GAP)
    ]
    if len(blocks) > 1 and len(set(cells[0])) < len(cells[0]):  # a later block could not tell its rows apart
        print_table({"\0\0row": [str(number + 1) for number in range(len(cells[0]))], **columns})
        return
    for block in blocks:
        widths = {at: least[at] for at in block}
        spare = console.width + GAP - sum(widths.values()) - GAP * len(block)
        # Cells come before titles, and those that lack least come first, so that few columns wrap.
        for goal in (longest, wanted):
            short = sorted((goal[at] - widths[at], at) for at in block if goal[at] > widths[at])
            for place, (lack, at) in enumerate(short):
                extra = lack if lack <= spare and not headed else min(lack, spare // (len(short) - place))
                widths[at], spare = widths[at] + extra, spare - extra
        layout = [(widths[at], numeric[at]) for at in block]
        if block is not blocks[0]:
            print()
        for line in _lines(console, [titles[at] for at in block], layout, bottom=True) if headed else ():
            console.print(Text(line, "bold"), soft_wrap=True)
        print("\n".join(_body(console, zip(*(cells[at] for at in block), strict=True), layout)))


def _body(console: Console, rows: Iterable[Sequence[str]], layout: list[tuple[int, bool]]) -> Iterator[str]:
    """Most rows of a long table are plain and fit, and need not be measured cell by cell."""
    form = (" " * GAP).join(f"{{:{'>' if right else '<'}{width}}}" for width, right in layout)
    full_width = sum(width + GAP for width, _ in layout) - GAP
    for row in rows:
        if (line := form.format(*row)).isascii() and len(line) == full_width:
            yield line.rstrip()
        else:
            yield from _lines(console, row, layout)


def _longest_word(texts: list[str]) -> int:
    return max((cell_len(word) for text in texts for word in text.split()), default=1)


def _lines(
    console: Console, texts: Sequence[str], layout: list[tuple[int, bool]], bottom: bool = False
) -> list[str]:
    """One row, given each column's width and whether it is aligned to the right."""
    stacks = [
        [text] if cell_len(text) <= width else [one.plain.rstrip() for one in Text(text).wrap(console, width)]
        for text, (width, _) in zip(texts, layout, strict=True)
    ]
    height, padded = max(map(len, stacks)), []
    for stack, (width, right) in zip(stacks, layout, strict=True):
        blank = [""] * (height - len(stack))
        gaps = [(one, " " * (width - cell_len(one))) for one in (blank + stack if bottom else stack + blank)]
        padded.append([gap + one if right else one + gap for one, gap in gaps])
    return [(" " * GAP).join(line).rstrip() for line in zip(*padded, strict=True)]
