"""A study's inputs and targets, worked out from the columns of a file."""

import contextlib
import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.core.choices import spelling
from mdml_assets.core.errors import UserError
from mdml_assets.core.fields import NAME
from mdml_assets.core.messages import log, option
from mdml_assets.data.reading import ReadOptions, read_cells
from mdml_assets.data.reading.headers import unit_splits
from mdml_assets.data.reading.matching import find_header, parse_mapping
from mdml_assets.data.reading.parsing import COMPOSITION, PHASE
from mdml_assets.data.reading.table import fold, listed
from mdml_assets.data.reading.units import PURE, intended_unit, is_unit, pint_expression
from mdml_assets.home.schema import BOOKKEEPING

MAX_CHOICES = 200
COMMON_ROWS = 5  # of a category, for a lone text that resembles it to look like a typo
FEWEST_STRUCTURES, STRUCTURE_SHARE = 12, 0.7
WIDENING = 100  # a valid range reaches this many times beyond the data
ABSOLUTE_ZERO = {"degC": -273.15, "degF": -459.67}
LOG_SPAN = 300  # positive values that span this factor are modelled by their logarithm
MISSING_CODES = (-99, -99.9, -99.99, -999, -999.25, -999.9, -999.99, -9999, -9999.9, -99999)
# Nearly every letter is some unit to Pint, so L/D and E_a would get one.
_ONE_LETTER_UNITS = "KmsghVANJWSLÅ%"
Settings = dict[str, Any]


def describe_columns(
    path: Path, inputs: Sequence[str], targets: Sequence[str], options: ReadOptions
) -> tuple[dict[str, dict[str, Settings]], tuple[str, ...]]:
    """The `inputs` and `targets` tables of a study.toml, and the --column options that read the file."""
    cells = read_cells(path, options.sheet, options.encoding)
    headers = list(cells.columns)
    mappings = [parse_mapping(text) for text in options.columns]
    given = {_header(path, header, headers): (name, unit) for header, name, unit in mappings}
    renamed = {name: header for header, (name, _) in given.items()}
    sections: dict[str, dict[str, Settings]] = {"inputs": {}, "targets": {}}
    names: dict[str, str] = {}
    reading = []
    for section, texts in (("targets", targets), ("inputs", inputs)):
        for header in _named_headers(path, texts, headers, renamed):
            if header in names:
                raise UserError(f"{header!r} is named twice. Make it one input or one target.")
            values = cells[header].dropna()
            numeric = values.dtype.kind == "f"
            if values.empty or (section == "targets" and not numeric):
                raise UserError(f"{path}: {header!r} holds no numbers. Pick another column.")
            quantity, written = _quantity_and_unit(header) if numeric else (header, "")
            name, typed = given.pop(header, ("", None))
            written = written if typed is None else typed
            unit = intended_unit(written, f"{quantity}; {name}") or ""
            if not unit and written not in PURE:
                raise UserError(
                    f"{typed!r} is not a unit that Pint knows. Leave the brackets empty for none."
                )
            if name and not NAME.fullmatch(name):
                raise UserError(f"{name!r} cannot name a column. Use letters, digits and underscores.")
            suffix = unit and (pint_expression(written) or written)
            names[header] = name = name or _free_name(header, quantity, suffix, list(names.values()), section)
            settings = _number(header, values.to_numpy(), unit, section) if numeric else _text(header, values)
            words = {} if quantity == name else {"label": quantity, "aliases": [quantity]}
            sections[section][name] = words | settings
            reading.append(f"{header}={name}" + (f"[{unit}]" if numeric else ""))
    if used := [header for header, (name, _) in given.items() if name]:
        raise UserError(
            f"{option('columns')} names {used[0]!r}, which is in neither {option('inputs')} nor "
            f"{option('targets')}. Add it to one."
        )
    # The study is of this file's rows, whatever their phase or composition.
    unread = [
        h for h in headers if h in given or (h not in names and (PHASE.search(h) or COMPOSITION.search(h)))
    ]
    return sections, (*reading, *(f"{header}=" for header in unread))


def _header(path: Path, text: str, headers: list[str]) -> str:
    if (header := find_header(text.strip(), headers)) is None:
        raise UserError(
            f"{path} has no single column {text.strip()!r}. Its columns are {listed(headers, 40)}."
        )
    return header


def _named_headers(
    path: Path, texts: Sequence[str], headers: list[str], renamed: dict[str, str]
) -> list[str]:
    """The headers in comma-separated lists. A header may hold commas itself, so the longest match wins."""
    found = []
    words = [word for text in texts for word in text.split(",") if word.strip()]
    while words:
        sizes = (n for n in range(len(words), 1, -1) if find_header(",".join(words[:n]).strip(), headers))
        size = next(sizes, 1)
        text, words = ",".join(words[:size]), words[size:]
        found.append(renamed.get(text.strip()) or _header(path, text, headers))
    return found


