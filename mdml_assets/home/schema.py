"""What a `study.toml` may hold. `docs/reference/study-toml.md` explains each key."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import unknown
from mdml_assets.core.fields import ALL, Name, Range, Reference, Section, Value
from mdml_assets.core.rejections import CATEGORY
from mdml_assets.learning.settings import Learning, Model, Split
from mdml_assets.simulation.settings import Simulation

SMOOTH_DIMENSIONS = 3
BOOKKEEPING = (
    *"partition row_id source kind citation file line run_id cpu_s seed".split(),
    *("reason", CATEGORY, "ruling", "target", "value", "value_se", "in_domain"),
)
Kind = Literal["measurement", "correlation", "simulation"]


class PartitionSpec(Section):
    aliases: list[str] = []
    constants: dict[Name, Any] = {}  # given to decks and to the study's functions
    ranges: dict[Name, Range] = {}  # where designs place their cases, if narrower than the valid range
    cases: list[dict[Name, Value]] = []  # always simulated, before the design's


class Source(Section):
    """Rows that come with the study: a file in its folder, or a function that returns a table."""

    file: str | None = None
    function: Reference | None = None
    parameters: dict[str, Any] = {}
    kind: Kind = "measurement"
    citation: str = ""
    relative_se: PositiveFloat | None = None  # for rows that state no error of their own
    enabled: bool = True

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.file is None) == (self.function is None):
            raise ValueError("give either file or function")
        if self.file and self.parameters:
            raise ValueError("parameters go with a function, and this source is a file")
        return self


class Literature(Section):
    builtin: bool = True
    added_kind: Kind = "measurement"  # of a file added without --kind
    sources: dict[Name, Source] = {}
    readers: dict[str, Reference] = {}  # by suffix, for formats of the study's own


class Curation(Section):
    coordinates: list[Name] = []  # in which rows are neighbours; by default the numeric inputs
    within: list[Name] = []  # neighbours agree on these, and on every input that is not a number
    outliers: bool = True
    smooth: bool = False  # the targets have no jump, onset or sharp peak in the coordinates
    neighbours: Annotated[int, Field(ge=6, le=100)] = 24
    sigmas: PositiveFloat = 5.0
    tolerance: NonNegativeFloat = 0.1  # a relative deviation that is never an outlier
    slip_factor: Annotated[float, Field(gt=1)] = 3.0  # a source this far from the others is held back


def _default_models() -> dict[str, Model]:
    return {
        "gaussian_process": Model(estimator="mdml_assets.learning.gaussian_process:GaussianProcess"),
        "ridge": Model(
            estimator="sklearn.linear_model:Ridge", standardise=True, grid={"alpha": [0.001, 1.0]}
        ),
    }


class Table(Section):
    """A table of the study's own, made from its other tables by a function, or else by `<name>.sql`."""

    function: Reference | None = None
    description: str
    upstream: list[Name] = ["curated"]
    parameters: dict[str, Any] = {}


class Expectation(Section):
    table: Name
    type: str  # a Great Expectations type, such as "expect_column_mean_to_be_between"
    arguments: dict[str, Any] = {}


class Report(Section):
    citation: str = ""
    paper_metrics: str | None = None  # a CSV file in the layout of `metrics`
    baseline: Name | None = None  # the paper's model; by default the best one in `paper_metrics`
    note: str = ""  # what a reader must know to judge the findings
    references: list[str] = []  # methods and programs behind the study's own runs
    figures: list[Reference] = []
    labels: dict[str, str] = {}  # of tables, and of columns that are not declared
    captions: dict[str, str] = {}  # by a figure's title


