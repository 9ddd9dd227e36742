"""What a header says: the quantity, its unit, or that it is the uncertainty of another column."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from mdml_assets.core.columns import Column
from mdml_assets.data.reading.table import REPEAT_MARK, fold
from mdml_assets.data.reading.units import conversions, is_unit

COVERAGE_95 = 1.96
_GAP = re.compile(r"(?i)\s+in\s+|\s*[(\[{,/:]|[\s_]+")
# A number with its unit, as in "at 77 K". A number that ends a word, as in CO2, is none.
_CONDITION = re.compile(r"(?<=[ _(\[@=,])[-−]?\d[\d.]*[ _]?(?!in\b)(?:1/|° ?|(?=[^\W\d_]|%))[^\s,;()\[\]_]+")
_BRACKETS = re.compile(r"\s*[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]")
_ERROR_WORD = (
    r"(?:(?:standard|expanded|combined|relative|rel\.?|std\.?)[ _])*"
    r"(?:uncertainty|uncert|unc|error|err|(?:standard|std?\.?)[ _]?dev(?:iation)?"
    r"|stderr|std|sd|sem|se|±|\+/-)\.?"
)
_ERROR_BEFORE = re.compile(rf"(?i)(?:(?:{_ERROR_WORD}|delta|sigma)(?:[ _]+(?:of |in )?|$|(?=[(\[/,]))|[Δδ])")
_ERROR_WITHIN = re.compile(rf"(?i)[ _,]+{_ERROR_WORD}(?![^\W_])")
_ERROR_SYMBOL = re.compile(r"([uU])_?(c?r?)\((.+?)\)")  # u(T), U(η), ur(η)


@dataclass(frozen=True)
class Claim:
    """A header's claim to be a column."""

    name: str
    unit: str | None  # None if the header states none
    rank: int  # 0 for the column's own name, then in the order of its aliases


@dataclass(frozen=True)
class Uncertainty:
    of: str  # the header without the words for uncertainty
    relative: bool
    coverage: float


def splits(header: str) -> Iterator[tuple[str, str | None, bool]]:
    """Each way to part a header as (quantity, unit, whether punctuation marks it), longest quantity first."""
    header = unicodedata.normalize("NFKC", REPEAT_MARK.sub("", header)).strip()
    yield header, None, False
    yield from _inner_units(header[:200])
    for gap in reversed(list(_GAP.finditer(header[:200]))):
        mark, unit = gap[0].strip(), header[gap.end() :].strip()
        unit = _unbracketed(mark + unit if mark in ("(", "[", "{") else unit)
        if gap.start():
            yield header[: gap.start()], unit, mark not in ("", "in", "_")


def _inner_units(header: str) -> Iterator[tuple[str, str, bool]]:
    """A unit that does not end its header: `Density (g/cm3) at 25 °C`, or `Viscosity (l, uPa*s)`."""
    for group in _BRACKETS.finditer(header):
        before, after = header[: group.start()], header[group.end() :]
        parts = [part.strip() for part in re.split(r"[,;](?!\d)|\s(?=at |@)", group[1])]
        if not before or (len(parts) == 1 and not re.match(r",? *(?:at |@|\([-−]?\d)", after)):
            continue
        # Of (l, Pa s) or (Pa s, l), the longer is the unit, though l is a litre too.
        if units := [part for part in parts if part[:1].strip("-") and is_unit(part)]:
            parts.remove(unit := max(reversed(units), key=len))
            yield before + (f" ({', '.join(parts)})" if parts else "") + after, unit, True


def unit_splits(header: str) -> Iterator[tuple[str, str, bool]]:
    """The splits whose unit can be that of the values, and not that of a condition or a symbol."""
    header = unicodedata.normalize("NFKC", header).strip()
    conditions = [match.span() for match in _CONDITION.finditer(header)]
    for quantity, unit, marked in splits(header):
        within = header.startswith(quantity) and any(a < len(quantity) < b for a, b in conditions)
        # `Length L (mm)` is not in litre-millimetres.
        if unit and not within and not re.search(r"[^\s/·*.] +[(\[]", unit):
            yield quantity, unit, marked