def _quantity_and_unit(header: str) -> tuple[str, str]:
    """Without a sure unit, the whole header names the quantity, and its values are never converted."""
    for quantity, text, marked in reversed(list(unit_splits(header))):
        # In `Temperature T/K`, T is the quantity's symbol.
        named = not marked and re.match(r"[^\W\d]/", text) and text[0] not in _ONE_LETTER_UNITS
        if named or not is_unit(text):
            continue
        symbol = len(text) > 1 or text in _ONE_LETTER_UNITS or header.endswith((")", "]"))
        # `particle count` and T_g end in no unit.
        short = max(map(len, re.split(r"\W", text))) <= 4 and (
            len(quantity) > 2 or text == "K" or "/(" in text
        )
        if "_" in text or intended_unit(text, quantity) is None:
            break  # speed_m_s does not say whether it divides
        if symbol and (marked or short):
            return quantity.strip(), text
    return header, ""


def _free_name(header: str, quantity: str, unit: str, taken: list[str], section: str) -> str:
    """A plain name that ends in the unit: the header itself, if it is one."""
    name = header if NAME.fullmatch(header) else _slug(f"{quantity} {unit.replace('%', 'percent')}")
    if not (NAME.fullmatch(name) and _slug(quantity)):
        name = _slug(f"{section[:-1]} {name}")
    reserved = {word.lower() + end for word in taken for end in ("", "_se", "_low", "_high")}
    reserved |= set(BOOKKEEPING)
    numbered = (name if number == 1 else f"{name}_{number}" for number in range(1, len(reserved) + 2))
    return next(one for one in numbered if one.lower() not in reserved)


def _slug(text: str) -> str:
    spelt = re.sub("[α-ωΑ-Ω]", lambda m: f" {unicodedata.name(m[0], '').split(' ')[-1].lower()} ", text)
    plain = unicodedata.normalize("NFKD", spelt.replace("lamda", "lambda").replace("^", ""))
    return "_".join(re.findall("[A-Za-z0-9]+", plain.encode("ascii", "ignore").decode()))[:50]


def _number(header: str, values: np.ndarray, unit: str, section: str) -> Settings:
    lowest, code = -np.inf, values.min()
    others = values[values != code]
    if code in MISSING_CODES and (others > 0).any() and others.min() > code / 10:
        log.warning("In %r, %g is taken to mark a missing value, and is outside the range.", header, code)
        values, lowest = others, float(code / 2)
    low, high = float(values.min()), float(values.max())
    reach = float(f"{min(WIDENING * (max(abs(low), abs(high)) or 1), 1e300):.0e}")
    settings: Settings = {"unit": unit} if unit else {}
    if low >= ABSOLUTE_ZERO.get(unit, np.inf):  # lower values are differences
        lowest = max(lowest, ABSOLUTE_ZERO[unit])
    # A target's range also says whether its intervals may be negative.
    if low < 0 or (low == 0 and section == "inputs") or unit in ABSOLUTE_ZERO:
        return settings | {"range": [max(-reach, lowest), reach]}
    # Evenly spread values also span a large factor, if one happens to lie near zero.
    if low == 0 or high / low < LOG_SPAN or np.median(values) > high / 4:
        return settings | {"range": [0, reach]}
    return settings | {"range": [float(f"{low / WIDENING:.0e}"), reach], "scale": "log"}


def _text(header: str, values: pd.Series) -> Settings:
    """Structures, if most of many texts are. A few stay a category: the grades B and C are SMILES too."""
    from mdml_assets.chemistry import StructureError, identify, read_structure

    distinct = values.drop_duplicates()
    sample, read = distinct.sample(min(len(distinct), 100), random_state=0), []
    for text in sample if len(distinct) >= FEWEST_STRUCTURES else ():
        with contextlib.suppress(StructureError):
            # Names count only where they are too many for a category.
            read.append(
                identify(text, read_structure) if len(distinct) > MAX_CHOICES else read_structure(text)
            )
    if len(read) < STRUCTURE_SHARE * len(sample):
        return _category(header, values)
    log.info("%r holds chemical structures. Models are tested on molecules that they have not seen.", header)
    return {"type": "text"}


def _category(header: str, values: pd.Series) -> Settings:
    """Each choice in its most common spelling."""
    spellings = values.value_counts().index[::-1]
    choices = sorted({spelling(text): unicodedata.normalize("NFC", text) for text in spellings}.values())
    folded = Counter(map(fold, choices))
    if twins := [choice for choice in choices if folded[fold(choice)] > 1]:
        log.warning(
            "In %r, %s differ only in case. They are taken for different things.", header, listed(twins)
        )
    if len(choices) > MAX_CHOICES:
        raise UserError(
            f"{header!r} has {len(choices)} different texts, and a category takes at most {MAX_CHOICES}. "
            f"Leave it out of {option('inputs')}, or describe those texts by columns of numbers."
        )
    counts = values.map(spelling).value_counts()
    for rare in (choice for choice in choices if counts[spelling(choice)] == 1 and len(choice) > 3):
        common = [choice for choice in choices if counts[spelling(choice)] >= COMMON_ROWS]
        if alike := difflib.get_close_matches(rare, common, 1, 0.8):
            log.warning(
                "In %r, only one row has %r. If it means %r, correct the file, or remove it from `choices`.",
                *(header, rare, alike[0]),
            )
    return {"type": "category", "choices": choices}
