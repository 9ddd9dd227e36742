"""Density, phase and the surrogate's physical features, from tables that are stored with the model."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mdml_assets.analysis import AVOGADRO, BOLTZMANN
from mdml_assets.learning import interpolate

PHASES = ["liquid", "gas", "supercritical"]
NEAR_SATURATION = 0.02  # how far a table's vapour pressure or saturated density may be from the equation's
INVERSE_SCHMIDT = 1.32  # ρD/η of a dilute gas: 6/5 of the ratio of its two collision integrals
TARGETS = ["viscosity_uPa_s", "thermal_conductivity_mW_m_K"]


def bilinear(table: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Tables (k, rows, columns) at n fractional indices that lie inside them -> (k, n)."""
    _, rows, columns = table.shape
    i, j = np.minimum(np.floor(row), rows - 2), np.minimum(np.floor(column), columns - 2)
    down, right, corner = row - i, column - j, (i * columns + j).astype(np.intp)
    found = np.empty((len(table), len(row)))
    for flat, result in zip(table.reshape(len(table), -1).astype(float, copy=False), found, strict=True):
        steps = np.column_stack([flat[:-1], np.diff(flat)])  # side by side, so that one look-up finds both
        above, below = _between(steps, corner, right), _between(steps[columns:], corner, right)
        below -= above
        below *= down
        np.add(above, below, out=result)
    return found


def _between(steps: np.ndarray, at: np.ndarray, share: np.ndarray) -> np.ndarray:
    first, step = steps.take(at, axis=0, mode="clip").T  # that mode skips a check
    found = step * share
    found += first
    return found


def position(values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The fractional index of each value among rising nodes."""
    return interpolate(values, nodes, np.arange(len(nodes), dtype=float))


def depth(pressure: np.ndarray, divide: np.ndarray, top: float) -> np.ndarray:
    """0 at the dividing pressure, 1 at no pressure or at the top. The root resolves the critical point."""
    excess = pressure - divide
    return np.sqrt(np.sqrt(np.maximum(excess / (top - divide), -excess / divide)))


@dataclass(frozen=True)
class FluidStates:
    """Two sheets over temperature and `depth`, which meet at the dividing pressure.

    That is the vapour pressure, continued by the critical isochore, so that no cell straddles the jump.
    """

    name: str
    critical_K: float
    critical_MPa: float
    highest_K: float
    highest_MPa: float
    top_MPa: float
    melting: np.ndarray  # (2, n): pressure, temperature
    divide: np.ndarray  # (2, n): log temperature, log pressure
    log_temperatures: np.ndarray
    # (5, temperatures, 2 sheets · depths): density (over P/T on the thin sheet), residual entropy over
    # density, critical enhancement, and the two baselines
    sheets: np.ndarray
    fluid: str = ""  # CoolProp's name
    molar_mass_kg_mol: float = np.nan

    stand_ins: ClassVar = {"pressure_MPa": "density_kg_m3"}

    def complete(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The `pressure_MPa` and `reason` of a file's rows, which may give the state by its density."""
        from mdml_assets.studies.fluids.equation_of_state import given_pressure

        given = rows.reindex(columns=["temperature_K", "pressure_MPa", "density_kg_m3", "phase"])
        temperature, pressure = (given[name].to_numpy(float) for name in ("temperature_K", "pressure_MPa"))
        with np.errstate(all="ignore"):
            boiling = np.exp(np.interp(np.log(temperature), *self.divide))
        saturated = (temperature < self.critical_K) & (np.abs(pressure / boiling - 1) < NEAR_SATURATION)
        unsure = saturated | np.isnan(pressure)
        found = pd.DataFrame({"pressure_MPa": pressure, "reason": None}, rows.index)
        if unsure.any():
            states = [
                given_pressure(self.fluid, NEAR_SATURATION, *row)
                for row in given[unsure].itertuples(index=False)
            ]
            found.loc[unsure, "pressure_MPa"], found.loc[unsure, "reason"] = map(
                list, zip(*states, strict=True)
            )
        return found

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        temperature, pressure = (frame[name].to_numpy(float) for name in ("temperature_K", "pressure_MPa"))
        reason, refused = self._reasons(temperature, pressure)
        temperature = np.where(refused, self.critical_K, temperature)
        pressure = np.where(refused, self.critical_MPa, pressure)
        log_temperature = np.log(temperature)
        divide = np.exp(interpolate(log_temperature, *self.divide))
        dense, depths = pressure > divide, self.sheets.shape[2] // 2
        column = depth(pressure, divide, self.top_MPa) * (depths - 1) + dense * depths
        values = bilinear(self.sheets, position(log_temperature, self.log_temperatures), column)
        values[:, refused] = np.nan
        density = values[0] * np.where(dense, 1, pressure / temperature)
        phase = np.where(temperature < self.critical_K, ~dense, 1 + (pressure >= self.critical_MPa))
        columns = {
            "density_kg_m3": density,
            "phase": pd.array(PHASES, dtype="str").take(np.where(refused, -1, phase), allow_fill=True),
            "reduced_temperature": np.where(refused, np.nan, temperature / self.critical_K),
            "residual_entropy": values[1] * density,
            "critical_enhancement": values[2],
            **{f"baseline_{target}": value for target, value in zip(TARGETS, values[3:], strict=True)},
            "baseline_diffusion_m2_s": self._diffusion(temperature, density, values[1] * density, values[3]),
            "reason": reason,
        }
        return pd.DataFrame(columns, frame.index, copy=False)

    def _diffusion(
        self, temperature: np.ndarray, density: np.ndarray, entropy: np.ndarray, viscosity_uPa_s: np.ndarray
    ) -> np.ndarray:
        """Kinetic theory's value, which turns into Rosenfeld's scaling law as the residual entropy grows."""
        gas = INVERSE_SCHMIDT * 1e-6 * viscosity_uPa_s / density
        mass = self.molar_mass_kg_mol / AVOGADRO
        liquid = (
            0.6 * np.exp(-0.8 * entropy) * np.cbrt(mass / density) * np.sqrt(BOLTZMANN * temperature / mass)
        )
        return gas * (liquid / gas) ** (entropy**2 / (1 + entropy**2))

    def _reasons(self, temperature: np.ndarray, pressure: np.ndarray) -> tuple[Any, np.ndarray]:
        """A text or nothing for each state, and the mask of those that have one."""
        known = (pressure > 0) & (pressure <= self.highest_MPa)
        codes = (known & (temperature <= self.highest_K)) * -1
        warmest = self.melting[1, : np.searchsorted(self.melting[0], pressure.max(initial=0)) + 1].max()
        cold = np.flatnonzero(known & (temperature < warmest))
        melting = np.interp(pressure[cold], *self.melting)
        solid = temperature[cold] < melting
        points, which = np.unique(melting[solid].round(1), return_inverse=True)
        codes[cold[solid]] = 1 + which
        texts = [
            f"beyond the equation of state of {self.name}, "
            f"which ends at {self.highest_K:g} K and {self.highest_MPa:g} MPa",
            *(f"solid: at this pressure {self.name} melts at {point:.1f} K" for point in points),
        ]
        return pd.array(texts, dtype="str").take(codes, allow_fill=True), codes >= 0


@dataclass(frozen=True)
class UnknownStates:
    """For a fluid with no equation of state: no density and no phase, and no state is refused."""

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        nothing = pd.Series([None] * len(frame), frame.index, dtype=object)
        return pd.DataFrame({"density_kg_m3": np.nan, "phase": nothing.astype("str"), "reason": nothing})
