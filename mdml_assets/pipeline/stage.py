"""What a stage declares: its inputs, its tables, its checks and its computation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from mdml_assets.core.hashing import hash_file, hash_value
from mdml_assets.core.verdict import Verdict
from mdml_assets.home.folder_hashes import hash_once
from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import StudySpec

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, "pd.DataFrame"]


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    blocking: bool = False  # if it fails, nothing is published


# The runner carries this out on the tables of every stage.
QUALITY = Check(
    "quality", "The Great Expectations suite made from the study's schema and its own expectations.", True
)


@dataclass(frozen=True)
class Output:
    """What a stage hands over to be checked and published."""

    tables: Tables = field(default_factory=dict)
    files: dict[Path, bytes] = field(default_factory=dict)
    verdicts: dict[Check, Verdict] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)  # hashes of inputs that the stage itself changed
    figures: dict[str, bytes] = field(default_factory=dict)  # beside those that `Stage.draw` makes
    unfinished: str | None = None  # what is left for the next run to try again


class Inputs:
    """Collects the hashes of what one stage reads, under labels that `mdml status` shows to users."""

    def __init__(self, partition: Partition) -> None:
        self.partition, self.spec = partition, partition.spec
        self.hashes: dict[str, str] = {}

    def setting(self, label: str, *values: Any) -> None:
        self.hashes[f"settings {label}"] = hash_value(to_jsonable_python(values))

    def files(self, *names: str | None) -> None:
        """A name may be a path that leads out of the study's folder."""
        self.hashes |= {f"file {name}": hash_file(self.partition.study.file(name)) for name in names if name}

    def sql(self, *models: str) -> None:
        files = self.partition.study.sql_files
        self.hashes |= {f"sql {files[name].name}": hash_once(files[name]) for name in models if name in files}

    def columns(self) -> None:
        self.setting("columns", self.spec.inputs, self.spec.columns, self.spec.targets)
        self.setting("features", self.spec.learning.features, self.partition.ranges)

    def filters(self) -> None:
        self.setting("curation", self.spec.curation)
        self.sql(*(name for name in self.partition.study.sql_files if name not in self.spec.tables))

    def rulings(self) -> None:
        path = self.partition.home.rulings(self.partition.study.name, self.partition.key)
        self.hashes["keep and drop rulings"] = hash_file(path)


@dataclass(frozen=True, eq=False)
class Stage:
    """Every stage also depends on the study's folder and on mdml's code, so `inputs` need not name those."""

    name: str
    tables: Mapping[str, str]  # each with what one of its rows is
    upstream: tuple[str, ...]  # any that the study lacks is passed over
    inputs: Callable[[Inputs], None]
    compute: Callable[[Partition], Output]
    checks: tuple[Check, ...] = ()
    reads: tuple[str, ...] = ()  # the upstream tables, where they are not named as their stages are
    columns: Mapping[str, str] = field(default_factory=dict)  # what those hold that only this stage has
    made_from: Mapping[str, list[str]] = field(default_factory=dict)  # upstream columns of other names
    applies: Callable[[StudySpec], bool] = lambda _: True
    pooled: bool = False  # in a study that pools its partitions it runs once, as do the stages after it
    tool: str = "python"  # that does the work; Dagster shows its icon
    starts_lammps: bool = False  # whose processes claim their own cores, and account for their own time
    draw: Callable[[Partition, Tables], dict[str, bytes]] = lambda *_: {}  # SVG images, by name

    @property
    def all_checks(self) -> tuple[Check, ...]:
        return (QUALITY, *self.checks) if self.tables else self.checks
