"""The study's features hook: each row's liquid or mixture in canonical form, and its likely phase."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets import Partition
from mdml_assets.chemistry import (
    Structure,
    StructureError,
    family,
    identify,
    read_pure,
    structure_distances,
    structure_named,
)
from mdml_assets.studies.liquids.laws import PROPERTIES
from mdml_assets.studies.liquids.literature import NONMETALS, measurements
from mdml_assets.studies.liquids.mixtures import reacts
from mdml_assets.studies.liquids.phases import ATMOSPHERE_MPA, Transitions, tabulated

TEXTS = ["smiles", "constitution", "liquid_class", "family", "reason"]


@dataclass(frozen=True)
class LiquidFeatures:
    transitions: Transitions

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        given = frame.reindex(columns=["smiles", "name", "smiles_2", "name_2"]).astype("str").fillna("")
        first, second = (
            self._identified(given[["smiles", "name"]]),
            self._identified(given[["smiles_2", "name_2"]]),
        )
        fraction, two = frame["mole_fraction"], second["smiles"].notna()
        reason = first["reason"].fillna("the second component: " + second["reason"][two])
        reason[reason.isna() & ~two & (fraction < 1)] = "mole_fraction is below 1, so give smiles_2 or name_2"

        # A mixture has one form, whichever component is named first. At either end it is a pure liquid.
        mixed = two & fraction.between(0, 1, inclusive="neither") & (first["smiles"] != second["smiles"])
        swap = reason.isna() & two & ((fraction == 0) | (mixed & (second["smiles"] < first["smiles"])))
        first, second = first.mask(swap, second, axis=0), second.mask(swap, first, axis=0)
        twins = np.sort(
            pd.concat([first["constitution"], second["constitution"]], axis=1).fillna("").to_numpy(object)
        )
        return first.assign(
            smiles_2=second["smiles"].where(mixed | reason.notna()).fillna(""),
            mole_fraction=fraction.mask(swap, (1 - fraction).round(12)).where(mixed | reason.notna(), 1.0),
            constitution=first["constitution"].mask(mixed, twins[:, 0] + " + " + twins[:, 1]),
            liquid_class=first["liquid_class"].mask(mixed, "mixture"),
            family=first["family"].mask(mixed, "mixture"),
            boiling_point_K=first["boiling_point_K"].mask(mixed),
            reason=reason,
        )

    def finish(self, rows: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
        """Adds what was understood, the phase, and why a property has no number."""
        mixed, states = rows["smiles_2"] != "", rows[["temperature_K", "pressure_MPa"]].to_numpy(float).T
        phase = pd.Series(self.transitions.phases(rows["smiles"], *states), rows.index, "str")
        structure = rows["smiles"]
        if mixed.any():
            one = phase[mixed].str.removeprefix("likely ")
            other = np.char.replace(
                self.transitions.phases(rows["smiles_2"][mixed], *states[:, mixed]), "likely ", ""
            )
            phase[mixed] = ("likely " + one).where((one == other) & (one != "unknown"), "unknown")
            shares = [
                fraction.map("{:.4g} ".format)
                for fraction in (rows["mole_fraction"], 1 - rows["mole_fraction"])
            ]
            structure = structure.mask(mixed, shares[0] + structure + " + " + shares[1] + rows["smiles_2"])
        lacking = predictions.filter(list(PROPERTIES)).isna()
        note = (
            "too few liquids of this class are measured to predict "
            + lacking.dot(pd.Series(lacking.columns + ", ", lacking.columns)).str[:-2]
        )
        note = note.mask(mixed & ~lacking.all(axis=1), "only the viscosity of a mixture is modelled")
        unknown = rows.loc[mixed & lacking.all(axis=1), ["smiles", "smiles_2"]]
        salts = unknown.index[[reacts(*pair) for pair in unknown.to_numpy()]]
        note[salts] = "an acid and a base form a salt, and this pair has not been measured"
        note = note.where(lacking.any(axis=1)).astype("str")
        return predictions.assign(phase=phase, structure=structure, note=note)

    def distances(self, rows: pd.DataFrame, state: pd.Series) -> np.ndarray:
        """How unlike the state's components those of each row are, in the order that suits them best."""

        def apart(texts: pd.Series, text: str) -> np.ndarray:
            codes, distinct = pd.factorize(texts)
            return structure_distances([read_pure(one) for one in distinct], read_pure(text))[codes]

        theirs = rows["smiles"], rows["smiles_2"].where(rows["smiles_2"] != "", rows["smiles"])
        ours = state["smiles"], state["smiles_2"] or state["smiles"]
        either = [np.mean(list(map(apart, theirs, order)), axis=0) for order in (ours, ours[::-1])]
        # A mixture says nothing of an unmeasured pure liquid.
        return np.where((rows["smiles_2"] != "") & (not state["smiles_2"]), 1, np.minimum(*either))

    def _identified(self, given: pd.DataFrame) -> pd.DataFrame:
        codes, distinct = pd.MultiIndex.from_frame(given).factorize()
        found = [_component(smiles.strip(), name.strip()) for smiles, name in distinct]
        table = pd.DataFrame(found, columns=TEXTS).astype("str").assign(boiling_point_K=np.nan)
        if (sound := table["reason"].isna()).any():
            structures = [one["structure"] for one in found if "structure" in one]
            table.loc[sound, "boiling_point_K"] = self.transitions.known(structures)[:, 1]
        return table.iloc[codes].set_axis(given.index)


def liquid_features(partition: Partition) -> LiquidFeatures:
    rows = measurements(partition)
    ambient = rows["smiles_2"].isna() & ((rows["pressure_MPa"] / ATMOSPHERE_MPA - 1).abs() < 0.2)
    return LiquidFeatures(Transitions.of(tabulated(), rows[ambient]))


def _component(smiles: str, name: str) -> dict[str, Any]:
    try:
        structure: Structure = structure_named(name) if name and not smiles else identify(smiles)
        if 6 not in structure.elements and not structure.elements <= NONMETALS:
            raise StructureError("metals, noble gases and molten inorganic salts are not modelled")
    except StructureError as fault:
        return {"smiles": smiles or name or np.nan, "reason": str(fault)}
    return {
        "structure": structure,
        "smiles": structure.smiles,
        "constitution": structure.constitution,
        "liquid_class": "salt" if structure.is_salt else "molecular",
        "family": family(structure),
    }
