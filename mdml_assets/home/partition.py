"""A study as it runs: its validated settings, its folders and its partitions."""

import functools
import importlib
import importlib.util
import sys
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from mdml_assets.core.choices import fold, matching_choices
from mdml_assets.core.columns import Column
from mdml_assets.core.errors import MdmlError, UserError, unknown
from mdml_assets.core.fields import ALL
from mdml_assets.core.hashing import hash_value
from mdml_assets.core.messages import command, option
from mdml_assets.home.folder_hashes import hash_folder
from mdml_assets.home.layout import Home
from mdml_assets.home.schema import StudySpec
from mdml_assets.learning.problem import Problem
from mdml_assets.simulation.setup import Setup

PACKAGE = Path(__file__).parent.parent
SHIPPED = PACKAGE / "studies"
STUDY_FILE = "study.toml"


@functools.cache
def resource_folder(name: str) -> Path:
    """`lammps_templates` or `dbt_like_sql`: inside the package in a wheel, beside it in a checkout."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


@dataclass(frozen=True)
class StudyConfig:
    name: str
    spec: StudySpec
    home: Home
    folders: tuple[Path, ...]  # its own, then those of the studies that it extends
    profile: str
    overrides: dict[str, Any]
    profiles: tuple[str, ...] = ()  # that it can have

    @property
    def keys(self) -> list[str]:
        return list(self.spec.partitions)

    @property
    def model_keys(self) -> list[str]:
        """The partitions that have a model of their own."""
        return [ALL] if self.spec.learning.pooled else self.keys

    @property
    def partition_column(self) -> Column:
        name = self.spec.partition_name
        return Column(type="category", choices=self.keys, aliases=[name], label=name)

    @functools.cached_property
    def _keys_by_name(self) -> dict[str, dict[str, str]]:
        """By each key or alias, among those that are the same when folded."""
        keys = {alias: key for key, one in self.spec.partitions.items() for alias in one.aliases}
        found: dict[str, dict[str, str]] = {}
        for name, key in (keys | {key: key for key in self.keys}).items():
            found.setdefault(fold(name), {})[name] = key
        return found

    def find_key(self, text: str) -> str | None:
        keys = self._keys_by_name.get(fold(text), {})
        found = {keys[name] for name in matching_choices(text, keys)}
        return keys.get(text.strip()) or (found.pop() if len(found) == 1 else None)

    def partition(self, text: str | None = None) -> "Partition":
        """The partition with this key or alias; without one, the study's only partition."""
        if text is None and len(self.keys) > 1:
            name = self.spec.partition_name
            raise UserError(f"Name the {name} with {option('partition')}: one of {', '.join(self.keys)}.")
        key = self.keys[0] if text is None else self.find_key(text)
        if key is None:
            raise unknown(self.spec.partition_name, str(text), self.keys)
        return Partition(self, key)

    def model_partition(self, text: str | None = None) -> "Partition":
        """The partition whose model serves this key."""
        if not self.spec.learning.pooled:
            return self.partition(text)
        if text not in (None, ALL):
            self.partition(text)
        return Partition(self, ALL)

    def model_partitions(self, text: str | None = None) -> list["Partition"]:
        """The one whose model serves this key; without a key, all that have a model."""
        return [self.model_partition(text)] if text else [Partition(self, key) for key in self.model_keys]

    def search_path(self, resource: str) -> list[Path]:
        """Where the study's decks or SQL models are looked for, first match first."""
        shared = resource_folder(resource)
        return [*(shared / one.name if one.parent == SHIPPED else one for one in self.folders), shared]

    @property
    def file_folders(self) -> tuple[Path, ...]:
        """Where its decks and other files are looked for."""
        return tuple(dict.fromkeys([*self.folders, *self.search_path("lammps_templates")]))

    @property
    def sql_files(self) -> dict[str, Path]:
        """SQL models by name. A study's own take the place of shared ones."""
        folders = reversed(self.search_path("dbt_like_sql"))
        return {path.stem: path for folder in folders for path in sorted(folder.glob("*.sql"))}

    def file(self, name: str) -> Path:
        """A file that `study.toml` names."""
        for folder in self.file_folders:
            if (folder / name).is_file():
                return folder / name
        raise UserError(f"The study {self.name} names the file {name!r}. Put it in {self.folders[0]}.")

    @functools.cached_property
    def fingerprints(self) -> list[str]:
        """Of the files in each folder, as they were when the study's code was first needed."""
        return [hash_value(hash_folder(folder, self.home) | {STUDY_FILE: ""}) for folder in self.folders]

    def packages(self) -> list[str]:
        """The importable packages that hold the study's own code."""
        return list(map(_package_for, self.folders, self.fingerprints))

    def resolve(self, reference: str) -> Any:
        """The object that `module:name` stands for, in the study's folder or an installed package."""
        module, name = reference.split(":")
        if own := [index for index, folder in enumerate(self.folders) if (folder / f"{module}.py").is_file()]:
            module = f"{self.packages()[own[0]]}.{module}"
        try:
            return getattr(importlib.import_module(module), name)
        except MdmlError:
            raise
        except Exception as error:
            raise UserError(
                f"The study {self.name} refers to {reference!r}, which does not load: "
                f"{type(error).__name__}: {error}. Correct the name or the code."
            ) from error


