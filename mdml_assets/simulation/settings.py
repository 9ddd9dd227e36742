"""What the `[simulation]` table of a `study.toml` may hold."""

import math
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from mdml_assets.core.fields import Name, Range, Reference, Section, Value

PLAIN_DECK = "mdml_assets.simulation.plain_deck:simulate"
MAX_SEED = 2**53  # a table holds it exactly
MAX_CASES = 1_000_000  # of one design
# What a study may waive. docs/reference/decks.md explains each.
Vetting = Literal[
    "inputs",
    "thermostat",
    "barostat",
    "minimizer",
    "atoms",
    "finite",
    "stationary",
    "warnings",
    "jump",
    "deck",
]


class Measurement(Section):
    """Where one result of a plain deck comes from."""

    thermo: str | None = None  # a thermo column of the last run
    variable: str | None = None  # a LAMMPS variable, as the deck ends
    printed: str | None = None  # the text that a printed number follows
    file: str | None = None  # written by `fix ave/time`; * stands for any part of its name
    column: str | None = None  # of that file
    # By default the mean, but the last value of a minimisation, a running total or a ramp.
    statistic: Literal["mean", "last"] | None = None
    factor: float = 1.0  # from the deck's units to the column's

    @property
    def source(self) -> str:
        return str(self.thermo or self.variable or self.printed or self.column)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.thermo, self.variable, self.printed, self.file))) != 1:
            raise ValueError("give one of thermo, variable, printed and file")
        if bool(self.file) != bool(self.column):
            raise ValueError("file and column go together")
        if self.statistic and (self.variable or self.printed):
            raise ValueError("a variable or a printed value is one number, and takes no statistic")
        if self.variable and not re.fullmatch(r"\w+", self.variable, re.ASCII):
            raise ValueError("a LAMMPS variable is named by letters, digits and underscores")
        return self


class Design(Section):
    kind: Literal["none", "grid", "sobol", "table", "active"] = "none"
    grid: dict[Name, list[Value]] = {}
    count: Annotated[int, Field(gt=0, le=MAX_CASES)] = (
        16  # Sobol points, or the most cases that active learning picks
    )
    corners: bool = False  # a Sobol design starts with the corners of the ranges
    table: str | None = None
    batch: PositiveInt = 2
    target_error: NonNegativeFloat = 0.0  # active learning stops below this relative standard error
    model: Name | None = None  # which of [models] active learning asks; by default the shared GP

    @model_validator(mode="after")
    def _has_kind(self) -> Self:
        if (self.grid or self.table) and "kind" not in self.model_fields_set:
            raise ValueError('say which design this is: kind = "grid", "sobol", "table" or "active"')
        if math.prod(map(len, self.grid.values())) > MAX_CASES:
            raise ValueError(f"the grid has more than {MAX_CASES:,} cases")
        return self


class Separate(Section):
    """A target with runs of its own, which active learning adds after those for the other targets."""

    precision: Annotated[float, Field(gt=0, le=1)]
    budget_cpu_s: NonNegativeFloat  # the most that they take of the partition's budget
    batch: PositiveInt = 2  # these two as in the design
    target_error: NonNegativeFloat = 0.0


class Simulation(Section):
    """The `[simulation]` table of a study. `docs/reference/study-toml.md` explains each key."""

    deck: str | None = None
    template: bool = True  # false for a deck in plain LAMMPS, whose variables and seeds mdml sets
    variables: dict[Name, Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$")]] = {}  # input: LAMMPS variable
    files: list[str] = []
    # Left out at 1, so that it is no part of the recipe of a deck that does not use it.
    segments: Annotated[PositiveInt, Field(exclude_if=lambda count: count == 1)] = 1
    results: dict[Name, Measurement] = {}
    analysis: Reference | None = None
    protocol: Reference = PLAIN_DECK
    cost: Reference | None = None
    cost_cpu_s: PositiveFloat = 1.0  # the estimate for a case, without a `cost` function
    parameters: dict[Name, Any] = {}
    styles: list[str] = []  # that LAMMPS must have, such as "pair extep"
    oldest_lammps: date | None = None
    valid: dict[Name, Range] = {}  # a case with an input or a result outside is rejected whole
    waive: list[Vetting] = []
    design: Design = Design()
    seed: Annotated[int, Field(gt=0, le=MAX_SEED)] = 1
    replicas: PositiveInt = 1
    precision: Annotated[float, Field(gt=0, le=1)] = 1.0  # relative standard error; 1 asks for none
    separate: dict[Name, Separate] = {}  # targets that `precision` does not refer to
    cap_cpu_s: PositiveFloat = 600.0  # for one case
    budget_cpu_s: NonNegativeFloat | None = None  # for one partition
    show_prediction: bool = False  # beside the result of a single case
    timeout_s: PositiveFloat = 86_400.0  # for one segment

    @property
    def plain(self) -> bool:
        """Whether it runs one deck, and not a protocol of its own."""
        return self.protocol == PLAIN_DECK

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if "protocol" not in self.model_fields_set and not (self.deck and (self.results or self.analysis)):
            raise ValueError("name a deck, and take its results with [simulation.results] or analysis")
        if "protocol" in self.model_fields_set and self.segments > 1:
            raise ValueError("segments goes with a plain deck; a protocol makes its own")
        if self.variables and self.template:
            raise ValueError("variables goes with template = false")
        return self