def _unbracketed(text: str) -> str:
    inside = re.fullmatch(r"\[(.*)\]|\{(.*)\}|\(((?:[^()]|\([^()]*\))*)\)", text)
    return next(group for group in inside.groups() if group is not None).strip() if inside else text


class Vocabulary:
    """The headers that mean each of a study's columns."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = columns
        self.meanings: dict[str, dict[str, int]] = {}
        for name, column in columns.items():
            for rank, word in enumerate([name, *column.aliases, column.label, _quantity(name, column)]):
                if word:
                    self.meanings.setdefault(fold(word), {}).setdefault(name, rank)

    def recognises(self, header: str) -> bool:
        return any(fold(quantity) in self.meanings for quantity, _, _ in splits(header))

    def claims(self, header: str) -> list[Claim]:
        for quantity, unit, marked in splits(header):
            if unit and _ERROR_WITHIN.search(f" {unit}"):
                break  # "viscosity (cP) error" is no viscosity
            found = []
            for name, rank in self.meanings.get(fold(quantity), {}).items():
                column = self.columns[name]
                if unit is None and (rank == 0 or not column.unit):
                    found.append(Claim(name, column.unit, rank))
                elif unit is None:  # an alias may hold a unit of its own, as in "T (°C)"
                    own = (u for _, u, marked in splits(header) if u and (marked or u == column.unit))
                    found.append(Claim(name, next(own, None), rank))
                elif column.numeric and (marked or _reads_as_unit(unit, column)):
                    found.append(Claim(name, unit, rank))
            if found:
                # T and t are one word to `fold`, and may be two columns of a study.
                spelt = [c for c in found if quantity in (c.name, *self.columns[c.name].aliases)]
                return spelt if spelt and self.columns[found[0].name].numeric else found
        return []


def rivals_of_defaults(
    columns: Mapping[str, Column], absent: Iterable[str], headers: Iterable[str]
) -> Iterator[tuple[str, str, str]]:
    """(header, name, unit) for each unknown header that, by its unit, may be a column left to its default."""
    defaulted = [name for name in absent if columns[name].default is not None and columns[name].unit]
    vocabulary = Vocabulary(columns)
    for name, header in itertools.product(defaulted, headers):
        if not (vocabulary.recognises(header) or uncertainty(header)):
            wanted = columns[name].unit
            stated = (unit for _, unit, marked in unit_splits(header) if marked or unit == wanted)
            if unit := next((unit for unit in stated if conversions(unit, wanted)), None):
                yield header, name, unit


def _reads_as_unit(text: str, column: Column) -> bool:
    return bool(conversions(text, column.unit)) or (bool(column.unit) and is_unit(text))


def _quantity(name: str, column: Column) -> str:
    """The name without the unit at its end: `viscosity` of viscosity_uPa_s."""
    symbols = "".join(re.findall(r"[^\W_]", column.unit)).lower()
    words = name.split("_")
    ends = (n for n in range(1, len(words)) if "".join(words[n:]).lower() == symbols)
    return "_".join(words[: next(ends, len(words))])


def uncertainty(header: str) -> Uncertainty | None:
    """What a header such as `u(T)/K`, `eta_std` or `Uncertainty (%)` is the uncertainty of."""
    header = REPEAT_MARK.sub("", header)
    expanded = re.search(r"(?i)\s*[(\[]?(?:95 ?%(?: CI)?|k ?= ?(\d(?:\.\d+)?))[)\]]?", header)
    coverage = float(expanded[1] or COVERAGE_95) if expanded else None
    rest = header.replace(expanded[0], "") if expanded else header
    if symbol := _ERROR_SYMBOL.match(rest):
        default = COVERAGE_95 if symbol[1] == "U" else 1.0
        return Uncertainty(symbol[3] + rest[symbol.end() :], "r" in symbol[2], coverage or default)
    if words := _ERROR_BEFORE.match(rest) or _ERROR_WITHIN.search(rest):
        default = COVERAGE_95 if "expanded" in words[0].lower() else 1.0
        of = (rest[: words.start()] + rest[words.end() :]).strip()
        return Uncertainty(of, "rel" in words[0].lower(), coverage or default)
    return None
