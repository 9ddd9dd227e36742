"""From literature and simulated rows to a verdict on every value, by the SQL models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from mdml_assets.core.rejections import CATEGORY, Category, category_columns
from mdml_assets.data.query import identifier, literal
from mdml_assets.data.rulings import read_rulings
from mdml_assets.data.sql_models import Given, SqlModels, is_shared
from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import StudySpec
from mdml_assets.learning.isolation import find_isolated
from mdml_assets.learning.local_regression import compare_sources, neighbour_deviations
from mdml_assets.learning.scaling import even_coordinates, unit_coordinates
from mdml_assets.learning.splits import group_codes

# The category of a reason that a study's own version of the model gives without one.
_ORIGINS = {
    **dict.fromkeys(
        ("merged", "measurements", "row_rules", "neighbour_rules", "rejected"), Category.STUDY_RULE
    ),
    "screened": Category.INVALID,
    "deduplicated": Category.DUPLICATE,
    "trusted": Category.UNIT_SLIP,
    "observations": Category.OUTLIER,
}
_COMPARING = ("deduplicated", "unit_slips", "trusted", "neighbour_rules", "observations")
Read = Callable[[list[str]], pd.DataFrame]  # gives at least these columns of a SQL model


class CurationModels(SqlModels):
    """Gives a category to each reason of a model that a study overrides."""

    def _build(self, name: str) -> None:
        super()._build(name)
        if name in self._given or is_shared(self._files[name]) or name not in _ORIGINS:
            return
        # A reason that the model only passes on keeps the category that it had.
        earlier = " UNION ALL ".join(
            f"SELECT {reason}::VARCHAR AS text, {category} AS category FROM {identifier(table)}"
            for table in self._built & {"literature", "simulations", *_ORIGINS}
            for reason, category in self._reason_columns(table)
        )
        for reason, category in self._reason_columns(name):
            before = f"(SELECT min(category) FROM ({earlier}) WHERE text = own.{reason}::VARCHAR)"
            found = f"coalesce({category}, {before if earlier else 'NULL'}, {literal(_ORIGINS[name])})"
            self._connection.execute(
                f"ALTER TABLE {name} ADD COLUMN IF NOT EXISTS {category} VARCHAR; "
                f"UPDATE {name} AS own SET {category} = CASE WHEN {reason} IS NOT NULL THEN {found} END"
            )

    def _reason_columns(self, table: str) -> list[tuple[str, str]]:
        present = self._connection.sql(f"FROM {identifier(table)}").columns
        pairs = category_columns(self.partition.spec.targets).items()
        return [(identifier(reason), identifier(category)) for reason, category in pairs if reason in present]


def curation_models(partition: Partition, literature: pd.DataFrame, simulations: pd.DataFrame) -> SqlModels:
    """The models `observations`, `curated` and `rejected`, ready to be built."""
    rulings = read_rulings(partition, literature, simulations)
    given = {"literature": literature, "simulations": simulations, "rulings": rulings}
    return CurationModels(partition, given | COMPUTED)


def refilter(partition: Partition, observations: pd.DataFrame) -> pd.DataFrame:
    """The verdicts that these observations would get if there were no others, as in a training fold."""
    computed = COMPUTED
    if _only_outliers_matter(partition, observations):
        # The SQL costs far more than the outlier test of a small table, which seldom finds anything.
        apart = [name for name, column in partition.spec.inputs.items() if not column.numeric]
        neighbourhoods = group_codes(observations, ["target", *apart, *partition.spec.curation.within])
        rows = observations.assign(neighbourhood=neighbourhoods, reason=None)
        fits = _neighbour_fits(partition.spec, lambda _: rows)
        if not (fits["sigmas"] > partition.spec.curation.sigmas).any():
            return observations.assign(reason=None, **{CATEGORY: None})
        computed = COMPUTED | {"neighbour_fits": fits}
    earlier = {name: observations[name].where(observations["screened_out"]) for name in ("reason", CATEGORY)}
    screened = observations.assign(**earlier).drop(columns=["screened_out", "held_back"])
    return CurationModels(partition, {"screened": screened} | computed).frame("observations")


def _only_outliers_matter(partition: Partition, observations: pd.DataFrame) -> bool:
    """Under the shared models, the values of a single origin are neither duplicates nor unit slips."""
    files = partition.study.sql_files
    return (
        all(is_shared(files[name]) for name in _COMPARING)
        and not observations["screened_out"].any()
        and all(len(observations[name].unique()) == 1 for name in ("source", "citation"))
        and observations["file"].str.startswith("added/").nunique() < 2
    )


@dataclass(frozen=True)
class _Values:
    """The unrejected values of a SQL model. One table for all neighbourhoods is far faster than one each."""

    rows: pd.DataFrame
    names: list[str]  # of the coordinates
    coordinates: np.ndarray
    logarithmic: np.ndarray  # for each row
    smooth: bool  # as the study declares of its coordinates, if the rows have them

    @classmethod
    def of(cls, spec: StudySpec, read: Read, columns: list[str]) -> Self:
        names, numeric = spec.curation.coordinates, [name for name, c in spec.inputs.items() if c.numeric]
        rows = read(["neighbourhood", "target", "value", "reason", *columns, *names, *numeric])
        # Such as a density with no equation of state.
        lacking = any(rows[name].isna().all() for name in names)
        names = numeric if lacking or not names else names
        rows = rows[np.all([rows["reason"].isna(), *(rows[name].notna() for name in names)], axis=0)]
        wanted = {name: spec.state_columns[name] for name in names}
        logs = rows["target"].isin([name for name, column in spec.targets.items() if column.scale == "log"])
        coordinates = unit_coordinates(rows, wanted) if len(rows) else np.empty((0, 0))
        return cls(rows, names, coordinates, logs.to_numpy(), spec.curation.smooth and not lacking)

    def neighbourhoods(self, distinct: str) -> list[np.ndarray]:
        """The rows of each set of values to compare with each other. Each has several of `distinct`."""
        codes, kinds = self.rows["neighbourhood"].to_numpy(), pd.factorize(self.rows[distinct])[0]
        order = np.argsort(codes, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
        return [rows for rows in groups if len(rows) and np.ptp(kinds[rows])]


def _source_comparisons(models: SqlModels) -> pd.DataFrame:
    """For each pair of origins that overlap, the ratio of one's values to the other's, row by row."""
    sound = _Values.of(models.partition.spec, partial(models.frame, "deduplicated"), ["origin"])
    values, (codes, origins) = sound.rows["value"].to_numpy(), pd.factorize(sound.rows["origin"])
    found = [(np.empty(0, int),) * 3 + (np.empty(0),)]
    for rows in sound.neighbourhoods("origin"):
        local, present = pd.factorize(codes[rows])
        logarithmic = sound.logarithmic[rows[0]]
        own, other, ratio = compare_sources(sound.coordinates[rows], values[rows], local, logarithmic)
        found.append((np.full(len(own), rows[0]), present[own], present[other], ratio))
    first, own, other, ratio = map(np.concatenate, zip(*found, strict=True))
    pairs = {"origin": origins[own], "other": origins[other], "log_ratio": ratio}
    return pd.DataFrame({"neighbourhood": sound.rows["neighbourhood"].to_numpy()[first], **pairs})


def _neighbour_fits(spec: StudySpec, read: Read) -> pd.DataFrame:
    """What its neighbours imply for a value, and its distance from that in standard deviations.

    Unless the study declares a smooth surface, only isolated values are listed.
    """
    curation = spec.curation
    if not curation.outliers:
        return pd.DataFrame({"row_id": [""], "target": [""], "expected": [0.0], "sigmas": [0.0]})[:0]
    sound = _Values.of(spec, read, ["row_id", "value_se", "kind"])
    values, errors = (sound.rows[name].to_numpy(float, copy=True) for name in ("value", "value_se"))
    simulated = (sound.rows["kind"] == "simulation").to_numpy()
    expected, sigmas = np.full((2, len(values)), np.nan)
    if sound.smooth:
        logs = sound.logarithmic
        values[logs], errors[logs] = np.log(values[logs]), errors[logs] / values[logs]
        for rows in sound.neighbourhoods("row_id"):
            expected[rows], sigmas[rows] = neighbour_deviations(
                sound.coordinates[rows], values[rows], errors[rows], simulated[rows], curation.neighbours
            )
        expected[logs] = np.exp(expected[logs])
    elif len(values):
        coordinates = even_coordinates(sound.rows, sound.names)
        for both in sound.neighbourhoods("row_id"):
            # A simulation's disagreement with the literature is a finding, and no evidence against either.
            for rows in (both[simulated[both]], both[~simulated[both]]):
                found = find_isolated(
                    coordinates[rows], values[rows], errors[rows], curation.neighbours, curation.sigmas
                )
                expected[rows], sigmas[rows] = found.expected, np.where(found.outlying, found.sigmas, np.nan)
    judged = np.flatnonzero(~np.isnan(expected + sigmas))
    names = {name: sound.rows[name].array[judged] for name in ("row_id", "target")}
    return pd.DataFrame(names | {"expected": expected[judged], "sigmas": sigmas[judged]})


# The two tables that the SQL models read and Python computes, since they need regressions.
COMPUTED: dict[str, Given] = {
    "source_comparisons": _source_comparisons,
    "neighbour_fits": lambda models: _neighbour_fits(models.partition.spec, partial(models.frame, "trusted")),
}