def _package_for(folder: Path, fingerprint: str) -> str:
    """The package under which a study's modules import, so that they can import each other."""
    if folder.parent == SHIPPED:
        return f"mdml_assets.studies.{folder.name}"
    # Stored models name their types by this, so it must not change when the home moves.
    name = f"mdml_study_{folder.name}"
    # A notebook outlives edits, and must not record the results of the old code as those of the new.
    if getattr(sys.modules.get(name), "_version", None) != (folder, fingerprint):
        importlib.invalidate_caches()
        for module in [module for module in sys.modules if module.startswith(f"{name}.")]:
            del sys.modules[module]
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(sys.modules[name])["_version"] = (folder, fingerprint)
    return name


@dataclass(frozen=True)
class Partition:
    """One partition of a study, or `ALL` for the pool of them. A study's functions are given one."""

    study: StudyConfig
    key: str

    def __str__(self) -> str:
        return self.study.name if self.key == ALL else f"{self.study.name} {self.key}"

    @property
    def spec(self) -> StudySpec:
        return self.study.spec

    @property
    def home(self) -> Home:
        return self.study.home

    @property
    def pooled(self) -> bool:
        return self.key not in self.spec.partitions

    @property
    def members(self) -> list["Partition"]:
        return [Partition(self.study, key) for key in self.study.keys] if self.pooled else [self]

    @property
    def constants(self) -> dict[str, Any]:
        return {} if self.pooled else self.spec.partitions[self.key].constants

    @property
    def inputs(self) -> dict[str, Column]:
        """The model's inputs. For a pool, the partition is one of them."""
        if not self.pooled:
            return self.spec.inputs
        return {"partition": self.study.partition_column, **self.spec.inputs}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The region of interest, for each numeric input that has one."""
        valid = {name: column.range for name, column in self.spec.inputs.items() if column.range}
        return valid if self.pooled else valid | self.spec.partitions[self.key].ranges

    @property
    def problem(self) -> Problem:
        """What `mdml_assets.learning` needs to know of the partition."""
        spec = self.spec
        return Problem(self.inputs, spec.targets, spec.columns, spec.learning, self.study.resolve)

    @functools.cached_property
    def setup(self) -> Setup:
        """What `mdml_assets.simulation` needs to know of the partition."""
        study, spec = self.study, self.spec
        if spec.simulation is None:
            raise UserError(f"{study.name} has no simulations. Add [simulation] to its study.toml.")
        return Setup(
            spec.simulation,
            spec.inputs,
            spec.targets,
            study.file_folders,
            study.name,
            self.key,
            self.constants,
            self.ranges,
            study.resolve,
            owner=self,
        )

    def command(self, method: str, *values: str, **options: object) -> str:
        """For a message: how the user calls this method of `Study` on this partition."""
        return command(method, self.study.name, None if self.key == ALL else self.key, *values, **options)

    @property
    def run_command(self) -> str:
        """How to bring this partition up to date."""
        return self.command("run")

    @property
    def arguments(self) -> str:
        """How a command line names this partition."""
        return self.study.name if self.key == ALL else f"{self.study.name} -p {self.key}"