class StudySpec(Section):
    title: str
    description: str = ""
    partition_name: Name = "partition"
    partitions: Annotated[dict[Name, PartitionSpec], Field(min_length=1)] = {ALL: PartitionSpec()}
    inputs: dict[Name, Column] = {}
    targets: Annotated[dict[Name, Column], Field(min_length=1)]
    columns: dict[Name, Column] = {}
    literature: Literature = Literature()
    simulation: Simulation | None = None
    curation: Curation = Curation()
    learning: Learning = Learning()
    models: Annotated[dict[Name, Model], Field(min_length=1, default_factory=_default_models)]
    splits: Annotated[dict[Name, Split], Field(min_length=1)] = {"random": Split()}
    tables: dict[Name, Table] = {}
    expectations: list[Expectation] = []
    report: Report = Report()

    @property
    def all_columns(self) -> dict[str, Column]:
        return self.inputs | self.columns | self.targets

    @property
    def first_split(self) -> str:
        """The split on whose training rows the published model is chosen."""
        return next(name for name, split in self.splits.items() if split.enabled)

    @property
    def state_columns(self) -> dict[str, Column]:
        """What a row says of its state: the inputs, and the columns carried along."""
        return self.inputs | self.columns

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        # DuckDB's column names ignore case.
        names = [name.lower() for name in (*self.inputs, *self.targets, *self.columns, *BOOKKEEPING)]
        names += [f"{target.lower()}_se" for target in self.targets]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the column name {repeated[0]!r} is taken; rename the column")
        known = self.state_columns
        uses: list[tuple[str, Any, Any]] = [
            ("curation.coordinates", self.curation.coordinates, known),
            ("curation.within", self.curation.within, known),
            ("learning.domain", self.learning.domain, known),
        ]
        uses += [(f"inputs.{name}.needed_with", one.needed_with, known) for name, one in self.inputs.items()]
        for name, split in self.splits.items():
            uses += [
                (f"splits.{name}.by", split.by, known),
                (f"splits.{name}.models", split.models, self.models),
            ]
            if split.kind == "extrapolation" and len(split.by) != 1:
                raise ValueError(f"splits.{name}.by: name the one column to extrapolate along")
        for key, partition in self.partitions.items():
            uses.append((f"partitions.{key}.ranges", partition.ranges, self.inputs))
        if self.simulation:
            design = self.simulation.design
            numbers = [name for name, column in self.all_columns.items() if column.numeric]
            uses += [
                ("simulation.design.grid", design.grid, self.inputs),
                ("simulation.design.model", [design.model] if design.model else [], self.models),
                ("simulation.valid", self.simulation.valid, numbers),
                ("simulation.results", self.simulation.results, self.targets | self.columns),
            ]
            if design.kind == "table" and not design.table:
                raise ValueError("simulation.design.table: name the file that lists the cases")
        if not (self.inputs or self.simulation):
            raise ValueError("inputs: a study without simulations needs at least one; add [inputs.NAME]")
        numeric = [name for name, column in self.inputs.items() if column.numeric]
        if self.curation.smooth and len(self.curation.coordinates or numeric) > SMOOTH_DIMENSIONS:
            raise ValueError(
                f"curation.smooth: a local surface can be fitted in at most {SMOOTH_DIMENSIONS} coordinates; "
                "list them in curation.coordinates, or remove it"
            )
        if self.learning.pooled and ALL in self.partitions:
            raise ValueError("learning.pooled: there are no partitions to pool; remove it")
        # These may name a target that an extending study has removed, so only a near miss is a mistake.
        by_target = {"learning.domain_error": [*self.learning.domain_error]}
        by_target["simulation.separate"] = [*self.simulation.separate] if self.simulation else []
        for key, named in by_target.items():
            uses.append(
                (key, [one for one in named if get_close_matches(one, self.targets, 1, 0.7)], self.targets)
            )
        for key, used, allowed in uses:
            for name in used:
                if name not in allowed:
                    raise ValueError(f"{key}: {unknown('name', name, allowed)}")
        if not any(model.enabled and model.publish for model in self.models.values()):
            raise ValueError("models: at least one must be enabled and open to publishing")
        if not any(split.enabled for split in self.splits.values()):
            raise ValueError("splits: at least one must be enabled")
        return self
